//! What is in a module of LLVM IR.

use ukforge_llvm::job;
use ukforge_toc::{Target, WaveSize};

/// What [`Compiler::describe`](crate::Compiler::describe) found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModuleSummary {
    /// The functions that it exports.
    pub functions: Vec<ModuleFunction>,
    /// The symbols that it uses and does not define.
    pub undefined: Vec<String>,
    /// The code object version that it is tied to. A ukernel has none.
    pub code_object_version: Option<u32>,
}

/// A function that a module exports.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModuleFunction {
    /// The symbol.
    pub name: String,
    /// The type in LLVM's notation, such as `void (ptr, i64)`.
    pub signature: String,
    /// Whether it is an entry point.
    pub is_kernel: bool,
    /// What it was built for, if it names an arch that ukforge knows.
    pub target: Option<Target>,
}

impl ModuleSummary {
    pub(crate) fn new(summary: job::Summary) -> Self {
        let job::Summary { definitions, undefined, code_object_version } = summary;
        let functions = definitions.into_iter().map(|definition| ModuleFunction {
            target: target(&definition),
            name: definition.export.name,
            signature: definition.export.signature,
            is_kernel: definition.is_kernel,
        });
        Self { functions: functions.collect(), undefined, code_object_version }
    }
}

fn target(definition: &job::Definition) -> Option<Target> {
    let target: Target = definition.target_id.as_ref()?.parse().ok()?;
    match definition.wave_size {
        Some(lanes) => target.with_wave_size(WaveSize::from_lanes(lanes)?).ok(),
        None => Some(target),
    }
}
