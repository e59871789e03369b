//! The headers that a HIP source is compiled with, and clang's arguments for each choice.

mod advice;
mod prelude;
mod rocm;

use std::{env::consts::ARCH, path::Path};

pub use prelude::Prelude;
pub use rocm::{HIPRTC_BUILTINS, Release};
use ukforge_toc::Target;
use ukforge_worker::protocol::BUILT_IN_FOLDER;

use crate::{Flag, FlagKind, clang::arguments};

/// Has the built-in header take sources that hipRTC refuses; `ukforge/hip/runtime.h` says how.
pub const PLAIN_HIP: &str = "-D__UK_PLAIN";
const BUILT_IN_HEADER: &str = "ukforge/hip/runtime.h";
/// The release that the built-in header follows.
const BUILT_IN_VERSION: [u32; 3] = [6, 3, 42134];
/// From this version on, clang assumes that an atomic's memory is local and coarse-grained.
const LLVM_WITH_ATOMIC_OPTIONS: u32 = 21;

/// Where a HIP source gets `threadIdx`, `float4`, `sinf` and the rest from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum HipHeaders {
    /// ukforge's own implicit header, which follows hipRTC 6.3 and needs no ROCm.
    #[default]
    Builtin,
    /// The implicit header of the installed hipRTC, with hipRTC's defaults.
    Hiprtc,
    /// ROCm's include folder and the host's C++ library, as hipcc sees them. The source may have
    /// host code, which is left out.
    Rocm,
    /// No implicit header, as with comgr.
    None,
}

/// A choice of headers, with the installation that supplies them.
#[derive(Debug)]
pub struct HipSetup {
    headers: HipHeaders,
    release: Option<Release>,
}

/// Clang's arguments for HIP with the built-in header, which is not precompiled.
pub fn hip_arguments(target: Target) -> Vec<String> {
    let setup = HipSetup { headers: HipHeaders::Builtin, release: None };
    [setup.arguments(target, 0, &[], true), vec![format!("-include{BUILT_IN_HEADER}")]].concat()
}

impl HipSetup {
    /// `root` is the ROCm that the user has named. The error says what was searched.
    pub fn find(headers: HipHeaders, root: Option<&Path>) -> Result<Self, String> {
        let release = match headers {
            HipHeaders::Builtin | HipHeaders::None => None,
            HipHeaders::Hiprtc => Some(Release::with_hiprtc(root)?),
            HipHeaders::Rocm => Some(Release::with_includes(root)?),
        };
        Ok(Self { headers, release })
    }

    /// The choice.
    pub fn headers(&self) -> HipHeaders {
        self.headers
    }

    /// The ROCm that supplies the headers, if one does.
    pub fn release(&self) -> Option<&Release> {
        self.release.as_ref()
    }

    /// What comes before the source, if anything does that can be precompiled.
    pub fn prelude(&self) -> Option<Prelude> {
        match (self.headers, &self.release) {
            (HipHeaders::Builtin, _) => Some(Prelude::built_in(BUILT_IN_HEADER)),
            (HipHeaders::Hiprtc, Some(release)) => Some(Prelude::of_hiprtc(release)),
            _ => None,
        }
    }

    /// What else decides the result, and shows in no record of files.
    pub fn key_inputs(&self) -> Vec<(String, String)> {
        let mut inputs = vec![("the choice of HIP headers".into(), format!("{:?}", self.headers))];
        if self.headers != HipHeaders::Builtin {
            inputs.push(("the set of installed GCCs".into(), rocm::installed_gccs()));
        }
        inputs.extend(self.release.iter().map(|own| ("the HIP release".into(), own.identity())));
        inputs
    }

    /// Clang's arguments, less the [`prelude`](Self::prelude) and the user's `flags`. If it
    /// `is_linked`, device functions stay visible to other inputs.
    pub fn arguments(
        &self,
        target: Target,
        llvm_major: u32,
        flags: &[Flag<'_>],
        is_linked: bool,
    ) -> Vec<String> {
        let version = self.release.as_ref().map_or(BUILT_IN_VERSION, |release| release.version);
        let ([major, minor, patch], lanes) = (version, target.wave_size().lanes());
        let mut own = vec![
            format!("--offload-arch={target}"),
            format!("--hip-version={major}.{minor}.{patch}"),
            // Clang 22 no longer defines these, and sources then take every wave for a narrow one.
            format!("-D__AMDGCN_WAVEFRONT_SIZE={lanes}"),
            format!("-D__AMDGCN_WAVEFRONT_SIZE__={lanes}"),
        ];
        let fixed = "-xhip --offload-device-only --no-gpu-bundle-output -nogpuinc \
                     --rocm-path=/nonexistent -Wno-builtin-macro-redefined";
        own.extend(fixed.split(' ').map(String::from));
        own.extend(self.for_headers(version));
        if is_linked || self.headers == HipHeaders::Builtin {
            own.push("-fgpu-rdc".into());
        }
        let assumes_any_memory = self.headers != HipHeaders::Builtin && major < 7;
        if assumes_any_memory && llvm_major >= LLVM_WITH_ATOMIC_OPTIONS {
            own.push("-fatomic-remote-memory".into());
            let is_unsafe = |flag: &Flag<'_>| {
                flag.kind == FlagKind::Plain && flag.words[0] == "-munsafe-fp-atomics"
            };
            // hipRTC's prelude makes that exception itself, for floats alone.
            if self.headers == HipHeaders::Hiprtc || !flags.iter().any(is_unsafe) {
                own.push("-fatomic-fine-grained-memory".into());
            }
        }
        arguments(&own.iter().map(String::as_str).collect::<Vec<_>>(), target)
    }

    fn for_headers(&self, [major, minor, patch]: [u32; 3]) -> Vec<String> {
        let mut own = match self.headers {
            HipHeaders::Builtin => {
                return vec![
                    // Device code takes its sizes from a host. This one gives the same bytes anywhere.
                    "--target=x86_64-unknown-linux-gnu".into(),
                    "-std=gnu++20".into(),
                    // What is installed must neither matter nor be searched for.
                    "--gcc-toolchain=/nonexistent".into(),
                    "-nostdlibinc".into(),
                    // `-I ROCM/include` must not hide the first, and a C++ library may hide the last.
                    format!("-I{BUILT_IN_FOLDER}/ukforge/hip/first"),
                    format!("-idirafter{BUILT_IN_FOLDER}/ukforge/hip/last"),
                ];
            }
            HipHeaders::Hiprtc => vec![
                format!("-std=c++{}", if major < 7 { 14 } else { 17 }),
                format!("-DHIP_VERSION_MAJOR={major}"),
                format!("-DHIP_VERSION_MINOR={minor}"),
                format!("-DHIP_VERSION_PATCH={patch}"),
                "-D__HIPCC_RTC__".into(),
                "-Wno-gnu-line-marker".into(),
                "-Wno-missing-prototypes".into(),
            ],
            HipHeaders::Rocm => vec!["-include__clang_hip_runtime_wrapper.h".into()],
            HipHeaders::None => Vec::new(),
        };
        own.push(format!("--target={ARCH}-unknown-linux-gnu"));
        // As `-isystem`, /usr/include would come before the C++ library that wraps it.
        let folder = self.release.as_ref().map(|release| release.root.join("include"));
        own.extend(folder.map(|folder| format!("-idirafter{}", folder.display())));
        own
    }
}
