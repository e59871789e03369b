//! Budgets, the shared memory, signals and remedies.

use std::{thread, time::Duration};

use super::{builds::overlap, *};

fn tiles(depth: u32, flags: &str) -> String {
    format!("{CLANG} {HIP} --offload-arch=gfx90a -DDEPTH={depth} -O1 {flags} -c tiles.hip -o k.o")
}

#[test]
fn separate_wrappers_share_one_memory_limit() {
    let two = |limit| {
        format!(
            "for arch in gfx90a gfx942; do
               $WRAP --max-total-memory {limit} ./driver {HIP} -Iinclude --offload-arch=$arch -c k.hip -o $arch.o &
             done
             wait; test -e gfx90a.o -a -e gfx942.o"
        )
    };
    assert!(overlap(&two("8G")) && !overlap(&two("300M")));
}

#[test]
fn a_job_over_its_budget_says_where_it_was_and_why() {
    let folder = folder();
    let run = folder.ukforge(&format!("wrap --timeout 4 {}", tiles(14, ""))).exits(1);
    run.complains("tiles.hip for gfx90a: over the time budget")
        .complains(", in the pass `")
        .complains("an estimated 16384 short loops");
    assert!(!folder.file("k.o").exists());
    assert_eq!(litter(&folder), "");
    folder.ukforge("wrap --report").exits(0).prints("over budget: rolled loops");
}

#[test]
fn a_remedy_is_asked_for_reported_and_the_same_as_its_flags() {
    let folder = folder();
    let plain = tiles(8, "-fuse-cuid=none -funroll-loops -Xarch_host -fno-unroll-loops");
    folder.shell(&plain);
    let expected = folder.read("k.o");
    for how in ["gfx90a: miss", "gfx90a: hit"] {
        let run =
            folder.ukforge(&format!("wrap -v --remedy {}", tiles(8, "-fuse-cuid=none"))).exits(0);
        run.complains(how)
            .complains("with `-funroll-loops`, which gives 0 spills and 0 bytes of scratch");
        assert!(folder.read("k.o") == expected);
    }
    folder.ukforge(&format!("wrap {}", tiles(8, "-fuse-cuid=none"))).exits(0);
    assert!(folder.read("k.o") != expected);
}

#[test]
fn a_killed_wrapper_leaves_nothing_held() {
    let folder = folder();
    folder.write_program("step", "#!/bin/bash\n[[ $* != *-disable-llvm-passes* ]] || { echo $$ >>steps; exec sleep 600; }\nexec clang-22 \"$@\"");
    folder.shell(&format!(
        "mkfifo tokens; exec 3<>tokens; printf + >&3; touch steps
         MAKEFLAGS='-j2 --jobserver-auth=3,3' '{UKFORGE}' wrap -j2 ./driver {HIP} -Iinclude \
           --offload-arch=gfx90a,gfx942 -c k.hip &
         for _ in {{1..600}}; do [[ $(wc -l <steps) == 2 ]] || sleep 0.05; done
         if read -r -t 0 -u 3; then exit 1; fi
         kill -KILL $!
         read -r -N 1 -t 30 -u 3"
    ));
    for _ in (0..300).take_while(|_| !litter(&folder).is_empty()) {
        thread::sleep(Duration::from_millis(50));
    }
    assert_eq!(litter(&folder), "");
    let steps = String::from_utf8(folder.read("steps")).unwrap();
    assert!(steps.lines().all(|id| !fs::exists(format!("/proc/{id}")).unwrap()));
}
