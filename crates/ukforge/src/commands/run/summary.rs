//! What a run executed.

use std::{cmp::Reverse, collections::BTreeMap};

use serde_json::{Value, json};
use ukforge_sim::{Class, Executed, Statistics};

use crate::table::{row, table};

const CONFLICTS_SHOWN: usize = 5;

pub(super) fn text(kernel: &str, statistics: &Statistics, has_checks: bool) -> String {
    let classes = by_class(statistics).into_iter();
    let rows: Vec<_> =
        classes.map(|(class, count)| row![format!("  {}", class.name()), count]).collect();
    let mut text = format!(
        "{kernel} executed {} wave instructions\n{}",
        statistics.instructions(),
        table(&rows, true)
    );
    if has_checks && statistics.count(Class::Lds) + statistics.bank_conflicts() > 0 {
        text += &format!("\nLDS bank conflicts: {} extra passes", statistics.bank_conflicts());
        for Executed { address, instruction, count, bank_conflicts, .. } in
            conflicts(statistics).into_iter().take(CONFLICTS_SHOWN)
        {
            text += &format!(
                "\n  {bank_conflicts} in {count} executions of {address:#x}: {instruction}"
            );
        }
    }
    text
}

pub(super) fn json(kernel: &str, statistics: &Statistics, has_checks: bool) -> Value {
    let classes = by_class(statistics).into_iter().map(|(class, count)| (class.name(), count));
    let conflicts = conflicts(statistics).into_iter().map(|executed| {
        json!({
            "address": executed.address,
            "instruction": executed.instruction,
            "count": executed.count,
            "bank_conflicts": executed.bank_conflicts,
        })
    });
    json!({
        "kernel": kernel,
        "fault": null,
        "instructions": statistics.instructions(),
        "classes": classes.collect::<Value>(),
        "bank_conflicts": has_checks.then(|| statistics.bank_conflicts()),
        "conflicting": conflicts.collect::<Value>(),
    })
}

fn by_class(statistics: &Statistics) -> BTreeMap<Class, u64> {
    let mut counts = BTreeMap::new();
    for executed in &statistics.executed {
        *counts.entry(executed.class).or_default() += executed.count;
    }
    counts
}

/// The worst first.
fn conflicts(statistics: &Statistics) -> Vec<&Executed> {
    let mut all: Vec<_> = statistics.executed.iter().filter(|e| e.bank_conflicts > 0).collect();
    all.sort_by_key(|executed| Reverse(executed.bank_conflicts));
    all
}
