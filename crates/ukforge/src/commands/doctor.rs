use clap::Args;
use serde_json::json;
use ukforge_compiler::{FrontEnd, Toolchain};
use ukforge_toc::{Arch, ArchSet, Ukernel};

use crate::{
    failure::{Failure, Outcome},
    output,
    table::{row, table},
};

/// Show which toolchain is used, how it is run, and how to make that faster
#[derive(Args)]
#[command(after_help = "Example:\n  UKFORGE_CLANG=clang-19 ukforge doctor")]
pub(crate) struct Arguments {
    /// Print an object whose "front_end" is "resident" or "spawned"
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(arguments: &Arguments) -> Outcome {
    let toolchain = Toolchain::find()?;
    let found = toolchain.diagnose().map_err(|error| Failure::Broken(error.to_string()))?;
    let embedded = &ukforge_embedded::TOC;
    let (front_end, spawn_reason) = match &found.front_end {
        FrontEnd::Spawned(reason) => ("spawned", Some(reason.to_string())),
        _ => ("resident", None),
    };

    let (mut advice, major) = (Vec::new(), toolchain.llvm_major());
    advice.extend(
        spawn_reason.as_ref().map(|reason| format!("For the fast, resident front end: {reason}")),
    );
    if found.lld.is_none() && spawn_reason.is_some() {
        advice.push(format!("Code objects need ld.lld: on Debian, `apt install lld-{major}`"));
    }
    let producers = embedded.tables().flat_map(|table| table.ukernels()).map(Ukernel::llvm_version);
    if let Some(newest) =
        producers.map(|version| version.major).max().filter(|&newest| newest > major)
    {
        advice.push(format!("Linking the built-in ukernels needs LLVM {newest} or later"));
    }
    let unknown: ArchSet =
        embedded.archs().iter().filter(|&a| found.unknown_archs.contains(a)).collect();
    if !unknown.is_empty() {
        advice.push(format!("Building for {unknown} needs a newer clang"));
    }

    if arguments.json {
        let names = |archs: ArchSet| archs.iter().map(Arch::name).collect::<Vec<_>>();
        return output::print_json(&json!({
            "version": env!("CARGO_PKG_VERSION"),
            "clang": toolchain.clang().to_string_lossy(),
            "llvm_version": found.llvm_version.to_string(),
            "libllvm": found.libllvm.to_string_lossy(),
            "lld": found.lld.as_ref().map(|path| path.to_string_lossy()),
            "front_end": front_end,
            "embedded_archs": names(embedded.archs()),
            "unknown_archs": names(found.unknown_archs),
            "advice": advice,
        }));
    }
    let how =
        if spawn_reason.is_some() { "a process for each job" } else { "clang and lld stay loaded" };
    let rows = [
        row!["ukforge", env!("CARGO_PKG_VERSION")],
        row!["embedded", embedded.archs()],
        row!["clang", toolchain.clang().display()],
        row!["LLVM", format!("{}, {}", found.llvm_version, found.libllvm.display())],
        row!["lld", found.lld.map_or("not found".into(), |path| path.display().to_string())],
        row!["front end", format!("{front_end} ({how})")],
    ];
    let advice = if advice.is_empty() { "All is well.".into() } else { advice.join("\n") };
    output::print(format_args!("{}\n\n{advice}", table(&rows, false)))
}
