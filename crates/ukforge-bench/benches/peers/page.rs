//! Keeps the figures in `docs/performance.md`, and the chart that is drawn from them.

use std::{env, fs, path::PathBuf};

use anyhow::{Context, Result};

use crate::{
    chart,
    report::{self, Line},
};

const BEGIN: &str = "<!-- `cargo xtask bench --write` writes from here -->\n";
const END: &str = "<!-- to here -->\n";

/// The rows that the page keeps: a benchmark, and parts of the cells `What` and `Peer`. A `...`
/// stands for any text.
const KEPT: [[&str; 3]; 14] = [
    ["build-other", "", ""],
    ["cache-rebuild", "directory", ""],
    ["hiprtc-other", "hit", ""],
    ["hiprtc-other", "miss in a new", ""],
    ["link", "", ""],
    ["iree-argmax", "f32, gfx942, row of 32,000", "codegen"],
    ["iree-argmax", "f32, gfx942, row of 128", "codegen"],
    ["iree-argmax", "f32, gfx942, negative", "codegen"],
    ["iree-matmul", "f16 on gfx942 in IREE", ""],
    ["iree-matmul", "f16 on gfx950 in our", "AITER"],
    ["iree-matmul", "MXFP4", "AITER"],
    ["rows", "Least gain...rows of 128", "plain"],
    ["rows", "Median gain...rows of 4096", "IREE"],
    ["embedded-bytes", "", ""],
];

pub(crate) struct Page {
    docs: PathBuf,
    machine: String,
    lines: Vec<Line>,
}

impl Page {
    /// Keeps the page's rows only if this machine, with these peers, measured them.
    pub(crate) fn open(machine: &str) -> Result<Self> {
        let package = env::var_os("CARGO_MANIFEST_DIR").context("run `cargo xtask bench`")?;
        let docs = PathBuf::from(package).join("../../docs");
        let mut page = Self { docs, machine: format!("```text\n{machine}\n```\n"), lines: vec![] };
        let [_, figures, _] = page.read()?;
        if figures.contains(&page.machine) {
            page.lines = report::parse(&figures);
        } else {
            eprintln!("The page's rows are from other hardware or peers, so none is kept");
        }
        Ok(page)
    }

    /// Replaces one benchmark's rows. `names` are all benchmarks, in the table's order.
    pub(crate) fn record(&mut self, name: &str, lines: &[Line], names: &[&str]) -> Result<()> {
        self.lines.retain(|[owner, ..]| owner != name && names.contains(&owner.as_str()));
        self.lines.extend_from_slice(lines);
        self.lines.retain(|[owner, what, _, peer, ..]| {
            KEPT.iter().any(|kept| {
                owner == kept[0]
                    && kept[1].split("...").all(|part| what.contains(part))
                    && peer.contains(kept[2])
            })
        });
        self.lines.sort_by_key(|[owner, ..]| names.iter().position(|name| name == owner));
        let [before, _, after] = self.read()?;
        let (machine, table) = (&self.machine, report::table(&self.lines, false));
        let text = format!("{before}{BEGIN}\n{machine}\n{table}\n{END}{after}");
        fs::write(self.docs.join("performance.md"), text)?;
        Ok(fs::write(self.docs.join("performance.svg"), chart::draw(&self.lines))?)
    }

    /// What stands before, between and after the markers.
    fn read(&self) -> Result<[String; 3]> {
        let text = fs::read_to_string(self.docs.join("performance.md"))?;
        let parts = text.split_once(BEGIN).and_then(|(before, rest)| {
            let (figures, after) = rest.split_once(END)?;
            Some([before, figures, after].map(String::from))
        });
        parts.with_context(|| format!("docs/performance.md needs these lines:\n{BEGIN}{END}"))
    }
}
