//! How much inlining would copy, and a limit on that.

use std::collections::{HashMap, HashSet};

use ukforge_worker::protocol::Expansion;

use crate::ffi::{Module, Value};

/// LLVM unrolls a short loop of this many rounds, if it may.
const MAX_SMALL_BOUND: i64 = 64;

/// The defined functions that `function` calls, once for each call.
fn calls<'module>(function: Value<'module>) -> impl Iterator<Item = Value<'module>> {
    let has_body = |callee: &Value<'_>| callee.basic_blocks().next().is_some();
    function.callees().filter(has_body).filter(|callee| !callee.has_flag("noinline"))
}

/// What `roots` reach by calls that can be inlined. Recursion aside, callees come before callers.
fn bottom_up<'module>(roots: impl Iterator<Item = Value<'module>>) -> Vec<Value<'module>> {
    let (mut order, mut seen) = (Vec::new(), HashSet::new());
    let mut pending: Vec<_> = roots.map(|root| (root, false)).collect();
    while let Some((function, is_done)) = pending.pop() {
        if is_done {
            order.push(function);
        } else if seen.insert(function) {
            pending.push((function, true));
            pending.extend(calls(function).map(|callee| (callee, false)));
        }
    }
    order
}

/// What one copy of a function adds.
struct Size {
    instructions: u64,
    arithmetic: u64,
    pinned_loops: u64,
}

pub(crate) fn expansions(module: &Module<'_>) -> Vec<Expansion> {
    let has_kernel = module.definitions().any(Value::is_kernel);
    let stays = |function: &Value<'_>| {
        let is_visible = function.is_exported() && !(has_kernel && function.is_hidden());
        is_visible || function.is_kernel() || function.has_flag("noinline")
    };
    let sizes = module.definitions().map(|function| (function, size(function))).collect();
    module.definitions().filter(stays).map(|root| expansion(root, &sizes)).collect()
}

fn size(function: Value<'_>) -> Size {
    let count = |test: fn(&Value<'_>) -> bool| function.instructions().filter(test).count() as u64;
    let latches = function.basic_blocks().filter_map(|block| block.body().last());
    Size {
        instructions: count(|_| true),
        arithmetic: count(|instruction| instruction.is_arithmetic()),
        pinned_loops: latches.filter(|&latch| closes_small_pinned_loop(latch)).count() as u64,
    }
}

/// Clang tests a loop's condition in the block that the latch branches to.
fn closes_small_pinned_loop(latch: Value<'_>) -> bool {
    let is_small = |bound: Value<'_>| bound.as_integer(false).is_some_and(|n| n <= MAX_SMALL_BOUND);
    let branches = latch.inputs().filter_map(|target| target.body().last());
    let mut tests = branches.flat_map(Value::inputs).filter(|test| test.is_integer_comparison());
    latch.forbids_unrolling() && tests.any(|test| test.inputs().any(is_small))
}

fn expansion<'module>(root: Value<'module>, sizes: &HashMap<Value<'module>, Size>) -> Expansion {
    let mut copies = HashMap::from([(root, 1_u64)]);
    let (mut written, mut totals, mut most_copied) = (0, [0_u64; 3], (0, None));
    for function in bottom_up([root].into_iter()).into_iter().rev() {
        let count = copies.get(&function).copied().unwrap_or(1);
        for callee in calls(function) {
            let total = copies.entry(callee).or_default();
            *total = total.saturating_add(count);
        }
        let Size { instructions, arithmetic, pinned_loops } = sizes[&function];
        written += instructions;
        for (total, own) in totals.iter_mut().zip([instructions, arithmetic, pinned_loops]) {
            *total = total.saturating_add(own.saturating_mul(count));
        }
        if count > 1 && instructions.saturating_mul(count) > most_copied.0 {
            most_copied = (instructions.saturating_mul(count), Some((function, count)));
        }
    }
    let [expanded, arithmetic, pinned_loops] = totals;
    Expansion {
        name: root.name(),
        is_kernel: root.is_kernel(),
        written,
        expanded,
        arithmetic,
        pinned_loops,
        most_copied: most_copied.1.map(|(function, count)| (function.name(), count)),
    }
}

/// Keeps as a call each function that is called from several places and has, with what is inlined
/// into it, more than `limit` instructions. That overrides `always_inline`.
pub(super) fn limit(module: &Module<'_>, limit: u64) {
    let mut sizes = HashMap::new();
    for function in bottom_up(module.definitions()) {
        let inlined = calls(function).filter_map(|callee| sizes.get(&callee).copied());
        let size = inlined.fold(function.instructions().count() as u64, u64::saturating_add);
        sizes.insert(function, size);
        if size > limit && !function.is_kernel() && function.users().nth(1).is_some() {
            function.set_flag("alwaysinline", false);
            function.set_flag("noinline", true);
        }
    }
}
