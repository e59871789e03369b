//! hipRTC's options and variables, as ukforge's.

use std::{env, ffi::CString};

use ukforge_compiler::{Emit, Options};
use ukforge_llvm::{FlagKind, parse_flags};
use ukforge_toc::Target;

use crate::ffi::current_device;

/// These need parts of ROCm, or of the real library, that ukforge does not bring in.
const NOT_SERVED: [&str; 3] = ["-fsanitize", "-fopenmp", "-x"];

/// Whether the options ask for bitcode, to be linked later.
pub(crate) fn is_relocatable(words: &[CString]) -> bool {
    words.iter().any(|word| word.as_bytes() == b"-fgpu-rdc")
}

/// The options for one compilation. The error says why only the real library can do it.
pub(crate) fn translate(given: &[CString]) -> Result<(Target, Options), String> {
    let mut words = before_the_programs();
    for word in given {
        let word = word.to_str().map_err(|_| format!("the option {word:?} is not UTF-8"))?;
        words.extend((!["", "-hip-pch"].contains(&word)).then(|| word.into()));
    }
    words.extend(after_the_programs());
    let flags = parse_flags(&words);
    let is_foreign = |word: &String| NOT_SERVED.iter().any(|start| word.starts_with(start));
    for flag in &flags {
        if flag.uncacheable_reason().is_some() || is_foreign(&flag.words[0]) {
            return Err(format!("ukforge does not serve the option `{}`", flag.words[0]));
        }
    }
    let named = flags.iter().find(|flag| flag.kind == FlagKind::Arch);
    let target = target(named.map(|flag| flag.value))?;
    let options = Options::new(target).flags(words);
    Ok((
        target,
        match is_relocatable(given) {
            true => options.emit(Emit::Bitcode).allow_undefined(),
            false => options,
        },
    ))
}

/// The target that is `named`, or else that of the thread's current device.
pub(crate) fn target(named: Option<&str>) -> Result<Target, String> {
    let id = named.map_or_else(current_device, |id| Ok(id.into()))?;
    id.parse().map_err(|error| format!("{error}"))
}

/// What hipRTC takes from the environment, and puts first.
fn before_the_programs() -> Vec<String> {
    let is_off = |value: String| ["0", "false"].contains(&value.as_str());
    let in_cu_mode = env::var("GPU_ENABLE_WGP_MODE").is_ok_and(is_off);
    let appended = env::var("HIPRTC_COMPILE_OPTIONS_APPEND").unwrap_or_default();
    let words = in_cu_mode.then_some("-mcumode").into_iter().chain(appended.split_whitespace());
    words.map(String::from).collect()
}

/// The folders that the clang inside hipRTC takes from the environment. A worker's sees none.
fn after_the_programs() -> Vec<String> {
    let mut words = Vec::new();
    for (variable, flag) in [("CPATH", "-I"), ("CPLUS_INCLUDE_PATH", "-isystem")] {
        let folders = env::var(variable).unwrap_or_default();
        let folders = folders.split(':').filter(|folder| !folder.is_empty());
        words.extend(folders.map(|folder| format!("{flag}{folder}")));
    }
    let rocm = env::var("ROCM_PATH").ok().filter(|root| !root.is_empty());
    words.extend(rocm.map(|root| format!("-idirafter{root}/include")));
    words
}
