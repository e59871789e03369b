use std::io;

use crate::*;

#[test]
fn doctor_names_the_path_in_use_and_the_way_to_the_fast_one() {
    Folder::new().ukforge("doctor").exits(0).prints("front end    resident").prints("22.1");
    let spawned = Folder::new().env("UKFORGE_RESIDENT", "0");
    spawned
        .ukforge("doctor")
        .exits(0)
        .prints("front end    spawned")
        .prints("unset UKFORGE_RESIDENT");
    let old = Folder::new().env("UKFORGE_CLANG", "clang-19");
    old.ukforge("doctor").exits(0).prints("gfx950, gfx1250 needs a newer clang");
    for (clang, cause) in [("clang-99", "no such program"), ("true", "does not answer")] {
        let folder = Folder::new().env("UKFORGE_CLANG", clang);
        folder.ukforge("doctor").exits(2).complains(cause).complains("apt install");
    }
}

#[test]
fn a_wrapper_script_is_run_and_not_bypassed() {
    let folder = Folder::new().env("UKFORGE_CLANG", "./my clang");
    folder.write_program("my clang", "#!/bin/sh\nexec clang-22 -DVALUE=0x5eed \"$@\"\n");
    folder.write("k.c", "int f(void) { return VALUE; }");
    folder.ukforge("compile --arch gfx942 k.c --emit asm -o -").exits(0).prints("0x5eed");
    assert_eq!(folder.ukforge("doctor --json").json()["front_end"], "spawned");
}

#[test]
fn an_unusable_temporary_folder_is_a_broken_environment() {
    let folder = Folder::new().env("TMPDIR", "/no/such/folder");
    folder.write("k.c", "int f(void) { return 1; }");
    folder.ukforge("compile --arch gfx942 k.c -o k.hsaco").exits(2).complains("/no/such/folder");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let folder = Folder::new();
    let output = folder
        .command(env!("CARGO_BIN_EXE_ukforge"), "list --json")
        .stdout(writer)
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn completions_are_valid_shell_and_every_help_has_an_example() {
    let folder = Folder::new();
    folder.write(
        "completions",
        &folder.ukforge("completions bash").exits(0).prints("--wave-size").stdout,
    );
    folder.tool("bash", "-n completions").exits(0);
    let help = folder.ukforge("--help").exits(0).stdout;
    let listing = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands: Vec<&str> = listing.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"build"));
    for command in commands.into_iter().filter(|&command| command != "help") {
        folder.ukforge(&format!("{command} --help")).prints("Example");
    }
}

/// With `vm.memfd_noexec` at 1, Linux seals a file in memory unless it is asked not to.
#[test]
fn workers_start_where_files_in_memory_are_not_executable_by_default() {
    let folder = Folder::new();
    folder.write(
        "sealed.c",
        "#include <sys/syscall.h>\n#include <unistd.h>
         enum { NOEXEC_SEAL = 8, EXEC = 16 };
         int memfd_create(const char *name, unsigned flags) {
           int file = syscall(SYS_memfd_create, name, flags & EXEC ? flags : flags | NOEXEC_SEAL);
           return file >= 0 || flags & EXEC ? file : syscall(SYS_memfd_create, name, flags);
         }",
    );
    folder.tool("cc", "-shared -fPIC sealed.c -o sealed.so").exits(0);
    folder.env("LD_PRELOAD", "./sealed.so").ukforge("doctor").exits(0).prints("22.1");
}
