//! Files that change while they are compiled.

use std::{fs, thread, time::Duration};

use crate::world::{Setup, Way, World};

/// Each makes `VALUE` 2, when clang has just read that it is 1.
const EDITS: [&str; 5] = [
    "cp two/v.h second/v.h",
    "cp two/v.h first/v.h",
    "sed -i 's/\"v.h\"/\"..\\/two\\/v.h\"/' ukernels/k.*",
    "ln -sfn two second",
    "mv one old; mv two one",
];

#[test]
#[ignore = "slow: ten races"]
fn an_edit_just_after_clang_has_read_a_file_is_not_missed() {
    for (index, edit) in EDITS.into_iter().enumerate() {
        for way in [Way::C, Way::Build] {
            let world = World::new(Setup::all(way)[(index + usize::from(way == Way::C)) % 2]);
            fs::write(world.path("race"), edit).unwrap();
            world.edit(
                r#"mv second one; ln -s one second; define two/v.h 2
                   flags "-I$PWD/first" "-I$PWD/second"
                   wrapper "clang-22 \"\$@\" || exit; cd $PWD
                       case \"\$*\" in *-emit-llvm*) [ ! -e ../race ] || { sh ../race; rm ../race; };; esac"
                   sleep 0.02"#,
            );
            // Paths in flags are resolved first, so the link has to be named in the source.
            if index >= 3 {
                world.edit(r#"prelude '#include "../second/v.h"'; flags ''; sleep 0.02"#);
            }
            world.cached();
            assert!(!world.path("race").exists());
            eprintln!("{edit}, {way:?}");
            world.check();
        }
    }
}

/// With no wrapper, so that clang can be resident. A warning in the worker's log tells that the
/// header has been read, and a long expansion then keeps clang busy.
#[test]
#[ignore = "slow: keeps clang busy"]
fn an_edit_in_the_middle_of_a_compile_is_not_missed() {
    let is_caught = |setup| {
        let world = World::new(setup);
        world.edit(
            r##"mkdir ../tmp; setenv "TMPDIR=$W/tmp"; echo '#define X0 +1' > second/long.h
                for n in 0 1 2 3 4 5 6 7 8; do echo "#define X$((n + 1)) X$n X$n X$n X$n"; done >> second/long.h
                prelude '#include "v.h"' '#warning midway' '#include "long.h"' '#if X9 X9' '#endif'
                sleep 0.02"##,
        );
        let is_midway = || {
            let mut workers = fs::read_dir(world.path("tmp")).unwrap().flatten();
            workers.any(|worker| {
                fs::read_to_string(worker.path().join("log"))
                    .is_ok_and(|log| log.contains("midway"))
            })
        };
        let raced = thread::scope(|scope| {
            let compile = scope.spawn(|| world.cached());
            while !is_midway() && !compile.is_finished() {
                thread::sleep(Duration::from_millis(1));
            }
            fs::write(world.path("project/second/v.h"), "#define VALUE 2\n").unwrap();
            compile.join().unwrap()
        });
        // A compile that notices the edit starts again. Otherwise the edit came too late.
        raced.product == world.check().product
    };
    for setup in Setup::all(Way::C) {
        assert!((0..5).any(|_| is_caught(setup)), "{setup:?}");
    }
}

/// The pipe holds a resident clang up between two headers.
#[test]
fn a_pipe_is_read_once_and_nothing_is_stored() {
    for setup in &Setup::all(Way::C)[..2] {
        let world = World::new(*setup);
        world.edit(r#"mkfifo first/pipe.h; prelude '#include "v.h"' '#include "pipe.h"'"#);
        let (pipe, header) = (world.path("project/first/pipe.h"), world.path("project/second/v.h"));
        let editor = thread::spawn(move || {
            let _open_until_edited = fs::File::options().write(true).open(pipe).unwrap();
            fs::write(header, "#define VALUE 2\n").unwrap();
        });
        assert!(world.cached().miss.unwrap().contains("pipe.h` is not a regular file"));
        editor.join().unwrap();
        world.edit("rm first/pipe.h; touch first/pipe.h");
        assert!(world.check().miss.is_some());
    }
}
