//! Installs the drop-in hipRTC under the real library's sonames.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use xshell::{Shell, cmd};

const NAME: &str = "libukforge_hiprtc.so";
const SONAMES: [&str; 3] = ["libhiprtc.so", "libhiprtc.so.6", "libhiprtc.so.7"];

pub(crate) fn install(shell: &Shell, cargo: &str, prefix: &Path, profile: &str) -> Result<()> {
    let folder = prefix.join("lib");
    for path in SONAMES.map(|name| folder.join(name)) {
        ensure!(
            !path.exists() || path.read_link().is_ok_and(|target| target == Path::new(NAME)),
            "{} is another hipRTC, which the drop-in needs; name a prefix of its own",
            path.display()
        );
    }
    let library = build(shell, cargo, profile)?;
    place(shell, &folder, &library)
        .with_context(|| format!("cannot install into {}", prefix.display()))?;
    eprintln!("Installed the drop-in; put {} first in LD_LIBRARY_PATH", folder.display());
    Ok(())
}

fn build(shell: &Shell, cargo: &str, profile: &str) -> Result<PathBuf> {
    let events = cmd!(
        shell,
        "{cargo} build --locked -p ukforge-hiprtc --profile {profile}
            --message-format=json-render-diagnostics"
    );
    let events = events.read().context("cannot build ukforge-hiprtc")?;
    let events = events.lines().flat_map(serde_json::from_str::<Value>);
    let files = events
        .flat_map(|mut event| serde_json::from_value::<Vec<PathBuf>>(event["filenames"].take()));
    files.flatten().find(|file| file.ends_with(NAME)).context("Cargo built no library")
}

/// Files are staged and then renamed, which also spares programs that have the old library mapped.
fn place(shell: &Shell, folder: &Path, library: &Path) -> Result<()> {
    let stage = tempfile::tempdir_in(shell.create_dir(folder)?)?;
    shell.copy_file(library, stage.path().join(NAME))?;
    SONAMES.iter().try_for_each(|name| symlink(NAME, stage.path().join(name)))?;
    let mut names = [NAME].into_iter().chain(SONAMES);
    Ok(names.try_for_each(|name| fs::rename(stage.path().join(name), folder.join(name)))?)
}
