//! Runs the rows: compile, edit, compile, and compare with an uncached compile.

use std::{
    env,
    panic::{AssertUnwindSafe, catch_unwind},
};

use tempfile::TempDir;

use crate::{
    rows::{self, Expect, Row},
    world::{Setup, Way, World},
};

fn run(row: &Row, world: &World) {
    world.edit(row.before);
    let before = world.cached();
    assert!(before.miss.is_some(), "the first compile was a hit");
    world.edit(row.edit);
    let after = world.check();
    let again = world.cached_afresh();
    again.product.assert_is(&after.product);

    let says = |reason: &Option<String>, part: &str| {
        assert!(reason.as_ref().is_some_and(|all| all.contains(part)), "{part:?} in {reason:?}");
    };
    match row.expect {
        Expect::Hit => assert_eq!((after.miss, again.miss), (None, None)),
        Expect::Miss(reason) | Expect::MissToBeSafe(reason) => {
            says(&after.miss, reason);
            assert_eq!(again.miss, None);
        }
        Expect::NotStored(reason) => {
            says(&again.miss, "it is not stored");
            says(&again.miss, reason);
        }
    }
    if matches!(row.expect, Expect::Miss(_)) {
        assert!(before.product != after.product, "the edit makes no difference");
    }
}

/// Runs each row in the setups that `choose` gives for it and its number.
fn run_all(rows: &[Row], choose: fn(&Row, usize) -> Vec<Setup>) {
    // Each new cache would have to hash the toolchain.
    let caches = TempDir::new().unwrap();
    let mut failed = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        for setup in choose(row, index) {
            let mut world = World::new(setup);
            world.cache = caches.path().join(format!("{:?}-{}", setup.way, setup.store));
            if catch_unwind(AssertUnwindSafe(|| run(row, &world))).is_err() {
                eprintln!("that was {:?}, {setup:?}\n", row.name);
                failed.push(row.name);
            }
        }
    }
    assert!(failed.is_empty(), "{failed:#?}");
}

/// The first two have both stores and both front ends, paired differently from row to row.
/// A build has checks of its own, so it is never left out; the other ways take turns.
fn setups(row: &Row, index: usize) -> Vec<Setup> {
    let mut ways = row.ways.to_vec();
    ways.rotate_left(index % row.ways.len());
    ways.sort_by_key(|&way| way != Way::Build);
    let count = if env::var_os("STALENESS_EVERY_WAY").is_some() { ways.len().max(4) } else { 2 };
    let place = |turn: usize| (turn ^ index) % 4;
    (0..count).map(|turn| Setup::all(ways[turn % ways.len()])[place(turn)]).collect()
}

/// One setup of every fourth row.
fn sample(row: &Row, index: usize) -> Vec<Setup> {
    let is_sampled = index % 4 == 1;
    setups(row, index / 4).into_iter().rev().take(is_sampled.into()).collect()
}

macro_rules! tables {
    ($($name:ident: $rows:expr,)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn a_sample() {
                run_all($rows, sample);
            }

            #[test]
            #[ignore = "slow: each row on both stores and both front ends"]
            fn every_row() {
                run_all($rows, setups);
            }
        }
    )*};
}

tables! {
    read_files: rows::READ_FILES,
    absent_files: rows::ABSENT_FILES,
    linked_inputs: rows::LINKED_INPUTS,
    hidden_inputs: rows::HIDDEN_INPUTS,
    toolchains: rows::TOOLCHAINS,
    keys: rows::KEYS,
    needless_misses: rows::NEEDLESS_MISSES,
}
