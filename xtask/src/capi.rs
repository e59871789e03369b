//! Installs the C API: its header, both libraries and a pkg-config file.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use xshell::{Shell, cmd};

/// The ABI only grows, so this does not follow the version.
const SONAME: &str = "libukforge.so.0";

/// The C compiler adds these itself, in the form that suits the link: `-static` has no `gcc_s`.
const IMPLICIT_LIBRARIES: [&str; 2] = ["-lc", "-lgcc_s"];

struct Libraries {
    archive: PathBuf,
    shared: PathBuf,
    /// What a program that links `archive` must also link.
    system_flags: String,
}

pub(crate) fn install(shell: &Shell, cargo: &str, prefix: &Path, profile: &str) -> Result<()> {
    let libraries = build(shell, cargo, profile)?;
    place(shell, prefix, &libraries)
        .with_context(|| format!("cannot install into {}", prefix.display()))?;
    eprintln!("Installed the C API into {}", prefix.display());
    Ok(())
}

fn build(shell: &Shell, cargo: &str, profile: &str) -> Result<Libraries> {
    let mut command = std::process::Command::from(cmd!(
        shell,
        "{cargo} rustc --locked -p ukforge-capi --profile {profile} --message-format=json
            -- --print=native-static-libs -Clink-arg=-Wl,-soname,{SONAME}"
    ));
    let output = command.stderr(std::process::Stdio::inherit()).output()?;
    let (mut files, mut system_flags) = (Vec::new(), None);
    for line in String::from_utf8(output.stdout)?.lines() {
        let event: Value = serde_json::from_str(line)?;
        let diagnostic = &event["message"];
        let text = diagnostic["message"].as_str().unwrap_or_default();
        if let Some(flags) = text.strip_prefix("native-static-libs:") {
            let flags = flags.split_whitespace().filter(|flag| !IMPLICIT_LIBRARIES.contains(flag));
            system_flags = Some(flags.collect::<Vec<_>>().join(" "));
        } else if let Some(rendered) = diagnostic["rendered"].as_str() {
            if diagnostic["level"] != "note" {
                eprint!("{rendered}");
            }
        } else if event["target"]["name"] == "ukforge_capi" {
            files = serde_json::from_value::<Vec<PathBuf>>(event["filenames"].clone())?;
        }
    }
    ensure!(output.status.success(), "cannot build ukforge-capi");
    let file = |extension: &str| {
        let found = files.iter().find(|file| file.extension().is_some_and(|own| own == extension));
        found.cloned().with_context(|| format!("Cargo built no .{extension} file"))
    };
    let system_flags = system_flags.context("rustc did not name the system's libraries")?;
    Ok(Libraries { archive: file("a")?, shared: file("so")?, system_flags })
}

/// Files are staged and then renamed, which also spares programs that have the old library mapped.
fn place(shell: &Shell, prefix: &Path, libraries: &Libraries) -> Result<()> {
    for folder in ["include", "lib/pkgconfig"] {
        shell.create_dir(prefix.join(folder))?;
    }
    let stage = tempfile::tempdir_in(prefix.join("lib"))?;
    let mut files = Vec::new();
    let mut staged = |folder: &str, name: &str| {
        files.push((stage.path().join(name), prefix.join(folder).join(name)));
        stage.path().join(name)
    };
    shell.copy_file("crates/ukforge-capi/include/ukforge.h", staged("include", "ukforge.h"))?;
    shell.copy_file(&libraries.archive, staged("lib", "libukforge.a"))?;
    shell.copy_file(&libraries.shared, staged("lib", SONAME))?;
    symlink(SONAME, staged("lib", "libukforge.so"))?;
    shell.write_file(staged("lib/pkgconfig", "ukforge.pc"), pkg_config(&libraries.system_flags))?;
    Ok(files.iter().try_for_each(|(from, to)| fs::rename(from, to))?)
}

fn pkg_config(system_flags: &str) -> String {
    let version = env!("CARGO_PKG_VERSION");
    format!(
        "\
prefix=${{pcfiledir}}/../..
includedir=${{prefix}}/include
libdir=${{prefix}}/lib

Name: ukforge
Description: Looks up AMDGPU ukernels and links them into kernels
Version: {version}
Cflags: -I${{includedir}}
Libs: -L${{libdir}} -lukforge
Libs.private: {system_flags}
"
    )
}
