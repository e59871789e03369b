//! The simulator's faults in JSON.

use serde_json::{Value, json};
use ukforge_sim::{Fault, Location};

pub(crate) fn json(fault: &Fault) -> Value {
    json!({
        "kind": fault.kind.name(),
        "message": fault.message,
        "target": fault.target,
        "group": fault.group,
        "wave": fault.wave,
        "lane": fault.lane,
        "at": location(&fault.at),
        "earlier": fault.earlier.as_ref().map(location),
    })
}

fn location(location: &Location) -> Value {
    let (file, line) = location.source.clone().unzip();
    json!({
        "address": location.address,
        "instruction": location.instruction,
        "file": file,
        "line": line,
    })
}
