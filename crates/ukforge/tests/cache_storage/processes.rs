//! Whole compiles that race or are killed. `ukforge-cache` aims at the store alone, far more often.

use std::{fs, process::Stdio, thread, time::Instant};

use crate::user::{HIT, MISS, User};

everywhere![
    #[ignore = "slow: 32 compiles"]
    eight_processes_race_with_pruning,
    #[ignore = "slow: 8 compiles are killed"]
    a_killed_compile_leaves_the_cache_whole,
];

fn eight_processes_race_with_pruning(user: User) {
    let user = user.env("UKFORGE_CACHE_MAX_ENTRIES", "3");
    let expected = ["0", "1", "2", "3"].map(|value| (value, user.uncached(value)));
    thread::scope(|scope| {
        for own in 0..8 {
            let (user, expected) = (&user, &expected);
            scope.spawn(move || {
                for (value, bytes) in expected.iter().cycle().skip(own).take(4) {
                    let compiled = user.compile(value);
                    assert!(compiled.bytes == *bytes);
                    assert_eq!(compiled.warnings, [""; 0]);
                    if own == 0 {
                        user.chore("prune --max-size 9K", 0);
                    }
                }
            });
        }
    });
    assert!(user.chore("verify", 0)["whole"].as_u64().unwrap() <= 3);
}

fn a_killed_compile_leaves_the_cache_whole(user: User) {
    const KILLS: u32 = 8;
    // A killed compile can leave its worker's scratch folder behind.
    fs::create_dir(user.path("tmp")).unwrap();
    let user = user.env("TMPDIR", &user.absolute("tmp"));
    let expected = user.compile("1").quietly(MISS);
    let start = Instant::now();
    user.compile("1 -DUNUSED").quietly(MISS);
    let (whole, mut killed) = (start.elapsed(), 0);
    for round in 1..=KILLS {
        let value = format!("1 -DUNUSED={round}");
        let mut compile =
            user.command(&format!("compile --arch gfx942 kernel.c -o - -- -DVALUE={value}"));
        let mut child = compile.stdout(Stdio::null()).spawn().unwrap();
        thread::sleep(whole * round / KILLS);
        child.kill().unwrap();
        killed += u32::from(child.wait().unwrap().code().is_none());
        let again = user.compile(&value);
        assert!(again.bytes == expected && again.warnings.is_empty(), "{:?}", again.warnings);
        user.compile(&value).quietly(HIT);
    }
    assert!(killed > 0);
    assert_eq!(user.chore("verify", 0)["whole"], KILLS + 2);
    assert_eq!(user.shell("find missing -name incoming -o -name '*-journal'"), "");
}
