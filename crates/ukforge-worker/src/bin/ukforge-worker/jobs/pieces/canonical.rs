//! Rids a piece of every trace of the kernels that it was compiled with, so that it can be a key.

use std::collections::{HashMap, HashSet};

use ukforge_worker::protocol::Fault;

use super::graph::Graph;
use crate::ffi::{Module, Value};

const NAME: &str = "piece";

pub(super) fn text(piece: Module<'_>) -> Result<String, Fault> {
    let failed = || Fault::Backend { stage: "splitting the kernels".into() };
    // Clang orders functions by their first use in the file, and a link by their first use here.
    let mut module = piece.context.parse(b"", NAME).map_err(|_| failed())?;
    if !module.link(piece) {
        return Err(failed());
    }
    module.set_source_name(NAME);
    // These are byte offsets in the source.
    let instructions = module.definitions().flat_map(Value::instructions);
    instructions.filter(|call| call.callee().is_some()).for_each(|c| c.remove_metadata("srcloc"));

    // Only this pass can drop the names of types, which are numbered across the file.
    let names: Vec<String> = named_values(&module).map(Value::name).collect();
    if !module.run_passes("strip-nondebug", None) {
        return Err(failed());
    }
    for variable in restore_names(&module, names) {
        module.move_variable_to_end(&variable);
    }
    Ok(module.to_text())
}

/// The names of a kernel's parameters end up in its metadata.
fn named_values<'module>(module: &'module Module<'_>) -> impl Iterator<Item = Value<'module>> {
    let kernels = module.definitions().filter(|function| function.is_kernel());
    module.symbols().chain(kernels.flat_map(Value::parameters))
}

/// Numbers local symbols afresh, and returns the variables in the order of their first use.
fn restore_names(module: &Module<'_>, names: Vec<String>) -> Vec<String> {
    let names: HashMap<Value<'_>, String> = named_values(module).zip(names).collect();
    for parameter in named_values(module).filter(|value| !value.is_symbol()) {
        parameter.rename(&names[&parameter]);
    }
    let mut roots: Vec<_> = module.symbols().filter(|symbol| symbol.is_exported()).collect();
    roots.sort_by_key(|root| &names[root]);
    let order = Graph::of(module).reach(roots);
    let mut taken: HashSet<String> = module.symbols().map(Value::name).collect();
    let mut counts = HashMap::<&str, usize>::new();
    for symbol in order.iter().filter(|symbol| symbol.is_local()) {
        let stem = stem(&names[symbol]);
        let (mut name, count) = (stem.to_owned(), counts.entry(stem).or_default());
        while !taken.insert(name.clone()) {
            *count += 1;
            name = format!("{stem}.{count}");
        }
        symbol.rename(&name);
    }
    order.into_iter().filter(|symbol| symbol.is_variable()).map(Value::name).collect()
}

/// A name without the numbers that LLVM adds to tell it from others.
fn stem(mut name: &str) -> &str {
    while let Some((front, number)) = name.rsplit_once('.')
        && number.parse::<u64>().is_ok()
    {
        name = front;
    }
    if name.is_empty() { "unnamed" } else { name }
}
