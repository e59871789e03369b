//! Decides what can be generated alone, and what has to exist once.

use std::collections::{HashMap, HashSet};

use ukforge_worker::protocol::NAME_VARIABLE_PREFIX;

use super::graph::{Graph, symbols_in};
use crate::{
    ffi::{Module, Value},
    jobs::normalise,
};

/// Cutting this many takes about a second.
const LARGE_MODULE_INSTRUCTIONS: usize = 100_000;
const USED_LISTS: [&str; 2] = ["llvm.used", "llvm.compiler.used"];
/// With these, one statement's assembly can lean on a symbol or a macro from anywhere.
const FAR_REACHING_ASSEMBLY: [&str; 9] =
    ["@rel", "@abs", "@got", ".macro", ".set", ".equ", ".globl", ".global", ".include"];

/// Everything that is exported and not among `alone` goes into one common piece.
pub(super) struct Plan {
    /// The kernels that get a piece each, sorted.
    pub(super) alone: Vec<String>,
    /// The other kernels, each with its reason.
    pub(super) together: Vec<(String, String)>,
}

/// Whether to cut the module after the optimiser. That gives up optimising in parallel, but inlining
/// turns a function that is passed as an argument into a direct call. And a template library's IR
/// takes longer to cut than to optimise, with its layers in every piece.
pub(super) fn optimises_first(module: &Module<'_>) -> bool {
    if check_can_split(module).is_err() {
        return false;
    } else if module.instructions().nth(LARGE_MODULE_INSTRUCTIONS).is_some() {
        return true;
    }
    let graph = Graph::of(module);
    let reached = graph.reach(module.definitions().filter(|function| function.is_kernel()));
    reached.iter().any(|symbol| graph.indirect_callers.contains(symbol))
}

/// Exports the variables that pieces share. The error is why the module has to stay whole.
pub(super) fn plan(module: &mut Module<'_>) -> Result<Plan, String> {
    dissolve_lists(module)?;
    module.remove_unreachable();
    check_can_split(module)?;

    let graph = Graph::of(module);
    let mut plan = Plan { alone: Vec::new(), together: Vec::new() };
    let mut common: Vec<_> =
        module.symbols().filter(|symbol| symbol.is_exported() && !symbol.is_kernel()).collect();
    let mut users = HashMap::<Value<'_>, usize>::new();
    for kernel in module.definitions().filter(|function| function.is_kernel()) {
        let reached = graph.reach([kernel]);
        if let Some(reason) = reached.iter().find_map(|&symbol| why_not_alone(&graph, symbol)) {
            plan.together.push((kernel.name(), reason));
            common.push(kernel);
        } else {
            plan.alone.push(kernel.name());
            reached.into_iter().for_each(|symbol| *users.entry(symbol).or_default() += 1);
        }
    }
    let in_common: HashSet<_> = graph.reach(common).into_iter().collect();
    for (index, variable) in module.variables().enumerate() {
        let pieces =
            users.get(&variable).unwrap_or(&0) + usize::from(in_common.contains(&variable));
        if variable.has_identity() && (pieces > 1 || variable.is_exported()) {
            if variable.name().is_empty() {
                variable.rename(&format!("__ukforge_shared_{index}"));
            }
            variable.pin();
        } else {
            variable.internalize();
        }
    }
    plan.alone.sort();
    Ok(plan)
}

/// Why a kernel that reaches `symbol` belongs in the common piece. The back end gives a kernel
/// registers and LDS for the functions that it might call, and only sees those in its own module.
fn why_not_alone<'module>(graph: &Graph<'module>, symbol: Value<'module>) -> Option<String> {
    let is_exported_function = symbol.is_function() && symbol.is_exported() && !symbol.is_kernel();
    if graph.indirect_callers.contains(&symbol) {
        Some(format!("`{}` calls through a pointer", symbol.name()))
    } else if symbol.is_function() && graph.address_taken.contains(&symbol) {
        Some(format!("the address of `{}` is taken", symbol.name()))
    } else if is_exported_function && graph.reach([symbol]).into_iter().any(Value::is_in_lds) {
        Some(format!("`{}` is exported and uses LDS", symbol.name()))
    } else {
        None
    }
}

/// A list would keep all its members in every piece, so their linkage keeps them instead.
fn dissolve_lists(module: &Module<'_>) -> Result<(), String> {
    let lists = USED_LISTS.iter().filter_map(|name| module.variable(name));
    for member in symbols_in(lists.flat_map(Value::operands)) {
        let name = member.name();
        if member.is_in_lds() {
            return Err(format!("the LDS variable `{name}` is marked `used`"));
        } else if name.starts_with("__hip_cuid_") || name.starts_with(NAME_VARIABLE_PREFIX) {
            // Nothing reads these any more.
            member.internalize();
        } else if !member.is_exported() {
            member.pin();
        }
    }
    normalise::release_lists(module);
    Ok(())
}

fn check_can_split(module: &Module<'_>) -> Result<(), String> {
    let is_far_reaching = |function: &Value<'_>| {
        let texts = function.callees().filter_map(Value::assembly_text);
        let mut texts = texts.map(|text| text.to_lowercase());
        texts.any(|text| FAR_REACHING_ASSEMBLY.iter().any(|word| text.contains(word)))
    };
    let has_format_table = module.function("__printf_alloc").is_some()
        || module.function("printf").is_some_and(Value::is_declaration);
    Err(if !module.definitions().any(Value::is_kernel) {
        "it has no kernel".into()
    } else if let Some(construct) = normalise::unsplittable_construct(module) {
        format!("it has {construct}")
    } else if has_format_table {
        // ROCm does not merge two metadata notes that both have one.
        "buffered printf needs one table of formats".into()
    } else if let Some(function) = module.definitions().find(is_far_reaching) {
        format!("assembly in `{}` names or defines a symbol or a macro", function.name())
    } else {
        return Ok(());
    })
}
