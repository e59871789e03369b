//! Measures ukforge against its peers: `cargo xtask bench [FILTER...]`.
//!
//! To add a benchmark, write a function that returns its rows, and name it in [`BENCHMARKS`].

mod archive;
mod build;
mod ccache;
mod compile;
mod folder;
mod hiprtc;
mod iree;
mod link;
mod lookup;
mod machine;
mod measure;
mod memory;
mod report;
mod saxpy;
mod scale;
mod simulator;
mod stores;

// The tests' way to run IREE's kernels, and to check their answers.
#[path = "../../tests/iree/argmax.rs"]
#[allow(dead_code)]
mod argmax;
#[path = "../../tests/iree/harness/mod.rs"]
#[allow(dead_code)]
mod harness;
#[path = "../../tests/iree/matmul.rs"]
mod matmul;

use std::env;

use anyhow::{Context, Result, ensure};
use report::Row;
use ukforge_compiler::Toolchain;

type Benchmark = fn(&Toolchain) -> Result<Vec<Row>>;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("build-cold", build::cold),
    ("build-no-op", build::no_op),
    ("cache-rebuild", build::from_cache),
    ("cache-command", compile::command),
    ("cache-in-process", compile::in_process),
    ("cache-scale", scale::run),
    ("lookup", lookup::run),
    ("link", link::run),
    ("archive", archive::emit),
    ("memory-worker-sources", memory::build_worker),
    ("memory-worker-kernels", memory::link_worker),
    ("memory-cli", memory::cli),
    ("iree-argmax", iree::argmax),
    ("iree-multi-mma", iree::multi_mma),
    ("embedded-bytes", iree::embedded_bytes),
    ("simulator", simulator::run),
];

fn main() -> Result<()> {
    let (flags, filters): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|a| a.starts_with('-'));
    // `cargo test --all-targets` starts this program too, but without the flag.
    if !flags.iter().any(|flag| flag == "--bench") {
        return Ok(());
    }
    let names: Vec<&str> = BENCHMARKS.iter().map(|&(name, _)| name).collect();
    for filter in &filters {
        let is_known = names.iter().any(|name| name.contains(filter));
        ensure!(is_known, "no benchmark matches `{filter}`; there are: {}", names.join(", "));
    }

    let toolchain = Toolchain::find()?;
    println!("{}", machine::describe(&toolchain)?);
    let mut rows = Vec::new();
    for (name, benchmark) in BENCHMARKS {
        if filters.is_empty() || filters.iter().any(|filter| name.contains(filter)) {
            eprintln!("Measuring {name}");
            rows.extend(benchmark(&toolchain).with_context(|| format!("in {name}"))?);
        }
    }
    print!("\n{}", report::table(&rows));
    Ok(())
}
