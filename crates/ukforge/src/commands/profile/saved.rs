//! A profile that `--save` wrote.

use std::{fs, path::Path};

use serde_json::Value;
use ukforge_profile::{Report, Run, VERSION};

use crate::{
    failure::{Failure, Outcome},
    output,
};

pub(super) fn read(path: &Path) -> Outcome<Report> {
    let refuse =
        |why| Failure::Broken(format!("cannot use the baseline {}: {why}", path.display()));
    let no_profile = |error| refuse(format!("{error}; make one with `ukforge profile --save`"));
    let text = fs::read_to_string(path).map_err(|error| refuse(error.to_string()))?;
    let json: Value =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(no_profile)?;
    match json["version"].as_u64() {
        Some(version) if version != u64::from(VERSION) => {
            Err(refuse(format!("it has version {version}, and this ukforge reads {VERSION}")))
        }
        _ => serde_json::from_value(json).map_err(no_profile),
    }
}

/// The saved run to compare `run` with. A manifest may have gained sources, and a lone source may
/// have been moved.
pub(super) fn counterpart<'a>(
    saved: &'a Report,
    run: &Run,
    is_of_manifest: bool,
) -> Outcome<Option<&'a Run>> {
    let for_target = || saved.runs.iter().filter(|old| old.target == run.target);
    let same = for_target().find(|old| old.source == run.source);
    let found = same.or_else(|| for_target().find(|_| saved.runs.len() == 1 && !is_of_manifest));
    if found.is_none() {
        let message = format!("the baseline has no profile of {} for {}", run.source, run.target);
        if !is_of_manifest {
            return Err(Failure::Broken(message));
        }
        output::note(&format!("warning: {message}"));
    }
    Ok(found)
}
