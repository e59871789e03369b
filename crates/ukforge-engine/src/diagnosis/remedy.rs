//! Flags that may cure each cause.

use ukforge_llvm::{FlagKind, parse_flags};

use super::{Cause, Finding};

/// The likeliest first. Each works on sources and on saved IR, with LLVM 19 and later.
fn for_cause(cause: Cause) -> &'static [&'static str] {
    match cause {
        Cause::RolledLoops => &["-funroll-loops", "-O3 -funroll-loops"],
        Cause::RegisterPressure => &[
            "-mllvm -enable-misched=0",
            "-mllvm -enable-misched=0 -mllvm -enable-post-misched=0",
            "-O1 -mllvm -enable-misched=0 -mllvm -enable-post-misched=0 \
             -mllvm -grow-region-complexity-budget=0",
        ],
        Cause::Inlining => &["-finline-limit=2000", "-finline-limit=200"],
        Cause::FrontEnd => &[],
        Cause::Unknown => &["-O2", "-O1 -funroll-loops", "-mllvm -enable-misched=0"],
    }
}

/// The lists of flags to try after `given`, in a fixed order. With several causes, the first list
/// treats them all. With no finding there are none, unless it `is_too_slow` all the same.
pub fn remedies(findings: &[Finding], given: &[String], is_too_slow: bool) -> Vec<Vec<String>> {
    let all = [Cause::RolledLoops, Cause::Inlining, Cause::RegisterPressure, Cause::Unknown];
    let found = all.into_iter().filter(|&cause| findings.iter().any(|f| f.cause == cause));
    let unexplained = (findings.is_empty() && is_too_slow).then_some(Cause::Unknown);
    let lists: Vec<_> = found.chain(unexplained).map(for_cause).collect();
    let together = lists.iter().map(|list| list[0]).collect::<Vec<_>>().join(" ");
    let level = parse_flags(given).into_iter().rfind(|flag| flag.kind == FlagKind::OptLevel);
    let level = level.map_or("-O3", |flag| &flag.words[0]);
    let mut remedies = Vec::new();
    for remedy in [together.as_str()].into_iter().chain(lists.concat()) {
        let flags = remedy.split_whitespace().filter(|&flag| flag != level);
        let flags: Vec<String> = flags.map(String::from).collect();
        if !flags.iter().all(|flag| given.contains(flag)) && !remedies.contains(&flags) {
            remedies.push(flags);
        }
    }
    remedies
}

#[cfg(test)]
mod tests {
    use super::*;

    fn suggested(causes: &[Cause], given: &str) -> Vec<String> {
        let finding = |&cause| Finding { cause, function: None, message: String::new() };
        let given: Vec<String> = given.split_whitespace().map(String::from).collect();
        let findings: Vec<Finding> = causes.iter().map(finding).collect();
        remedies(&findings, &given, false).iter().map(|flags| flags.join(" ")).collect()
    }

    #[test]
    fn nothing_is_tried_twice_or_in_vain() {
        assert!(suggested(&[], "-O1").is_empty());
        assert_eq!(suggested(&[Cause::RolledLoops], ""), ["-funroll-loops"]);
        assert_eq!(suggested(&[Cause::RolledLoops], "-O1 -funroll-loops"), ["-O3 -funroll-loops"]);
    }

    #[test]
    fn two_causes_are_first_treated_together() {
        let both = suggested(&[Cause::RegisterPressure, Cause::RolledLoops], "-O1");
        assert_eq!(both[0], "-funroll-loops -mllvm -enable-misched=0");
    }
}
