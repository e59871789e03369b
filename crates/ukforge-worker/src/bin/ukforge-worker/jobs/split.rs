//! One source in, one self-contained module per ukernel out.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use ukforge_worker::protocol::{Compiled, Fault, Piece, Split, Unit, query_owners};

use super::{assemble, describe, normalise, target};
use crate::{
    ffi::{Context, Effort, Module, TargetMachine, Value},
    session::Session,
};

pub(crate) fn split(session: &mut Session, job: &Split) -> Result<Unit, Fault> {
    let machine = session.machine(&job.machine, Effort::Aggressive)?;
    let Compiled { bitcode, inputs } = session.tools.compile(&job.source)?;

    let context = Context::new();
    let module = super::parse(&context, &bitcode, "clang's output")?;
    target::check(&module, &job.machine)?;
    normalise::normalise(&module, &job.machine)?;
    let variables: BTreeSet<String> =
        module.variables().filter(|variable| variable.is_exported()).map(Value::name).collect();
    module.variables().for_each(Value::internalize);

    let families = families(&module);
    let mut splitter = Splitter {
        machine: &machine,
        exported_variables: &variables,
        variable_users: BTreeMap::new(),
        pieces: Vec::new(),
    };
    splitter.divide(module, &families)?;
    let Splitter { variable_users, pieces, .. } = splitter;
    if let Some((variable, ukernels)) = variable_users.into_iter().find(|(_, by)| by.len() > 1) {
        return Err(Fault::SharedVariable { variable, ukernels });
    }
    let variables = variables.into_iter().collect();
    Ok(Unit { pieces, variables, inputs, producer: session.version })
}

/// The names of the functions that share a file.
struct Family {
    ukernel: String,
    queries: Vec<String>,
}

impl Family {
    fn names(&self) -> impl Iterator<Item = &str> {
        [&self.ukernel].into_iter().chain(&self.queries).map(String::as_str)
    }
}

fn families(module: &Module<'_>) -> Vec<Family> {
    let names: BTreeSet<String> =
        module.functions().filter(|function| function.is_exported()).map(Value::name).collect();
    let mut queries = BTreeMap::<&str, Vec<String>>::new();
    for name in &names {
        match query_owners(name).find(|owner| names.contains(*owner)) {
            Some(owner) => queries.entry(owner).or_default().push(name.clone()),
            None => drop(queries.entry(name).or_default()),
        }
    }
    queries.into_iter().map(|(name, queries)| Family { ukernel: name.into(), queries }).collect()
}

struct Splitter<'a> {
    machine: &'a TargetMachine,
    exported_variables: &'a BTreeSet<String>,
    /// For each writable variable, the ukernels whose files hold it.
    variable_users: BTreeMap<String, Vec<String>>,
    pieces: Vec<Piece>,
}

impl Splitter<'_> {
    /// Halves the module again and again, so that n functions cost n log n copies and not n².
    fn divide(&mut self, mut module: Module<'_>, families: &[Family]) -> Result<(), Fault> {
        let kept: HashSet<&str> = families.iter().flat_map(Family::names).collect();
        let others = module.definitions().filter(|function| !kept.contains(&*function.name()));
        others.for_each(Value::internalize);
        module.remove_unreachable();
        match families {
            [] => Ok(()),
            [family] => self.finish(&module, family),
            _ => {
                let (first, second) = families.split_at(families.len() / 2);
                self.divide(module.clone(), first)?;
                self.divide(module, second)
            }
        }
    }

    fn finish(&mut self, module: &Module<'_>, family: &Family) -> Result<(), Fault> {
        let ukernel = &family.ukernel;
        if let Some(symbol) = describe::undefined_symbols(module).into_iter().next() {
            return Err(Fault::UndefinedInUkernel { ukernel: ukernel.clone(), symbol });
        }
        let functions: Vec<Value<'_>> = family.names().filter_map(|n| module.function(n)).collect();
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
        let bitcode = module.to_bitcode();
        assemble::check(module, self.machine, ukernel)?;

        let mut exports = functions.into_iter().map(describe::export);
        let function = exports
            .next()
            .ok_or_else(|| Fault::CannotSplit { construct: format!("the name {ukernel:?}") })?;
        self.pieces.push(Piece { function, queries: exports.collect(), bitcode });
        Ok(())
    }
}

fn calls_itself(function: Value<'_>) -> bool {
    let (mut reached, mut pending) = (HashSet::new(), vec![function]);
    while let Some(caller) = pending.pop() {
        let callees = caller.instructions().filter_map(Value::callee);
        pending.extend(callees.filter(|&callee| reached.insert(callee)));
    }
    reached.contains(&function)
}
