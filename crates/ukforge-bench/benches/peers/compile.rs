//! One kernel on demand, as a command, against clang and ccache.

use std::{cell::Cell, fs, process::Command};

use anyhow::{Result, ensure};
use tempfile::TempDir;
use ukforge_compiler::Toolchain;
use ukforge_llvm::{clang_arguments, hip_arguments, with_headers_in};
use ukforge_toc::Target;

use crate::{
    ccache::Ccache,
    folder::write_headers,
    link::ARCH,
    measure::{self, medians, run, timed},
    report::{Goal, Row, Unit},
    saxpy,
    stores::{self, Store},
};

const MISSES: usize = 21;
const HITS: usize = 201;

struct Language {
    name: &'static str,
    file: &'static str,
    source: fn(usize) -> String,
    symbol: &'static str,
    arguments: fn(Target) -> Vec<String>,
    /// What makes clang go on to a code object.
    finish: &'static [&'static str],
    /// How many entries of the cache are precompiled headers.
    headers: usize,
}

const LANGUAGES: [Language; 2] = [
    Language {
        name: "C",
        file: "saxpy.c",
        source: saxpy::in_c,
        symbol: "saxpy",
        arguments: clang_arguments,
        finish: &[],
        headers: 0,
    },
    Language {
        name: "HIP",
        file: "saxpy.hip",
        source: saxpy::in_hip,
        symbol: saxpy::SYMBOL,
        arguments: hip_arguments,
        finish: &["-fno-gpu-rdc"],
        headers: 1,
    },
];

pub(crate) fn command(toolchain: &Toolchain) -> Result<Vec<Row>> {
    let rows = LANGUAGES.iter().map(|language| command_in(toolchain, language));
    Ok(rows.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn command_in(toolchain: &Toolchain, language: &Language) -> Result<Vec<Row>> {
    let (folder, ccache, target) = (TempDir::new()?, Ccache::new()?, ARCH.parse()?);
    let [directory, database] = stores::both()?;
    write_headers(folder.path())?;
    let variant = Cell::new(0);
    let edit = || {
        variant.set(variant.get() + 1);
        fs::write(folder.path().join(language.file), (language.source)(variant.get()))
    };
    let compile = |command: &mut Command| {
        command.current_dir(&folder).args([language.file, "-o", "out"]);
        let (time, printed) = timed(|| run(command))?;
        saxpy::check(&fs::read(folder.path().join("out"))?, language.symbol)?;
        fs::remove_file(folder.path().join("out"))?;
        anyhow::Ok((time, printed))
    };
    let ukforge = |store: &Store, expected: &str| {
        let mut command = measure::ukforge();
        command.env("UKFORGE_CLANG", toolchain.clang()).env("UKFORGE_CACHE", store.path());
        let (time, printed) = compile(command.args(["compile", "--json", "--arch", ARCH]))?;
        let report: serde_json::Value = serde_json::from_str(&printed)?;
        ensure!(report["cache"] == expected, "expected a {expected}: {report}");
        Ok(time)
    };
    let clang = |command: &mut Command| {
        let arguments = with_headers_in((language.arguments)(target), "include".as_ref());
        command.args(arguments).args(language.finish);
        Ok(compile(command.args(["-Xclang", "-mcode-object-version=5", "-isystem", "include"]))?.0)
    };

    let miss = |store| edit().map_err(Into::into).and_then(|()| ukforge(store, "miss"));
    let mut plain = || clang(&mut measure::command(toolchain.clang()));
    let [directory_miss, database_miss, plain] =
        medians(MISSES, [&mut || miss(&directory), &mut || miss(&database), &mut plain])?;
    directory.check_entries(MISSES + 1 + language.headers)?;
    database.check_entries(MISSES + 1 + language.headers)?;

    // ccache stores nothing without `-c`, so for C it serves an object that is not yet linked.
    let mut cached = || clang(ccache.command().arg(toolchain.clang()).arg("-c"));
    miss(&directory)?;
    ukforge(&database, "miss")?;
    cached()?;
    let [directory_hit, database_hit, cached] = medians(
        HITS,
        [&mut || ukforge(&directory, "hit"), &mut || ukforge(&database, "hit"), &mut cached],
    )?;
    ccache.check(1, HITS + 1)?;

    let row = |kind, store: &Store, ours| {
        Row::new(
            format!("`ukforge compile`, {} {kind}, {store}", language.name),
            Unit::Seconds,
            ours,
        )
    };
    let hit =
        |store, ours| row("hit", store, ours).against("ccache", cached).goal(Goal::Speedup(1.0));
    let miss =
        |store, ours| row("miss", store, ours).against("clang", plain).goal(Goal::Speedup(1.5));
    Ok(vec![
        hit(&directory, directory_hit),
        hit(&database, database_hit),
        miss(&directory, directory_miss),
        miss(&database, database_miss),
    ])
}
