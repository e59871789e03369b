//! An estimate as one HTML file that needs nothing else.

use std::{collections::BTreeMap, fs, path::Path};

use serde_json::json;

use super::{Estimate, name_of};

const MAX_SOURCE_BYTES: u64 = 4 << 20;

impl Estimate {
    /// It holds the text of each source file that the code names and that can be read, or that is
    /// among those `in_memory`.
    pub fn to_page(&self, kernel: &str, in_memory: &BTreeMap<String, String>) -> String {
        let read = |path: &str| {
            let size = Path::new(path).metadata().ok().filter(fs::Metadata::is_file)?.len();
            let bytes = fs::read(path).ok().filter(|_| size <= MAX_SOURCE_BYTES)?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        };
        let mut sources = BTreeMap::new();
        for line in &self.lines {
            sources
                .entry(&line.file)
                .or_insert_with(|| in_memory.get(&line.file).cloned().or_else(|| read(&line.file)));
        }
        let waves = self.timelines.iter().map(|wave| {
            let spans = wave.spans.iter().map(|own| json!([own.start, own.end, name_of(own.activity), own.address]));
            json!({"group": wave.group, "wave": wave.wave, "simd": wave.simd, "spans": spans.collect::<Vec<_>>()})
        });
        let data = json!({
            "kernel": kernel, "caveat": self.caveat(), "timing": self, "sources": sources,
            "waves": waves.collect::<Vec<_>>(),
        });
        // With no `<` in it, no text can end the element. The script only ever sets `textContent`.
        include_str!("page.html").replacen("{{data}}", &data.to_string().replace('<', "\\u003c"), 1)
    }
}
