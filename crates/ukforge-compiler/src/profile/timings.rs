//! The causes of a slow compilation that only its times show.

use ukforge_engine::diagnosis::{MANY_SPILLS, SLOW_SECONDS, finding, front_end};

use super::{Cause, Finding, Function, Profile, Status, timeline::FRONT_END};

const REGISTER_PASSES: [&str; 3] =
    ["Machine Instruction Scheduler", "Greedy Register Allocator", "Register Coalescer"];

/// What only shows once the back end has run, if the IR gave nothing away.
pub(super) fn findings(profile: &Profile) -> Vec<Finding> {
    let total = profile.cost.cpu_seconds;
    let is_slow = total >= SLOW_SECONDS || profile.status == Status::OverBudget;
    if !profile.findings.is_empty() || profile.status == Status::Failed {
        return Vec::new();
    }
    let spilling: Vec<Finding> =
        profile.functions.iter().filter_map(|f| spills(profile, f)).collect();
    if !spilling.is_empty() || !is_slow {
        return spilling;
    }
    let before_ir = profile.phases.iter().filter(|phase| phase.name == FRONT_END);
    let before_ir = before_ir.map(|phase| phase.cost.cpu_seconds).sum();
    // A compilation that was stopped later might have spent far longer there.
    let is_complete = profile.status == Status::Finished || profile.phases.len() == 1;
    if let Some(finding) = front_end(before_ir, total).filter(|_| is_complete) {
        return vec![finding];
    }
    let phases = profile.phases.iter().map(|phase| (&phase.name, phase.cost.cpu_seconds));
    let (phase, seconds) = phases.max_by(|a, b| a.1.total_cmp(&b.1)).unzip();
    let mut message =
        String::from(if profile.phases.iter().any(|phase| phase.name == "diagnosis") {
            "No known cause."
        } else {
            "It was stopped before its optimised IR was known; a larger budget may show the cause."
        });
    if let (Some(phase), Some(seconds)) = (phase, seconds) {
        message += &format!(" Of {total:.1} s, {seconds:.1} s went to the phase `{phase}`.");
    }
    let pass = profile.passes.iter().find(|pass| Some(&pass.phase) == phase);
    message.extend(pass.map(|pass| format!(" Its slowest pass is `{}`.", pass.name)));
    let slowest = profile.functions.first().map_or(0.0, |function| function.cost.cpu_seconds);
    if profile.kernels.len() > 1 && slowest > 0.0 && 4.0 * slowest < total && is_complete {
        message += &format!(
            " None of its {} kernels takes over {slowest:.1} s, so build fewer, or let \
             `compile --split-kernels` generate them in parallel.",
            profile.kernels.len()
        );
    }
    let function = pass.and_then(|pass| pass.function.as_deref());
    vec![finding(Cause::Unknown, function, message)]
}

/// A large workgroup leaves a lane far fewer registers than the arch has.
fn spills(profile: &Profile, function: &Function) -> Option<Finding> {
    let (name, code) = (&function.name, function.code?);
    let passes = profile.passes.iter().filter(|pass| {
        pass.function.as_ref() == Some(name) && REGISTER_PASSES.contains(&pass.name.as_str())
    });
    let seconds: f64 = passes.map(|pass| pass.cost.cpu_seconds).sum();
    let matters = seconds >= (profile.cost.cpu_seconds / 3.0).max(0.5);
    let message = format!(
        "Register pressure: `{}` has {} spills with {} registers, and scheduling and allocating them \
         took {seconds:.1} s. Keep less live, or declare a smaller workgroup, which leaves each lane \
         more registers.",
        function.short_name, code.vgpr_spills, code.vgprs
    );
    (code.vgpr_spills >= MANY_SPILLS && matters)
        .then(|| finding(Cause::RegisterPressure, Some(name), message))
}
