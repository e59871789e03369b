//! What a hit costs, and what it gives back.

use std::{fs, sync::Barrier, thread};

use ukforge_compiler::{Cache, CacheStatus, Input, Options};

use crate::world::{Setup, Way, World};

#[test]
fn a_hit_needs_no_worker_and_adds_no_entry() {
    for (index, way) in [Way::C, Way::NamedHip, Way::Build, Way::Hip].into_iter().enumerate() {
        let world = World::new(Setup::all(way)[index]);
        let first = world.check().product;
        // LLVM is only ever loaded by a worker, and a worker cannot start without this folder.
        world.edit("setenv TMPDIR=/dev/null/none");
        for _ in 0..2 {
            let again = world.cached_afresh();
            assert_eq!(again.miss, None);
            again.product.assert_is(&first);
        }
        let precompiled_headers = u64::from(matches!(way, Way::Hip | Way::NamedHip));
        assert_eq!(world.entries(), 1 + precompiled_headers);
        assert_eq!(first.lowered_names.contains("_Z4fillIiEvPT_"), way == Way::NamedHip);

        world.edit("define second/v.h 2");
        let error = std::panic::catch_unwind(|| world.cached()).err().expect("a miss fails");
        assert!(error.downcast_ref::<String>().unwrap().contains("cannot start an LLVM worker"));
    }
}

#[test]
fn an_edit_that_is_undone_hits() {
    for setup in &Setup::all(Way::C)[..2] {
        let world = World::new(*setup);
        for (value, is_hit) in [(1, false), (2, false), (1, true), (2, true)] {
            world.edit(&format!("define second/v.h {value}"));
            assert_eq!(world.check().miss.is_none(), is_hit);
        }
        assert_eq!(world.entries(), 2);
    }
}

#[test]
fn threads_that_want_one_result_compile_once() {
    let setups = Setup::all(Way::MemoryC);
    for (setup, is_writable) in
        setups.map(|setup| (setup, true)).into_iter().chain([(setups[1], false)])
    {
        let world = World::new(setup);
        let oracle = world.uncached();
        if !is_writable {
            // With nothing stored, every thread has to ask while the first compiles.
            world
                .edit(r#"wrapper 'case "$*" in *-emit-llvm*) sleep 1;; esac; exec clang-22 "$@"'"#);
        }
        let cache = if is_writable { world.cache.clone() } else { world.path("body/cache.db") };
        let (compiler, (input, options)) = (world.compiler(Cache::at(cache)), world.request());
        let start = Barrier::new(4);
        let compile = || {
            start.wait();
            compiler.compile(&input, &options).unwrap()
        };
        let outputs = thread::scope(|scope| {
            [(); 4].map(|()| scope.spawn(compile)).map(|thread| thread.join().unwrap())
        });
        assert_eq!(outputs.iter().filter(|output| output.cache == CacheStatus::Miss).count(), 1);
        assert!(outputs.iter().all(|output| output.bytes == oracle.bytes));
    }
}

#[test]
fn warnings_name_the_users_paths() {
    let world = World::new(Setup::all(Way::C)[0]);
    world.edit("echo '#warning here' >> second/v.h");
    let absolute = world.path("project/ukernels");
    for (folder, flags) in
        [("ukernels", ""), (absolute.to_str().unwrap(), ""), ("ukernels", "-fcolor-diagnostics")]
    {
        fs::write(world.path("sources"), folder).unwrap();
        world.edit(&format!("flags -Isecond {flags}"));
        let log = world.check().product.log;
        for place in ["from FOLDER/k.c:1:", "FOLDER/../second/v.h:2:2:", "FOLDER/k.c:3:2:"] {
            assert!(log.contains(&place.replace("FOLDER", folder)), "{place} in {log}");
        }
    }
}

#[test]
fn a_warning_about_a_flag_spells_it_as_it_was_given() {
    let world = World::new(Setup::all(Way::MemoryC)[0]);
    let compiler = world.compiler(Cache::at(&world.cache));
    let input = Input::ir("k.ll", "define amdgpu_kernel void @k() { ret void }");
    let compile = |flags: &[&str]| {
        let options = Options::new("gfx90a".parse().unwrap()).flags(flags.iter().copied());
        compiler.compile(&input, &options).unwrap()
    };
    compile(&["-D", "A"]);
    let output = compile(&["-DA"]);
    assert_eq!(output.cache, CacheStatus::Hit);
    assert_eq!(output.log, "warning: `-DA` does nothing for IR input\n");
}

#[test]
fn a_forced_include_that_is_a_link_includes_what_is_beside_the_link() {
    let world = World::new(Setup::all(Way::C)[0]);
    let expected = world.uncached();
    world.edit(
        r#"define first/v.h 2; echo '#include "v.h"' > first/a.h; ln -s ../first/a.h second/a.h
           prelude ''; flags -include second/a.h"#,
    );
    assert!(world.check().product.bytes == expected.bytes);
}
