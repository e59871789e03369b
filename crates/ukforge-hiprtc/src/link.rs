//! What an `hiprtcLinkState` stands for.

use std::{
    env,
    ffi::{CString, c_int},
};

use ukforge_compiler::{CacheStatus, Input, Options};
use ukforge_hsaco::Bundle;
use ukforge_toc::Target;

use crate::{
    ffi::RealLibrary,
    options,
    serve::{self, Refusal, answer},
    status::{Result, Status},
};

// The values of `hiprtcJITInputType`.
const BITCODE: c_int = 100;
const BUNDLED_BITCODE: c_int = 101;
/// Archives of bundles, and from HIP 6.4 on, SPIR-V.
const ONLY_FORWARDED: [c_int; 2] = [102, 103];
/// These are CUDA's.
const NVIDIA_INPUTS: std::ops::Range<c_int> = 0..6;

/// The options of a link that have an effect in hipRTC.
#[derive(Default)]
pub(crate) struct LinkOptions {
    pub(crate) opt_level: Option<u32>,
    /// For the code generator, such as `-mllvm` and its value.
    pub(crate) words: Vec<CString>,
}

#[derive(Clone)]
pub(crate) struct LinkInput {
    pub(crate) kind: c_int,
    pub(crate) bytes: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct Link {
    options: LinkOptions,
    inputs: Vec<LinkInput>,
    /// The caller points at each result until the link is destroyed.
    results: Vec<Vec<u8>>,
}

impl Link {
    pub(crate) fn new(options: LinkOptions) -> Self {
        Self { options, ..Self::default() }
    }

    /// `read` gives the input's bytes, if it can.
    pub(crate) fn add(&mut self, kind: c_int, read: impl FnOnce() -> Option<Vec<u8>>) -> Result {
        if NVIDIA_INPUTS.contains(&kind) {
            return Err(Status::INVALID_INPUT);
        }
        let is_known = [BITCODE, BUNDLED_BITCODE].contains(&kind) || ONLY_FORWARDED.contains(&kind);
        let bytes = read().filter(|_| is_known).ok_or(Status::CREATION_FAILURE)?;
        self.inputs.push(LinkInput { kind, bytes });
        Ok(())
    }

    pub(crate) fn complete(&mut self) -> Result<&mut [u8]> {
        let serve = || self.serve().map(|(target, cache, code)| (target, cache, Ok(code)));
        let code =
            answer("a link", serve, |real| self.forward(real)).or(Err(Status::LINKING))??;
        self.results.push(code);
        self.results.last_mut().map(Vec::as_mut_slice).ok_or(Status::INTERNAL_ERROR)
    }

    fn serve(&self) -> std::result::Result<(Target, CacheStatus, Vec<u8>), Refusal> {
        if env::var_os("HIPRTC_LINK_OPTIONS_APPEND").is_some_and(|words| !words.is_empty()) {
            return Err(String::from("HIPRTC_LINK_OPTIONS_APPEND is set").into());
        }
        let target = options::target(None)?;
        let input = |(index, input): (usize, &LinkInput)| {
            // The caller's name for it may be a temporary file's, which would never hit.
            Ok(Input::ir(format!("input{index}.bc"), input.bitcode_for(target)?))
        };
        let inputs = self.inputs.iter().enumerate().map(input);
        let inputs = inputs.collect::<std::result::Result<Vec<_>, String>>()?;
        let words = self.options.words.iter().map(|word| word.to_string_lossy());
        let level = self.options.opt_level.map(|level| format!("-O{level}"));
        let output = serve::compile(&inputs, Options::new(target).flags(level).flags(words))?;
        Ok((target, output.cache, output.bytes))
    }

    fn forward(&self, real: &RealLibrary) -> Result<Vec<u8>> {
        let mut inputs = self.inputs.clone();
        for input in &mut inputs {
            let origin = serve::origins().get(&blake3::hash(&input.bytes)).cloned();
            input.bytes =
                origin.map_or(std::mem::take(&mut input.bytes), |own| real.compile(&own).bytes);
        }
        real.link(&self.options, &inputs)
    }
}

impl LinkInput {
    fn bitcode_for(&self, target: Target) -> std::result::Result<Vec<u8>, String> {
        if self.kind == BITCODE {
            return Ok(self.bytes.clone());
        } else if self.kind != BUNDLED_BITCODE {
            return Err(format!("ukforge does not link inputs of type {}", self.kind));
        }
        let bundle = Bundle::open(&self.bytes).map_err(|error| error.to_string())?;
        let entries = bundle.code_objects().map_err(|error| error.to_string())?;
        let own = target.to_string();
        // An entry suits a device that has each feature that the entry names.
        let suits = |id: &str| id.split(':').all(|part| own.split(':').any(|have| have == part));
        let found = entries.into_iter().find(|(id, _)| suits(id));
        Ok(found.ok_or_else(|| format!("a bundle has no entry for {own}"))?.1.to_vec())
    }
}
