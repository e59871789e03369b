//! A link in three steps, of which the slow one can be done for each kernel alone.

mod canonical;
mod graph;
mod plan;

use std::collections::HashSet;

use ukforge_worker::protocol::{
    Fault, GeneratePiece, JoinPieces, KernelPiece, Linked, Partition, Partitioned,
};

use super::link;
use crate::{
    ffi::{Context, Module, Value},
    session::Session,
    trace::Tracer,
};

pub(super) fn partition(session: &mut Session, job: &Partition) -> Result<Partitioned, Fault> {
    let job = &job.link;
    link::check_llvm_options(session, &job.llvm_options)?;
    session.set_llvm_options(&job.llvm_options);
    let machine = link::machine(session, job)?;
    let context = Context::new();
    let (mut module, lowered_names, called) = link::combine(&context, job, &machine)?;
    let is_optimised = plan::optimises_first(&module);
    if is_optimised {
        link::optimise(job, &machine, &mut module, &called, &mut Tracer::default())?;
    }
    let plan = match plan::plan(&mut module) {
        Ok(plan) => plan,
        Err(reason) => {
            let notes = vec![format!("the module is not split, since {reason}")];
            return Ok(Partitioned { pieces: Vec::new(), lowered_names, notes });
        }
    };
    let shared = module.variables().filter(|variable| variable.is_exported()).map(Value::name);
    let mut cutter = Cutter { called, shared: shared.collect(), is_optimised, pieces: Vec::new() };

    let alone: HashSet<&str> = plan.alone.iter().map(String::as_str).collect();
    let mut common = module.clone();
    common.retain_functions(|name| !alone.contains(name));
    if common.symbols().any(Value::is_exported) {
        cutter.finish(common, plan.together.iter().map(|(kernel, _)| kernel.clone()).collect())?;
    }

    module.variables().filter(|variable| variable.is_exported()).for_each(Value::define_elsewhere);
    cutter.divide(module, &plan.alone)?;
    let note = |(kernel, reason)| format!("`{kernel}` is in the common piece, since {reason}");
    let notes = plan.together.into_iter().map(note).collect();
    Ok(Partitioned { pieces: cutter.pieces, lowered_names, notes })
}

struct Cutter {
    /// The functions that ukernels supplied.
    called: Vec<String>,
    /// The variables that the common piece defines.
    shared: HashSet<String>,
    is_optimised: bool,
    pieces: Vec<KernelPiece>,
}

impl Cutter {
    /// Halves the module again and again, so that n kernels cost n log n copies and not n².
    fn divide(&mut self, mut module: Module<'_>, kernels: &[String]) -> Result<(), Fault> {
        let kept: HashSet<&str> = kernels.iter().map(String::as_str).collect();
        module.retain_functions(|name| kept.contains(name));
        match kernels {
            [] => Ok(()),
            [_] => self.finish(module, kernels.into()),
            _ => {
                let (first, second) = kernels.split_at(kernels.len() / 2);
                self.divide(module.clone(), first)?;
                self.divide(module, second)
            }
        }
    }

    fn finish(&mut self, module: Module<'_>, kernels: Vec<String>) -> Result<(), Fault> {
        let called = self.called.iter().filter(|name| module.function(name).is_some());
        let called = called.cloned().collect();
        let variables = module.variables().filter(|variable| !variable.is_exported());
        let shared = variables.map(Value::name).filter(|name| self.shared.contains(name)).collect();
        let (is_optimised, text) = (self.is_optimised, canonical::text(module)?);
        self.pieces.push(KernelPiece { kernels, called, shared, is_optimised, text });
        Ok(())
    }
}

pub(super) fn generate(session: &mut Session, job: &GeneratePiece) -> Result<Linked, Fault> {
    let GeneratePiece { link: settings, piece } = job;
    session.set_llvm_options(&settings.llvm_options);
    let machine = link::machine(session, settings)?;
    let context = Context::new();
    let mut module = super::parse(&context, piece.text.as_bytes(), "a piece")?;
    if !piece.is_optimised {
        link::optimise(settings, &machine, &mut module, &piece.called, &mut Tracer::default())?;
    }
    link::generate(session, settings, &machine, module, &mut Tracer::default())
}

pub(super) fn join(session: &mut Session, job: &JoinPieces) -> Result<Vec<u8>, Fault> {
    session.tools.link(&job.objects)
}
