//! The `ukforge` program against ninja, which runs one clang per file and arch.

use std::{fs, process::Command, thread, time::Duration};

use anyhow::{Result, ensure};
use ukforge_compiler::Toolchain;

use crate::{
    folder::Folder,
    measure::{medians, run, seconds},
    report::{Goal, Row, Unit},
};

const COMPILATIONS: usize = 150;

pub(crate) fn cold(toolchain: &Toolchain) -> Result<Vec<Row>> {
    let folder = Folder::new(toolchain, COMPILATIONS)?;
    let build = |command: &mut Command| {
        let time = seconds(|| run(command))?;
        folder.check_output()?;
        fs::remove_dir_all(folder.path("out"))?;
        Ok(time)
    };
    let mut resident = || build(&mut folder.ukforge());
    let mut spawned = || build(folder.ukforge().env("UKFORGE_RESIDENT", "0"));
    let mut ninja = || build(&mut folder.ninja());
    let [resident, spawned, ninja] = medians(5, [&mut resident, &mut spawned, &mut ninja])?;
    let row = |name: &str, ours| Row::new(name, Unit::Seconds, ours).against("ninja", ninja);
    Ok(vec![
        row(&format!("Cold build, {COMPILATIONS} compilations"), resident).goal(Goal::Speedup(2.5)),
        row("Cold build, with clang spawned", spawned),
    ])
}

pub(crate) fn no_op(toolchain: &Toolchain) -> Result<Vec<Row>> {
    let ours = Folder::new(toolchain, COMPILATIONS)?;
    let theirs = Folder::new(toolchain, COMPILATIONS)?;
    run(&mut ours.ukforge())?;
    run(&mut theirs.ninja())?;
    ours.check_output()?;
    // ukforge reads a file again for as long as it is too new for its time stamp to be trusted.
    thread::sleep(Duration::from_secs(3));
    let written = || ours.path("out/toc.json").metadata()?.modified();
    let before = written()?;

    let mut ukforge = || seconds(|| run(&mut ours.ukforge()));
    let mut ninja = || seconds(|| run(&mut theirs.ninja()));
    let [ukforge, ninja] = medians(201, [&mut ukforge, &mut ninja])?;
    ensure!(written()? == before, "ukforge had work to do");
    ensure!(run(&mut theirs.ninja())?.contains("no work to do"), "ninja had work to do");
    let row = Row::new(format!("No-op build, {COMPILATIONS} outputs"), Unit::Seconds, ukforge);
    Ok(vec![row.against("ninja", ninja).goal(Goal::Within(2.0))])
}
