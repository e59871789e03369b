//! Saved estimates of the declarations' cost cases, against which a later run is held.

use std::{collections::BTreeMap, fs, path::Path};

use serde::{Deserialize, Serialize};
use ukforge_run::timing::Comparison;

use crate::Error;

/// Rises when a field is removed or changes its meaning.
const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Baseline {
    version: u32,
    /// Another release may have another model.
    ukforge: String,
    /// By ukernel, product and constants.
    estimated_cycles: BTreeMap<String, u64>,
}

impl Baseline {
    pub fn new(comparisons: &[Comparison]) -> Self {
        let cycles =
            comparisons.iter().flat_map(|Comparison { subject, product, variants, .. }| {
                variants.iter().map(move |own| {
                    (format!("{subject} on the {product}: {}", own.name), own.cycles)
                })
            });
        Self {
            version: FORMAT_VERSION,
            ukforge: env!("CARGO_PKG_VERSION").into(),
            estimated_cycles: cycles.collect(),
        }
    }

    pub fn read(path: &Path) -> Result<Self, Error> {
        let refuse = |problem: String| Error::Baseline { path: path.into(), problem };
        let text = fs::read_to_string(path).map_err(|error| refuse(error.to_string()))?;
        let json: serde_json::Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| refuse(error.to_string()))?;
        match json["version"].as_u64() {
            Some(version) if version != u64::from(FORMAT_VERSION) => Err(refuse(format!(
                "it has version {version}, and this ukforge reads {FORMAT_VERSION}"
            ))),
            _ => serde_json::from_value(json).map_err(|error| refuse(error.to_string())),
        }
    }

    /// A message for each case of `now` that is slower by more than `percent`, or is not here.
    pub fn regressions(&self, now: &Self, percent: f64) -> Vec<String> {
        let describe = |(name, &cycles): (&String, &u64)| match self.estimated_cycles.get(name) {
            None => Some(format!("{name} is not in the baseline")),
            Some(&before) => (cycles as f64 > before as f64 * (1.0 + percent / 100.0))
                .then(|| format!("{name} takes an estimated {cycles} cycles, and took {before}")),
        };
        let mut found: Vec<_> = now.estimated_cycles.iter().filter_map(describe).collect();
        if !found.is_empty() && self.ukforge != now.ukforge {
            found.push(format!(
                "the baseline is from ukforge {}, whose model may differ",
                self.ukforge
            ));
        }
        found
    }
}
