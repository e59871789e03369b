//! Turns one input into IR.

use ukforge_engine::InputFiles;
use ukforge_llvm::{
    Done, Fault, HipHeaders, HipSetup, JobError, clang_arguments, job, machine, parse_flags,
};

use super::Request;
use crate::{Emit, Error, input::Language, prepared::PreparedInput};

/// The optimiser runs once, after the ukernels are in.
const UNOPTIMISED: [&str; 2] = ["-Xclang", "-disable-llvm-passes"];

impl Request<'_> {
    pub(super) fn lower_to_ir(
        &self,
        prepared: &PreparedInput<'_>,
    ) -> Result<(Done<Vec<u8>>, InputFiles), Error> {
        let (target, language) = (self.settings.target, prepared.input.language);
        let hip = self.hip.as_ref().filter(|_| language == Language::Hip);
        let source = match (language, hip) {
            (Language::Ir, _) => {
                let (output, (log, inputs)) = (prepared.content.clone(), Default::default());
                return Ok((Done { output, log, inputs }, InputFiles::default()));
            }
            (_, Some(hip)) => self.hip_source(prepared, hip),
            (_, None) => Ok(self.c_source(prepared)),
        };
        let compile = |source| {
            let job = job::Compile {
                source,
                machine: machine(target),
                trace: self.options.trace.clone(),
            };
            self.engine.run_recorded(job, &prepared.directory, &self.budget)
        };
        source.and_then(compile).map_err(|mut cause| {
            cause.log = prepared.translate_log(&cause.log);
            if let (Fault::DoesNotCompile, Some(hip)) = (&cause.fault, hip) {
                let advice = hip.advice(&cause.log, self.settings.library_search.root.as_deref());
                cause.log.extend(advice);
            }
            Error::job(&prepared.input.name(), Some(target))(cause)
        })
    }

    fn c_source(&self, prepared: &PreparedInput<'_>) -> job::Source {
        let mut arguments = clang_arguments(self.settings.target);
        arguments.extend(UNOPTIMISED.map(String::from));
        // The code object then has the names of the kernels' arguments, for messages.
        arguments.push("-fno-discard-value-names".into());
        let mut source = prepared.source(arguments, true);
        if !self.engine.installation().has_library() {
            // Clang hides a kernel in C by default, and only libLLVM could undo that later.
            source.arguments.push("-fvisibility=protected".into());
        }
        source
    }

    fn hip_source(
        &self,
        prepared: &PreparedInput<'_>,
        hip: &HipSetup,
    ) -> Result<job::Source, JobError> {
        let Self { engine, options, ref settings, .. } = *self;
        let (flags, major) = (parse_flags(&prepared.flags), engine.toolchain().llvm_major());
        let is_linked =
            self.inputs.len() > 1 || options.allow_undefined || options.emit == Emit::Bitcode;
        let mut own = hip.arguments(settings.target, major, &flags, is_linked);
        own.extend(UNOPTIMISED.map(String::from));
        // The other choices give the metadata that ROCm's own tools do.
        own.extend((hip.headers() == HipHeaders::Builtin).then(|| "-fhip-kernel-arg-name".into()));
        let mut source = prepared.source(own.clone(), hip.headers() != HipHeaders::Hiprtc);
        if let Some(prelude) = hip.prelude() {
            let arguments = prelude.flags_that_matter(&flags).map(|flags| [own, flags].concat());
            engine.add_prelude(&mut source, prelude, arguments, settings.target, &self.budget)?;
        }
        Ok(source)
    }
}
