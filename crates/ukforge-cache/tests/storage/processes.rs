//! Races, kills and limits. Each test starts itself again as the child processes that it needs.

use std::{
    env,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use ukforge_cache::{Cache, Entry, Prune};

use crate::{Site, assert_warns_once, entry, hits};

on_both_stores![
    eight_processes_race_with_pruning,
    a_kill_at_any_point_leaves_a_working_cache,
    a_limit_on_file_size_is_a_warning_and_no_signal,
];

/// In a child, the parent's cache and the number that the child was given.
fn as_child() -> Option<(Cache, u32)> {
    let number = env::var("STORAGE_TEST_NUMBER").ok()?.parse().unwrap();
    Some((Cache::at(env::var_os("STORAGE_TEST_CACHE")?), number))
}

fn spawn(site: &Site, number: u32, file_size_limit: Option<u32>) -> Child {
    Command::new("prlimit")
        .args(file_size_limit.map(|bytes| format!("--fsize={bytes}")))
        .arg(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .env("STORAGE_TEST_CACHE", &site.path)
        .env("STORAGE_TEST_NUMBER", number.to_string())
        // A killed child cannot remove its own temporary folder.
        .env("TMPDIR", site.folder.path())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

#[track_caller]
fn finish(child: Child) {
    let output = child.wait_with_output().unwrap();
    let has_passed = String::from_utf8_lossy(&output.stdout).contains("1 passed");
    assert!(has_passed, "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
}

fn eight_processes_race_with_pruning(site: &Site) {
    if let Some((cache, own)) = as_child() {
        let (cache, mut found) = (cache.max_entries(20).max_bytes(200 << 10), 0);
        for step in 0..60 {
            let number = (step * (2 * own + 1)) % 47;
            cache.put(entry(number));
            found +=
                (0..47).step_by(5).chain([number]).filter(|&number| hits(&cache, number)).count();
            match (own, step % 15) {
                (0, 7) => drop(cache.maintenance().unwrap().clear().unwrap()),
                (1, 7) => drop(cache.maintenance().unwrap().prune(&Prune::default()).unwrap()),
                _ => {}
            }
        }
        assert!(found > 0);
        return assert_eq!(cache.take_warning(), None);
    }
    let children: Vec<Child> = (0..8).map(|number| spawn(site, number, None)).collect();
    children.into_iter().for_each(finish);
    site.assert_whole();
    assert!((1..=20).contains(&site.numbers().len()) && site.size() <= 200 << 10);
}

fn a_kill_at_any_point_leaves_a_working_cache(site: &Site) {
    if let Some((cache, first)) = as_child() {
        let cache = cache.max_entries(12);
        eprintln!("storing");
        return (first..first + 100_000).for_each(|number| cache.put(entry(number % 30)));
    }
    let has_leftovers = || {
        site.files()
            .keys()
            .any(|path| path.ends_with("incoming") || path.ends_with("cache.db-journal"))
    };
    let mut caught_writing = 0;
    for round in 0..2000 {
        if round >= 60 && caught_writing >= 5 {
            return;
        }
        // Some kills are to land while the cache is being made.
        if round % 4 == 3 {
            site.delete();
        }
        let mut child = spawn(site, round, None);
        BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        thread::sleep(Duration::from_micros(u64::from(round) * 137 % 4000));
        child.kill().unwrap();
        child.wait().unwrap();
        caught_writing += u32::from(has_leftovers());

        site.assert_whole();
        let cache = site.cache().max_entries(12);
        cache.put(entry(30 + round));
        let served = (0..30).chain([30 + round]).filter(|&number| hits(&cache, number)).count();
        assert!(served >= 1 && site.numbers().len() <= 12 && !has_leftovers(), "round {round}");
        assert_eq!(cache.take_warning(), None);
    }
    panic!("only {caught_writing} kills came in the middle of a write");
}

fn a_limit_on_file_size_is_a_warning_and_no_signal(site: &Site) {
    if let Some((cache, present)) = as_child() {
        assert!((0..present).all(|number| hits(&cache, number)));
        cache.put_note("subject", "text");
        (100..130).for_each(|number| cache.put(entry(number)));
        cache.put(Entry { payload: vec![0; 300_000], ..entry(200) });
        return assert_warns_once(&cache, "not being stored");
    }
    for limit in [0, 10, 5000, 30_000, 50_000, 100_000, 250_000] {
        for present in [0, 20] {
            let site = site.another();
            finish(spawn(site.fill(0..present), present, Some(limit)));
            site.assert_whole();
            assert!((0..present).all(|number| hits(&site.cache(), number)));
        }
    }
}
