//! The checks on names that no single source can make.

use std::collections::HashMap;

use ukforge_llvm::job::query_owners;

use crate::{
    error::{Error, Result},
    plan::Unit,
    state::Record,
};

/// With `.bc` and a temporary suffix, this fits every file system.
const LONGEST_NAME: usize = 200;

/// Fails unless `name` is safe as a file name. An asm label can make a symbol of any text.
pub(crate) fn check_name(unit: &Unit, name: &str) -> Result<()> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_$.".contains(c));
    if !is_plain || name.is_empty() || name.starts_with('.') {
        let problem = "cannot name a file; use letters, digits, `_`, `$` and, after the start, `.`";
        return Err(error(unit, name, problem.into()));
    }
    if name.len() > LONGEST_NAME {
        return Err(error(unit, name, format!("is longer than the limit of {LONGEST_NAME} bytes")));
    }
    Ok(())
}

/// Checks the units of one arch against each other.
pub(crate) fn check_arch(units: &[(&Unit, &Record)]) -> Result<()> {
    let mut symbols = HashMap::<&str, &Unit>::new();
    let mut files = HashMap::<String, (&str, &Unit)>::new();
    for &(unit, record) in units {
        let queries =
            record.entries.iter().flat_map(|entry| &entry.queries).map(|query| &query.name);
        let ukernels = record.entries.iter().map(|entry| &entry.name);
        for symbol in ukernels.clone().chain(queries).chain(&record.variables) {
            if let Some(first) = symbols.insert(symbol, unit) {
                let problem = format!(
                    "is defined twice, also in {}; rename one, or make it static",
                    first.label
                );
                return Err(error(unit, symbol, problem));
            }
        }
        for name in ukernels {
            if let Some((twin, first)) = files.insert(name.to_lowercase(), (name, unit)) {
                let problem = format!(
                    "differs only in letter case from `{twin}` in {}, and on some systems their \
                     files would be one; rename one",
                    first.label
                );
                return Err(error(unit, name, problem));
            }
        }
    }
    for &(unit, record) in units {
        for name in record.entries.iter().map(|entry| &entry.name) {
            let is_ukernel =
                |owner: &str| files.get(&owner.to_lowercase()).filter(|f| f.0 == owner);
            if let Some((owner, its_unit)) = query_owners(name).find_map(is_ukernel) {
                let problem = format!("is a query of `{owner}`; move it to {}", its_unit.label);
                return Err(error(unit, name, problem));
            }
        }
    }
    Ok(())
}

fn error(unit: &Unit, symbol: &str, problem: String) -> Error {
    Error::Symbol {
        file: unit.label.clone(),
        arch: unit.target.arch(),
        symbol: symbol.into(),
        problem,
    }
}
