use std::{collections::BTreeMap, path::PathBuf};

use clap::Args;
use serde_json::json;
use ukforge_compiler::{Fault, FrontEnd, LibrarySearch, Toolchain};
use ukforge_toc::{Arch, ArchSet, Target};

use crate::{
    failure::{Failure, Outcome},
    output,
    table::{row, table},
};

/// Show which toolchain is used, how it is run, and how to make that faster
#[derive(Args)]
#[command(after_help = "Example:\n  UKFORGE_CLANG=clang-19 ukforge doctor")]
pub(crate) struct Arguments {
    /// Look for this arch's device libraries; may be repeated [default: the embedded archs]
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    arch: Vec<Target>,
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
    if toolchain.has_library() {
        advice.extend(
            spawn_reason.iter().map(|reason| format!("For the fast, resident front end: {reason}")),
        );
    } else if let Fault::Environment { message } =
        toolchain.needs_library("All but compiling a kernel")
    {
        advice.push(message);
    }
    if found.lld.is_none() && spawn_reason.is_some() {
        advice.push(format!("Code objects need ld.lld: on Debian, `apt install lld-{major}`"));
    }
    let wanted: ArchSet = match arguments.arch.as_slice() {
        [] => embedded.archs(),
        targets => targets.iter().map(|target| target.arch()).collect(),
    };
    let unknown: ArchSet =
        wanted.iter().filter(|&arch| found.unknown_archs.contains(arch)).collect();
    if !unknown.is_empty() {
        advice.push(format!("Building for {unknown} needs a newer clang"));
    }
    let known = wanted.iter().filter(|&arch| !unknown.contains(arch));
    let libraries = device_libraries(&toolchain, known, &mut advice);

    if arguments.json {
        let names = |archs: ArchSet| archs.iter().map(Arch::name).collect::<Vec<_>>();
        return output::print_json(&json!({
            "version": env!("CARGO_PKG_VERSION"),
            "clang": toolchain.clang().to_string_lossy(),
            "llvm_version": found.llvm_version.to_string(),
            "libllvm": found.libllvm.as_ref().map(|path| path.to_string_lossy()).unwrap_or_default(),
            "lld": found.lld.as_ref().map(|path| path.to_string_lossy()),
            "front_end": front_end,
            "embedded_archs": names(embedded.archs()),
            "unknown_archs": names(found.unknown_archs),
            "device_libraries": libraries
                .iter()
                .map(|(folder, archs)| json!({ "folder": folder.to_string_lossy(), "archs": names(*archs) }))
                .collect::<Vec<_>>(),
            "advice": advice,
        }));
    }
    let how =
        if spawn_reason.is_some() { "a process for each job" } else { "clang and lld stay loaded" };
    let library =
        found.libllvm.map_or("no shared libLLVM".into(), |path| path.display().to_string());
    let mut rows = vec![
        row!["ukforge", env!("CARGO_PKG_VERSION")],
        row!["embedded", embedded.archs()],
        row!["clang", toolchain.clang().display()],
        row!["LLVM", format!("{}, {}", found.llvm_version, library)],
        row!["lld", found.lld.map_or("not found".into(), |path| path.display().to_string())],
        row!["front end", format!("{front_end} ({how})")],
    ];
    rows.extend(
        libraries
            .iter()
            .map(|(folder, archs)| row!["device libs", format!("{} ({archs})", folder.display())]),
    );
    let advice = if advice.is_empty() { "All is well.".into() } else { advice.join("\n") };
    output::print(format_args!("{}\n\n{advice}", table(&rows, false)))
}

/// The folders of device libraries, each with the archs that it serves. Adds advice for the rest.
fn device_libraries(
    toolchain: &Toolchain,
    archs: impl Iterator<Item = Arch>,
    advice: &mut Vec<String>,
) -> Vec<(PathBuf, ArchSet)> {
    let search = LibrarySearch::default();
    let mut by_folder = BTreeMap::<_, Vec<Arch>>::new();
    for arch in archs {
        let found = search.find(toolchain, arch).filter(|found| found.know_arch);
        by_folder.entry(found.map(|found| found.folder)).or_default().push(arch);
    }
    let unserved = by_folder.remove(&None).unwrap_or_default();
    // Libraries that know the newest arch know the others too.
    if let Some(&newest) = unserved.iter().max_by_key(|arch| arch.oldest_llvm()) {
        advice.push(format!(
            "Calls into ROCm's device libraries need some that know {}: {}",
            ArchSet::from_iter(unserved),
            search.advice(newest)
        ));
    }
    by_folder
        .into_iter()
        .filter_map(|(folder, archs)| Some((folder?, archs.into_iter().collect())))
        .collect()
}
