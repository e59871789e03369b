//! The installed drop-in, as a program that was linked with hipRTC finds it.

use anyhow::Result;
use xshell::{Shell, cmd};

const XTASK: &str = env!("CARGO_BIN_EXE_xtask");

#[test]
#[ignore = "slow: builds the drop-in with a nested cargo"]
fn a_program_links_and_runs_with_the_installed_names() -> Result<()> {
    let shell = Shell::new()?;
    let folder = shell.create_temp_dir()?;
    shell.change_dir(folder.path());
    for _ in 0..2 {
        cmd!(shell, "{XTASK} install-hiprtc --prefix . --profile dev").run()?;
    }
    let names = cmd!(shell, "ls -A lib").read()?.replace('\n', " ");
    assert_eq!(names, "libhiprtc.so libhiprtc.so.6 libhiprtc.so.7 libukforge_hiprtc.so");

    let source = "int puts(const char *); const char *hiprtcGetErrorString(int);
                  int main(void) { puts(hiprtcGetErrorString(6)); }";
    cmd!(shell, "cc -xc - -Llib -l:libhiprtc.so.6 -o main").stdin(source).run()?;
    let printed = shell.cmd(folder.path().join("main")).env("LD_LIBRARY_PATH", "lib").read()?;
    assert_eq!(printed, "HIPRTC_ERROR_COMPILATION");
    Ok(())
}

#[test]
fn the_real_library_is_never_replaced() -> Result<()> {
    let shell = Shell::new()?;
    let folder = shell.create_temp_dir()?;
    shell.change_dir(folder.path());
    shell.write_file("lib/libhiprtc.so.6", "AMD's")?;
    let install = cmd!(shell, "{XTASK} install-hiprtc --prefix .").ignore_status();
    assert!(install.read_stderr()?.contains("libhiprtc.so.6 is another hipRTC"));
    assert_eq!(shell.read_file("lib/libhiprtc.so.6")?, "AMD's");
    Ok(())
}
