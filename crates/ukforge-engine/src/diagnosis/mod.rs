//! Names the cause of a slow compilation, and the flags that may cure it.
//!
//! The limits lie well above what ordinary kernels reach, and about where the back end starts to
//! take a noticeable time.

#![allow(missing_docs, reason = "the fields are the keys of the JSON, which the manual describes")]

mod code;
mod remedy;

use std::cmp::Reverse;

pub use code::{Code, code_of, is_clean, is_much_worse};
pub use remedy::remedies;
use serde::{Deserialize, Serialize};
use ukforge_llvm::{
    ShortNames,
    job::{Expansion, Shape},
};
use ukforge_toc::Target;

/// Below this, a compilation needs no explanation.
pub const SLOW_SECONDS: f64 = 5.0;
pub const MANY_SPILLS: u32 = 200;
const MANY_ARRAY_LOOPS: u64 = 32;
/// Before the optimiser, loops are counted that may yet prove dead, so it takes more of them.
const MANY_PINNED_LOOPS: u64 = 4 * MANY_ARRAY_LOOPS;
const MANY_INSTRUCTIONS: u64 = 5000;
/// How many times larger than its source inlining has to make a function.
const GROWTH: u64 = 4;
/// Likewise before the optimiser, where a template library's layers make code look 100 times larger.
const GROWTH_BEFORE_OPTIMISER: u64 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    RolledLoops,
    RegisterPressure,
    Inlining,
    /// Most of the time goes by before there is any IR.
    FrontEnd,
    /// It is slow, and none of the others is why.
    Unknown,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    pub cause: Cause,
    /// Its symbol.
    pub function: Option<String>,
    pub message: String,
}

pub fn finding(cause: Cause, function: Option<&str>, message: String) -> Finding {
    Finding { cause, function: function.map(String::from), message }
}

/// What is certain from the IR before the optimiser, for the worst function first.
pub fn before_optimiser(functions: &[Expansion], names: &ShortNames) -> Vec<Finding> {
    let mut rolled: Vec<_> =
        functions.iter().filter(|f| f.pinned_loops >= MANY_PINNED_LOOPS).collect();
    rolled.sort_by_key(|function| Reverse(function.pinned_loops));
    let describe = |Expansion { name, pinned_loops, .. }: &Expansion| {
        let message = format!(
            "Rolled loops: once its calls are inlined, `{}` has an estimated {pinned_loops} short \
             loops that must not be unrolled, which is what -O1 does unless -funroll-loops is given. \
             Their arrays cannot become plain registers, and the back end gets all their blocks.",
            names.of(name)
        );
        finding(Cause::RolledLoops, Some(name), message)
    };
    rolled.into_iter().map(describe).collect()
}

/// What is likely from that IR, for a compilation whose optimiser has not finished.
pub fn without_optimiser(functions: &[Expansion], names: &ShortNames) -> Vec<Finding> {
    let certain = before_optimiser(functions, names);
    if !certain.is_empty() {
        return certain;
    }
    let describe = |function: &Expansion| {
        let limit = (10 * MANY_INSTRUCTIONS).max(GROWTH_BEFORE_OPTIMISER * function.written);
        let size = format!("an estimated {}", function.expanded);
        inlining(function, &size, names).filter(|_| function.arithmetic >= limit)
    };
    functions.iter().filter_map(describe).collect()
}

/// The findings of [`before_optimiser`], and then what only the optimised IR shows.
pub fn after_optimiser(
    functions: &[Expansion],
    shapes: &[Shape],
    target: Target,
    names: &ShortNames,
) -> Vec<Finding> {
    let mut findings = before_optimiser(functions, names);
    let mut shapes: Vec<&Shape> = shapes.iter().collect();
    shapes.sort_by_key(|shape| Reverse(shape.instructions));
    for shape in shapes {
        let grew = || {
            let function = functions.iter().find(|function| function.name == shape.name)?;
            // Unrolling makes a function grow too, and folding constants can undo what inlining did.
            let size = shape.instructions.min(function.expanded);
            let is_blown_up = size >= MANY_INSTRUCTIONS.max(GROWTH * function.written);
            inlining(function, &shape.instructions.to_string(), names).filter(|_| is_blown_up)
        };
        // Rolled loops are what makes such a function large, however they got there.
        if !findings.iter().any(|known| known.function.as_ref() == Some(&shape.name)) {
            findings.extend(rolled_loops(shape, names).or_else(grew));
        }
        findings.extend(register_pressure(shape, target, names));
    }
    findings
}

/// For a slow compilation that spent `seconds` of its `total` in the front end.
pub fn front_end(seconds: f64, total: f64) -> Option<Finding> {
    let message = format!(
        "Slow front end: parsing and instantiating templates took {seconds:.1} s of {total:.1} s. No \
         flag cures that. Clang's -ftime-trace names the templates; instantiate fewer in each file, \
         and keep them out of the host's code."
    );
    (2.0 * seconds > total).then(|| finding(Cause::FrontEnd, None, message))
}

fn rolled_loops(shape: &Shape, names: &ShortNames) -> Option<Finding> {
    let Shape { name, array_loops, pinned_loops, blocks, allocas, .. } = shape;
    let advice = if pinned_loops * 2 > *array_loops {
        "They are marked not to be unrolled, which is what -O1 does unless -funroll-loops is given."
    } else {
        "Give them constant bounds and `#pragma unroll`."
    };
    (*array_loops >= MANY_ARRAY_LOOPS).then(|| {
        let message = format!(
            "Rolled loops: `{}` has {array_loops} loops over local arrays that were not unrolled, so \
             the arrays cannot become plain registers, and the back end gets {blocks} blocks and \
             {allocas} allocas. {advice}",
            names.of(name)
        );
        finding(Cause::RolledLoops, Some(name), message)
    })
}

fn register_pressure(shape: &Shape, target: Target, names: &ShortNames) -> Option<Finding> {
    let (Shape { name, live_words, .. }, arch) = (shape, target.arch());
    let registers = u64::from(arch.hardware().max_vgprs);
    // The scheduler can shorten some lives, and uniform values go to scalar registers.
    (*live_words > registers + registers / 4).then(|| {
        let message = format!(
            "Register pressure: `{}` keeps an estimated {live_words} registers' worth of values live \
             at once, and a lane of {arch} has at most {registers}. The scheduler and the register \
             allocator will be slow, and the rest will be spilled. Keep less live, with smaller \
             tiles or less unrolling.",
            names.of(name)
        );
        finding(Cause::RegisterPressure, Some(name), message)
    })
}

fn inlining(function: &Expansion, size: &str, names: &ShortNames) -> Option<Finding> {
    let Expansion { name, written, most_copied, .. } = function;
    let (callee, copies) = most_copied.as_ref()?;
    let message = format!(
        "Excessive inlining: `{}` grows from {written} instructions to {size}, with up to {copies} \
         copies of `{}`. Mark a large function that is called often `noinline`, or call it in a loop.",
        names.of(name),
        names.of(callee)
    );
    Some(finding(Cause::Inlining, Some(name), message))
}
