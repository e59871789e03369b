//! How a [`Target`] is spelt for clang and LLVM, and the headers that every source can include.

use std::path::Path;

use include_dir::{Dir, File, include_dir};
use ukforge_toc::Target;
use ukforge_worker::protocol::{BUILT_IN_FOLDER, Header, Language, Machine, with_folder};

use crate::hip_arguments;

static INCLUDE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/include");

/// What makes C++ of the arguments for C. The device has no runtime for the rest of the language.
pub const CPP_ARGUMENTS: [&str; 5] =
    ["-xc++", "-std=gnu++20", "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics"];

/// The device headers that ship inside the tool, sorted by name.
pub fn device_headers() -> Vec<Header> {
    let (mut folders, mut headers) = (vec![&INCLUDE], Vec::new());
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        let header =
            |file: &File<'_>| Header { name: file.path().into(), text: file.contents().into() };
        headers.extend(folder.files().map(header));
    }
    headers.sort_by(|a, b| a.name.cmp(&b.name));
    headers
}

pub(crate) fn device_header(name: &Path) -> Option<&'static str> {
    INCLUDE.get_file(name)?.contents_utf8()
}

/// `arguments` for a clang that is not a worker's, with the [`device_headers`] in `folder`.
pub fn with_headers_in(arguments: Vec<String>, folder: &Path) -> Vec<String> {
    let locate = |argument: String| match with_folder(&argument, BUILT_IN_FOLDER, folder) {
        Some(located) => located.to_string_lossy().into_owned(),
        None => argument,
    };
    arguments.into_iter().map(locate).collect()
}

/// Clang's arguments for freestanding C23 on `target`. Arguments that follow override them.
pub fn clang_arguments(target: Target) -> Vec<String> {
    freestanding(&["-xc", "-std=gnu23"], target)
}

/// Clang's arguments for a source of ukernels. Those for assembly also suit its C declarations.
pub fn ukernel_arguments(language: Language, target: Target) -> Vec<String> {
    match language {
        Language::Cpp => freestanding(&CPP_ARGUMENTS, target),
        // Clang would derive this from paths, and a ukernel has no use for it.
        Language::Hip => [hip_arguments(target), vec!["-cuid=ukernel".into()]].concat(),
        Language::C | Language::Ir | Language::Assembly => clang_arguments(target),
    }
}

fn freestanding(for_language: &[&str], target: Target) -> Vec<String> {
    let gpu = ["--target=amdgcn-amd-amdhsa", &format!("-mcpu={target}")];
    arguments(&[&gpu, for_language, &["-ffreestanding", "-nostdlibinc"]].concat(), target)
}

pub(crate) fn arguments(for_language: &[&str], target: Target) -> Vec<String> {
    let lanes = target.wave_size().lanes();
    let shared = [
        "-O3",
        "-nogpulib",
        // Before version 22, clang assumes that inline assembly involves no other lane.
        "-fconvergent-functions",
        // The version is chosen at link time, so that the bitcode suits every consumer.
        "-Xclang",
        "-mcode-object-version=none",
        // The rest keep this machine and this folder out of the output.
        "--no-default-config",
        "-fno-ident",
        "-fdiscard-value-names",
        "-ffile-compilation-dir=.",
        "-fno-crash-diagnostics",
    ];
    let mut arguments: Vec<String> =
        for_language.iter().chain(&shared).map(ToString::to_string).collect();
    arguments.push(format!("-DUK_WAVE_SIZE={lanes}"));
    if target.wave_size() != Target::new(target.arch()).wave_size() {
        arguments.push(format!("-mwavefrontsize{lanes}"));
    }
    arguments
}

/// `target` in the back end's terms.
pub fn machine(target: Target) -> Machine {
    let wave_size = target.wave_size().lanes();
    let modes = target.features().map(|(name, on)| format!("{}{name}", if on { '+' } else { '-' }));
    Machine {
        processor: target.arch().name().into(),
        target_id: target.to_string(),
        features: modes.chain([format!("+wavefrontsize{wave_size}")]).collect(),
        wave_size,
    }
}
