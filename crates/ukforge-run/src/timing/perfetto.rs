//! The waves' timelines in Chrome's trace event format, which Perfetto reads.

use serde_json::{Value, json};

use super::{Estimate, name_of};

impl Estimate {
    /// A process for each SIMD, and a thread for each wave. A cycle is shown as a nanosecond.
    pub fn to_trace(&self) -> String {
        let mut events = Vec::<Value>::new();
        for (thread, wave) in self.timelines.iter().enumerate() {
            let (process, [x, y, z]) = (wave.simd + 1, wave.group);
            let names = [
                ("process_name", format!("SIMD {} (estimate; 1 ns is 1 cycle)", wave.simd)),
                ("thread_name", format!("workgroup {x},{y},{z}, wave {}", wave.wave)),
            ];
            let naming = |(kind, name)| json!({"ph": "M", "name": kind, "pid": process, "tid": thread + 1, "args": {"name": name}});
            events.extend(names.map(naming));
            events.extend(wave.spans.iter().map(|span| {
                let place = self.code.binary_search_by_key(&span.address, |own| own.at.address);
                let instruction = place.ok().map(|at| &self.code[at].at.instruction);
                json!({
                    "ph": "X", "name": name_of(span.activity), "pid": process, "tid": thread + 1,
                    "ts": span.start as f64 / 1e3, "dur": (span.end - span.start) as f64 / 1e3,
                    "args": {"instruction": instruction},
                })
            }));
        }
        json!({"displayTimeUnit": "ns", "traceEvents": events}).to_string()
    }
}
