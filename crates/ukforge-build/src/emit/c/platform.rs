//! The hosts that static libraries can be written for.

use std::{env::consts, str::FromStr};

/// The processor and object format of the program that will link a static library.
///
/// It parses from a target triple, such as `x86_64-linux-gnu`, `arm64-apple-macos` or
/// `aarch64-pc-windows-msvc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Platform {
    pub(super) processor: Processor,
    pub(super) system: System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Processor {
    X86_64,
    Aarch64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum System {
    Elf,
    MacOs,
    WindowsMsvc,
    WindowsGnu,
}

/// No static library can be written for this triple.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "cannot write libraries for `{0}`: they are for x86_64 or aarch64, on Linux, a BSD, macOS or \
     Windows; for anything else, emit C source"
)]
pub struct PlatformError(String);

impl Platform {
    /// The platform that this program runs on.
    pub fn host() -> Result<Self, PlatformError> {
        format!("{}-{}", consts::ARCH, consts::OS).parse()
    }

    pub(super) fn library_file(self, stem: &str) -> String {
        if self.system == System::WindowsMsvc {
            format!("{stem}.lib")
        } else {
            format!("lib{stem}.a")
        }
    }
}

impl FromStr for Platform {
    type Err = PlatformError;

    fn from_str(triple: &str) -> Result<Self, PlatformError> {
        let lower = triple.to_lowercase();
        let (processor, rest) = lower.split_once('-').unwrap_or((&lower, ""));
        let has = |words: &[&str]| words.iter().any(|word| rest.contains(word));
        let processor = match processor {
            // These ABIs have pointers of 32 bits.
            _ if has(&["x32", "ilp32"]) => None,
            "x86_64" | "amd64" => Some(Processor::X86_64),
            "aarch64" | "arm64" => Some(Processor::Aarch64),
            _ => None,
        };
        let system = match () {
            () if has(&["darwin", "macos"]) => Some(System::MacOs),
            () if has(&["mingw", "windows-gnu"]) => Some(System::WindowsGnu),
            () if has(&["windows"]) => Some(System::WindowsMsvc),
            () if has(&["linux", "bsd", "elf"]) => Some(System::Elf),
            () => None,
        };
        let platform = processor.zip(system).map(|(processor, system)| Self { processor, system });
        platform.ok_or_else(|| PlatformError(triple.to_owned()))
    }
}
