//! The project's own ukernels, built as a third party's would be.

use std::{
    fmt, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::Result;
use ukforge_build::{Build, Emit, progress};

const REPAIR: &str = "cargo xtask build-ukernels";

/// These generated files differ from what would be generated now.
#[derive(Debug)]
pub(crate) struct Stale(Vec<PathBuf>);

impl fmt::Display for Stale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "generated files are stale:")?;
        self.0.iter().try_for_each(|file| writeln!(f, "  {}", file.display()))?;
        write!(f, "run `{REPAIR}`, and commit the result")
    }
}

impl std::error::Error for Stale {}

fn description(root: &Path) -> Build {
    Build::new(root.join("arch.toml"))
        .out(root.join("crates/generated"))
        .emit(Emit::Rust)
        .emit(Emit::Prebuilt)
}

pub(crate) fn build() -> Result<()> {
    let build = description("".as_ref());
    // It only serves editors, so it never stops the build.
    if let Err(error) = build.write_compile_commands(".") {
        eprintln!("warning: no compile_commands.json: {error}");
    }
    println!("{}", build.run_with(progress(false))?);
    link_licences()
}

/// `cargo package` takes only what is in a crate's folder, and follows links.
fn link_licences() -> Result<()> {
    for entry in fs::read_dir("crates/generated")? {
        let folder = entry?.path();
        let link = folder.join("LICENSE");
        match (folder.join("Cargo.toml").exists(), link.symlink_metadata().is_ok()) {
            (true, false) => symlink("../../../LICENSE", link)?,
            // Its arch was removed.
            (false, true) => fs::remove_file(link).and_then(|()| fs::remove_dir(folder))?,
            _ => {}
        }
    }
    Ok(())
}

pub(crate) fn check() -> Result<()> {
    let stale = description("".as_ref()).check(progress(false))?;
    if !stale.is_empty() {
        return Err(Stale(stale).into());
    }
    println!("crates/generated is up to date");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_crates_match_their_recorded_hashes() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
        let changed = description(root).check_hashes().unwrap();
        assert!(changed.is_empty(), "run `{REPAIR}`, since these have changed: {changed:#?}");
    }
}
