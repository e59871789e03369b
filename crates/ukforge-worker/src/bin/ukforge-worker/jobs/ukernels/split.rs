//! One module in, one checked and self-contained module per ukernel out.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use ukforge_worker::protocol::{Fault, Recipe, UkernelModule, query_owners};

use super::{backport, trial};
use crate::{
    ffi::{Module, TargetMachine, Value},
    jobs::{describe, reachable},
};

const MAX_PARTS: usize = 48;

/// `exported_variables` were exported before they were made local for the split.
pub(super) fn split(
    module: Module<'_>,
    exported_variables: &BTreeSet<String>,
    machine: &TargetMachine,
    recipe: &Recipe,
    older_reader: Option<u32>,
) -> Result<Vec<UkernelModule>, Fault> {
    let files = exports_by_file(&module);
    let mut splitter = Splitter {
        trial_machine: (!trial::passes_at_once(&module, machine)).then_some(machine),
        recipe,
        older_reader,
        exported_variables,
        variable_users: BTreeMap::new(),
        modules: Vec::new(),
    };
    splitter.divide(module, &files)?;
    match splitter.variable_users.into_iter().find(|(_, users)| users.len() > 1) {
        Some((variable, ukernels)) => Err(Fault::SharedVariable { variable, ukernels }),
        None => Ok(splitter.modules),
    }
}

/// The functions that are queries of others.
pub(super) fn queries<'module>(
    module: &'module Module<'_>,
) -> impl Iterator<Item = Value<'module>> {
    let names = exports_by_file(module).into_iter().flat_map(|exports| exports.queries);
    names.filter_map(|name| module.function(&name))
}

/// The names of the functions that share a file.
struct Exports {
    ukernel: String,
    queries: Vec<String>,
}

impl Exports {
    fn names(&self) -> impl Iterator<Item = &str> {
        [&self.ukernel].into_iter().chain(&self.queries).map(String::as_str)
    }
}

fn exports_by_file(module: &Module<'_>) -> Vec<Exports> {
    let names: BTreeSet<String> =
        module.functions().filter(|function| function.is_exported()).map(Value::name).collect();
    let mut queries = BTreeMap::<&str, Vec<String>>::new();
    for name in &names {
        match query_owners(name).find(|owner| names.contains(*owner)) {
            Some(owner) => queries.entry(owner).or_default().push(name.clone()),
            None => drop(queries.entry(name).or_default()),
        }
    }
    queries.into_iter().map(|(name, queries)| Exports { ukernel: name.into(), queries }).collect()
}

struct Splitter<'a> {
    /// Given if each ukernel needs a trial of its own.
    trial_machine: Option<&'a TargetMachine>,
    recipe: &'a Recipe,
    older_reader: Option<u32>,
    exported_variables: &'a BTreeSet<String>,
    /// For each writable variable, the ukernels whose files hold it.
    variable_users: BTreeMap<String, Vec<String>>,
    modules: Vec<UkernelModule>,
}

impl Splitter<'_> {
    /// Each copy declares all functions, so a module with many is divided in several steps.
    fn divide(&mut self, mut module: Module<'_>, files: &[Exports]) -> Result<(), Fault> {
        let kept: HashSet<&str> = files.iter().flat_map(Exports::names).collect();
        module.retain_functions(|name| kept.contains(name));
        match files {
            [] => Ok(()),
            [exports] => self.finish(module, exports),
            _ => {
                let parts: Vec<&[Exports]> =
                    files.chunks(files.len().div_ceil(MAX_PARTS)).collect();
                let names = parts.iter().map(|part| part.iter().flat_map(Exports::names).collect());
                let names: Vec<Vec<&str>> = names.collect();
                module.copy_parts(&names, |index, copy| self.divide(copy, parts[index]))
            }
        }
    }

    fn finish(&mut self, module: Module<'_>, exports: &Exports) -> Result<(), Fault> {
        let ukernel = &exports.ukernel;
        let mut external = describe::undefined_symbols(&module);
        external.sort();
        if let Some(symbol) = external.iter().find(|name| !self.recipe.is_external(name)).cloned() {
            return Err(Fault::UndefinedInUkernel { ukernel: ukernel.clone(), symbol });
        }
        let functions: Vec<Value<'_>> =
            exports.names().filter_map(|n| module.function(n)).collect();
        if let Some(recursive) = functions.iter().find(|&&function| calls_itself(function)) {
            return Err(Fault::Recursive { ukernel: recursive.name() });
        }
        for variable in module.variables().filter(|v| v.is_writable() && !v.is_declaration()) {
            if self.exported_variables.contains(&variable.name()) {
                variable.export();
            }
            self.variable_users.entry(variable.name()).or_default().push(ukernel.clone());
        }
        // Clang records the source's path, which would tie the bytes to a folder.
        module.set_source_name(ukernel);
        self.trial_machine.map_or(Ok(()), |machine| trial::check(&module, machine, ukernel))?;

        let mut exports = functions.into_iter().map(describe::export);
        let function = exports
            .next()
            .ok_or_else(|| Fault::CannotSplit { construct: format!("the name {ukernel:?}") })?;
        let queries = exports.collect();
        if let Some(llvm_major) = self.older_reader
            && let Some(construct) = backport::unknown_to(llvm_major, &module)
        {
            return Err(Fault::TooNewForReader { ukernel: ukernel.clone(), construct, llvm_major });
        }
        let bitcode = backport::write(module);
        self.modules.push(UkernelModule { function, queries, external, bitcode });
        Ok(())
    }
}

fn calls_itself(function: Value<'_>) -> bool {
    reachable(function.callees(), Value::callees).contains(&function)
}
