//! What only a directory does.

use std::{fs, path::PathBuf};

use ukforge_cache::Prune;

use crate::{Site, assert_warns_once, entry, hits};

fn entry_files(site: &Site) -> Vec<PathBuf> {
    site.files().into_keys().filter(|path| path.parent().unwrap().ends_with("entries")).collect()
}

#[test]
fn swapped_files_are_misses_until_stored_or_pruned() {
    let site = Site::new("cache");
    let files = entry_files(site.fill(0..2));
    let contents = site.files();
    fs::write(&files[0], &contents[&files[1]]).unwrap();
    fs::write(&files[1], &contents[&files[0]]).unwrap();
    let cache = site.cache();
    let chores = cache.maintenance().unwrap();
    assert!(!hits(&cache, 0) && !hits(&cache, 1));
    assert_eq!(chores.verify().unwrap().damaged, 2);
    site.fill([0]);
    assert_eq!(chores.prune(&Prune::default()).unwrap().entries, 1);
    assert!(hits(&cache, 0) && entry_files(&site).len() == 1);
}

#[test]
fn foreign_files_outlive_every_chore() {
    let site = Site::new("cache");
    let near_miss = format!("ukforge-v1/entries/{}.9", "0".repeat(32));
    for name in
        ["usage", "ukforge-v2/entries/x", "ukforge-v1/README", "ukforge-v1/notes/mine", &near_miss]
    {
        fs::create_dir_all(site.path.join(name).parent().unwrap()).unwrap();
        fs::write(site.path.join(name), name).unwrap();
    }
    let (foreign, cache) = (site.files(), site.cache().max_entries(2));
    (0..70).for_each(|number| cache.put_note(&number.to_string(), ""));
    (0..5).for_each(|number| cache.put(entry(number)));
    assert_eq!(site.numbers(), [3, 4]);
    cache.maintenance().unwrap().prune(&Prune::default()).unwrap();
    cache.maintenance().unwrap().clear().unwrap();
    let mut left = site.files();
    left.remove(&site.path.join("ukforge-v1/usage"));
    assert_eq!(left, foreign);
}

#[test]
fn lost_totals_are_counted_again() {
    let site = Site::new("cache");
    fs::write(site.fill(0..5).path.join("ukforge-v1/usage"), [0; 24]).unwrap();
    site.cache().max_entries(5).put(entry(5));
    assert_eq!(site.numbers(), [1, 2, 3, 4, 5]);
}

#[test]
#[ignore = "slow: waits for the lock"]
fn a_lock_that_is_kept_stops_stores_but_not_hits() {
    let site = Site::new("cache");
    let lock = fs::File::open(site.fill([0]).path.join("ukforge-v1/usage")).unwrap();
    lock.lock().unwrap();
    let cache = site.cache();
    cache.put(entry(1));
    assert!(hits(&cache, 0));
    lock.unlock().unwrap();
    assert_warns_once(&cache, "locked");
    assert_eq!(site.numbers(), [0]);
}
