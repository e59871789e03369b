//! Reads clang's errors for signs that a source was written for other headers.

use std::path::Path;

use super::{HipHeaders, HipSetup};

/// Parts of what only ROCm's include folder declares. The last two are what a launch calls.
const HOST_API: [&str; 12] = [
    "hipError",
    "hipSuccess",
    "hipMalloc",
    "hipFree",
    "hipMemcpy",
    "hipStream",
    "hipLaunch",
    "hipDeviceSynchronize",
    "hipEvent",
    "hipGet",
    "hipConfigureCall",
    "__hipPushCall",
];
/// Parts of what hipRTC's header has and the built-in one lacks, for when no hipRTC is installed.
const ONLY_IN_HIPRTC: [&str; 9] = [
    "hipTexture",
    "hipSurface",
    "tex1D",
    "tex2D",
    "tex3D",
    "surf",
    "cooperative_groups",
    "malloc",
    "free",
];
const IN_EVERY_HEADER: [&str; 6] =
    ["__global__", "__device__", "threadIdx", "blockIdx", "blockDim", "__syncthreads"];

impl HipSetup {
    /// A note that names the choice of headers that would cure the errors in `log`, if one would.
    pub fn advice(&self, log: &str, root: Option<&Path>) -> Option<String> {
        let (choice, reason) = match self.cure(log, root).filter(|&cure| cure != self.headers)? {
            HipHeaders::Builtin => ("builtin", "it counts on an implicit header"),
            HipHeaders::Hiprtc => ("hiprtc", "it uses more than the built-in header offers"),
            HipHeaders::Rocm => ("rocm", "it uses what hipcc offers, such as host code"),
            HipHeaders::None => ("none", "it defines names of the implicit header itself"),
        };
        Some(format!("note: {reason}; try `--hip {choice}`\n"))
    }

    fn cure(&self, log: &str, root: Option<&Path>) -> Option<HipHeaders> {
        let errors = || log.lines().filter_map(|line| Some(line.split_once("error: ")?.1));
        let first = errors().next()?;
        let is_unknown = |message: &&str| {
            ["undeclared identifier", "unknown type name", "no member named", "no template named"]
                .iter()
                .any(|phrase| message.contains(phrase))
        };
        let unknown: Vec<&str> = errors().filter(is_unknown).filter_map(quoted).collect();
        let has_any = |parts: &[&str]| {
            unknown.iter().any(|name| parts.iter().any(|part| name.starts_with(part)))
        };
        let missing =
            errors().filter(|message| message.ends_with("file not found")).find_map(quoted);
        let is_implicit = matches!(self.headers, HipHeaders::Builtin | HipHeaders::Hiprtc);
        let is_in_hiprtc = || {
            let prelude = Self::find(HipHeaders::Hiprtc, root).ok()?.prelude()?;
            Some(unknown.first().is_some_and(|name| name.len() > 1 && prelude.names(name)))
        };

        if missing.is_some_and(is_of_the_system) || has_any(&HOST_API) {
            Some(HipHeaders::Rocm)
        } else if !is_implicit {
            has_any(&IN_EVERY_HEADER).then_some(HipHeaders::Builtin)
        } else if first.contains("redefinition") && clashes_with_prelude(log) {
            let is_in_library =
                log.lines().any(|line| line.contains("/c++/") && line.contains("error: "));
            Some(if is_in_library { HipHeaders::Rocm } else { HipHeaders::None })
        } else {
            (has_any(&ONLY_IN_HIPRTC) || is_in_hiprtc() == Some(true)).then_some(HipHeaders::Hiprtc)
        }
    }
}

fn quoted(message: &str) -> Option<&str> {
    message.split('\'').nth(1)
}

/// Whether a header is of the C or C++ library, or of ROCm.
fn is_of_the_system(name: &str) -> bool {
    let c = ["assert.h", "math.h", "stdio.h", "stdlib.h", "string.h", "time.h", "unistd.h"];
    !name.contains(['.', '/'])
        || c.contains(&name)
        || ["hip", "roc", "thrust/"]
            .iter()
            .any(|start| name.starts_with(start) && name.contains('/'))
}

fn clashes_with_prelude(log: &str) -> bool {
    let previous = log.lines().find(|line| line.contains("note: previous"));
    previous.is_some_and(|line| line.contains("ukforge/hip/") || line.contains("/hiprtc_runtime.h"))
}
