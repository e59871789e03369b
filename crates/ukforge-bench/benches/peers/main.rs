//! Measures ukforge against its peers: `cargo xtask bench [--write] [FILTER...]`.
//!
//! To add a benchmark, write a function that returns its rows, and name it in [`BENCHMARKS`].

mod archive;
mod budget;
mod build;
mod ccache;
mod chart;
mod compile;
mod drop_in;
mod folder;
mod growth;
mod headers;
mod iree;
mod link;
mod lookup;
mod machine;
mod matmul;
mod measure;
mod memory;
mod page;
mod python;
mod real_folder;
mod remedy;
mod report;
mod rows;
mod rows_iree;
mod saxpy;
mod scale;
mod simulator;
mod split;
mod stores;
mod timing;
mod wrap;

use std::env;

use anyhow::{Context, Result, ensure};
use page::Page;
use report::Row;
use ukforge_compiler::Toolchain;

type Benchmark = fn(&Toolchain) -> Result<Vec<Row>>;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("build-built-in", real_folder::built_in),
    ("build-other", real_folder::other),
    ("build-cold", build::cold),
    ("build-no-op", build::no_op),
    ("budget-stop", budget::stop),
    ("budget-memory-cap", budget::memory_cap),
    ("cache-rebuild", build::from_cache),
    ("cache-command", compile::command),
    ("cache-headers", headers::hit),
    ("cache-scale", scale::run),
    ("hiprtc-own", drop_in::own),
    ("hiprtc-other", drop_in::other),
    ("lookup", lookup::run),
    ("link", link::run),
    ("link-simplified", real_folder::link),
    ("split", split::run),
    ("tune-rolled-loops", remedy::rolled_loops),
    ("tune-register-pressure", remedy::register_pressure),
    ("wrap-healthy", wrap::healthy),
    ("wrap-remedy", wrap::remedy),
    ("archive", archive::emit),
    ("memory-worker-sources", memory::build_worker),
    ("memory-worker-kernels", memory::link_worker),
    ("memory-cli", memory::cli),
    ("growth-pairs", growth::pairs),
    ("growth-functions", growth::functions),
    ("growth-toc", growth::toc),
    ("iree-argmax", iree::argmax),
    ("iree-matmul", matmul::run),
    ("rows", rows::run),
    ("embedded-bytes", iree::embedded_bytes),
    ("simulator", simulator::run),
    ("timing", timing::run),
    ("python", python::run),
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

    ensure!(measure::program().is_file(), "there is no ukforge program; run `cargo xtask bench`");
    let toolchain = Toolchain::find()?;
    let machine = machine::describe(&toolchain)?;
    println!("{machine}\nLoad:      {}", machine::load_average()?);
    let writes = flags.iter().any(|flag| flag == "--write");
    let mut page = writes.then(|| Page::open(&machine)).transpose()?;
    let mut all = Vec::new();
    for (name, benchmark) in BENCHMARKS {
        if filters.is_empty() || filters.iter().any(|filter| name.contains(filter)) {
            eprintln!("Measuring {name}");
            let rows = benchmark(&toolchain).with_context(|| format!("in {name}"))?;
            let lines: Vec<_> = rows.iter().map(|row| row.line(name)).collect();
            // At once, so that an interrupted run keeps what it has measured.
            if let Some(page) = &mut page {
                page.record(name, &lines, &names)?;
            }
            all.extend(lines);
        }
    }
    print!("\n{}", report::table(&all, true));
    Ok(())
}
