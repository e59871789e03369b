//! What only a database does. The `sqlite3` shell is the witness and the intruder.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use ukforge_cache::{Cache, Entry, Prune};

use crate::{Site, assert_warns_once, entry, hits, sqlite3};

fn filled(count: u32) -> Site {
    let site = Site::new("cache.db");
    site.fill(0..count);
    site
}

#[test]
fn the_shell_reads_the_columns_of_a_copy() {
    let copy = Site::new("elsewhere.sqlite");
    fs::copy(&filled(3).path, &copy.path).unwrap();
    let query = "SELECT version, device, name, options, size = length(entry), abs(unixepoch() - last_used) < 3600 FROM entries_v1 WHERE name = 'k1'";
    assert_eq!(sqlite3(&copy.path, query), "19.1.7|gfx942|k1|-O3 -DQUOTE=');--|1|1");
    assert_eq!(
        sqlite3(&copy.path, "SELECT toolchain, version, path, entries FROM toolchains_v1"),
        "aaaaaaaa22|22.1.0|/opt/llvm-22.1.0|2\nbbbbbbbb19|19.1.7|/opt/llvm-19.1.7|1"
    );
    sqlite3(&copy.path, "DELETE FROM entries_v1 WHERE name = 'k1'");
    assert_eq!(sqlite3(&copy.path, "SELECT version FROM toolchains_v1"), "22.1.0");
    assert!(hits(&copy.cache(), 0) && !hits(&copy.cache(), 1));
    assert_eq!(copy.files().len(), 1);
}

#[test]
fn a_batch_and_its_hits_take_few_transactions() {
    let site = filled(1);
    // SQLite counts commits in the file's header.
    let commits = || u32::from_be_bytes(fs::read(&site.path).unwrap()[24..28].try_into().unwrap());
    let (before, cache) = (commits(), site.cache());
    let batch = cache.batch();
    (1..200).for_each(|number| cache.put(entry(number)));
    drop(batch);
    assert_eq!(commits() - before, 2);
    assert!((0..200).all(|number| hits(&cache, number)));
    drop(cache);
    assert!((3..10).contains(&(commits() - before)));
}

#[test]
fn damaged_and_swapped_rows_are_misses_until_stored_or_pruned() {
    let site = filled(5);
    sqlite3(&site.path, "
        UPDATE entries_v1 SET entry = (SELECT entry FROM entries_v1 WHERE name = 'k4') WHERE name = 'k0';
        UPDATE entries_v1 SET entry = substr(entry, 1, 99) WHERE name = 'k1';
        UPDATE entries_v1 SET entry = x'' WHERE name = 'k2';
        UPDATE entries_v1 SET entry = 7, last_used = 'never' WHERE name = 'k3'");
    let cache = site.cache();
    assert_eq!((0..5).filter(|&number| hits(&cache, number)).collect::<Vec<_>>(), [4]);
    assert_eq!(cache.maintenance().unwrap().verify().unwrap().damaged, 4);
    site.fill([0]);
    assert_eq!(cache.maintenance().unwrap().prune(&Prune::default()).unwrap().entries, 3);
    assert_eq!(sqlite3(&site.path, "SELECT name FROM entries_v1 ORDER BY name"), "k0\nk4");
}

#[test]
fn an_altered_schema_is_left_until_it_is_cleared() {
    for change in
        ["ALTER TABLE entries_v1 ADD extra", "DROP TABLE notes_v1", "DROP TRIGGER count_added_v1"]
    {
        let site = filled(1);
        sqlite3(&site.path, change);
        let (before, cache) = (site.files(), site.cache());
        assert!(!hits(&cache, 0));
        assert_warns_once(&cache, "ukforge cache clear");
        assert!(cache.maintenance().unwrap().verify().unwrap().fault.is_some());
        assert!(site.files() == before);
        cache.maintenance().unwrap().clear().unwrap();
        filled(2).cache().maintenance().unwrap().copy_to(&cache.maintenance().unwrap()).unwrap();
        assert!(hits(&cache, 1));
        assert_eq!(sqlite3(&site.path, "PRAGMA auto_vacuum"), "1");
    }
}

#[test]
fn tables_of_another_version_are_kept() {
    let site = Site::new("cache.db");
    let id = i32::from_be_bytes(*b"ukfg");
    sqlite3(
        &site.path,
        &format!("PRAGMA application_id = {id}; CREATE TABLE entries_v2 AS SELECT 42"),
    );
    assert_eq!(site.fill([0]).cache().maintenance().unwrap().clear().unwrap().entries, 1);
    assert_eq!(sqlite3(&site.path, "SELECT * FROM entries_v2"), "42");
}

#[test]
fn a_foreign_file_is_never_changed() {
    let texts = ["\n", "notes", &"long notes ".repeat(999)].map(|text| (true, text.to_owned()));
    let databases = [
        "CREATE TABLE customers AS SELECT 1",
        "CREATE TABLE entries_v1 AS SELECT 1",
        "PRAGMA application_id = 5",
        "PRAGMA user_version = 5",
        "PRAGMA journal_mode = WAL; CREATE TABLE customers AS SELECT 1",
    ];
    for (is_text, text) in texts.into_iter().chain(databases.map(|sql| (false, sql.to_owned()))) {
        let site = Site::new("theirs.db");
        if is_text {
            fs::write(&site.path, &text).unwrap()
        } else {
            drop(sqlite3(&site.path, &text))
        }
        let (before, cache) = (site.files(), site.cache().also_read(&site.path));
        cache.put(entry(0));
        assert!(!hits(&cache, 0));
        assert_warns_once(&cache, "not ukforge's");
        let chores = cache.maintenance().unwrap();
        assert!(chores.clear().is_err() && chores.prune(&Prune::default()).is_err());
        assert!(filled(1).cache().maintenance().unwrap().copy_to(&chores).is_err());
        assert!(site.files() == before, "{text}");
    }
}

#[test]
fn a_blank_database_is_adopted_and_shrinks() {
    let site = Site::new("cache.db");
    sqlite3(&site.path, "VACUUM");
    site.fill(0..20).cache().maintenance().unwrap().clear().unwrap();
    assert!(site.size() <= 32 << 10);
}

#[test]
fn a_write_ahead_log_is_refused_in_a_layer_and_else_undone() {
    let site = filled(1);
    sqlite3(&site.path, "PRAGMA journal_mode = WAL");
    let layered = Cache::off().also_read(&site.path);
    assert!(!hits(&layered, 0) && site.files().len() == 1);
    assert_warns_once(&layered, "journal_mode");
    assert!(hits(&site.cache(), 0) && hits(&layered, 0));
    assert_eq!(sqlite3(&site.path, "PRAGMA journal_mode"), "delete");
}

#[test]
fn a_damaged_layer_is_not_repaired() {
    let (team, own) = (filled(9), filled(0));
    fs::File::options().write(true).open(&team.path).unwrap().set_len(9000).unwrap();
    let cache = own.cache().also_read(&team.path);
    assert!(!hits(&cache, 0));
    assert_warns_once(&cache, "damaged");
    assert_eq!((team.size(), own.numbers()), (9000, vec![999]));
}

#[test]
fn a_wrong_count_does_not_last() {
    let site = filled(1);
    sqlite3(&site.path, "UPDATE toolchains_v1 SET entries = 1 << 40");
    assert_eq!(site.fill(1..4).numbers(), [2, 3]);
}

#[test]
fn a_running_process_survives_the_file_being_emptied() {
    let site = filled(1);
    let cache = site.cache();
    assert!(hits(&cache, 0));
    fs::write(&site.path, "").unwrap();
    assert!(!hits(&cache, 0));
    cache.put(entry(1));
    assert_eq!((site.numbers(), cache.take_warning()), (vec![1], None));
}

#[test]
#[ignore = "slow: waits for the lock"]
fn a_lock_that_is_kept_stops_stores_and_hits_return_after_it() {
    let site = filled(1);
    let mut shell = Command::new("sqlite3");
    let mut shell =
        shell.arg(&site.path).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(shell.stdin.as_mut().unwrap(), "BEGIN EXCLUSIVE; SELECT 1;").unwrap();
    BufReader::new(shell.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let cache = site.cache();
    assert!((0..20).all(|_| !hits(&cache, 0) && !hits(&site.cache(), 0)));
    assert!(shell.wait().unwrap().success());
    assert_warns_once(&cache, "locked");
    assert!(hits(&cache, 0));
    assert_eq!(site.numbers(), [0]);
}

/// If opening the file in one thread dropped another's lock, the shell would get in mid-commit.
#[test]
fn opening_in_one_thread_keeps_the_locks_of_another() {
    let (site, is_done) = (filled(1), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                hits(&Cache::off().also_read(&site.path), 0);
            }
        });
        scope.spawn(|| {
            let cache = site.cache().max_entries(20);
            for number in (1..).take_while(|_| !is_done.load(Relaxed)) {
                cache.put(Entry { payload: vec![1; 100_000], ..entry(number) });
                thread::sleep(std::time::Duration::from_millis(1));
            }
        });
        let writes = "BEGIN IMMEDIATE; UPDATE entries_v1 SET size = size + 1; COMMIT;".repeat(200);
        let sql = format!("PRAGMA busy_timeout = 60000; PRAGMA synchronous = OFF; {writes}");
        let shell = scope
            .spawn({
                let path = &site.path;
                move || sqlite3(path, &sql)
            })
            .join();
        is_done.store(true, Relaxed);
        shell.unwrap();
    });
    site.assert_whole();
    assert_eq!(site.cache().take_warning(), None);
}
