//! Runs the rows: compile, edit, compile, and compare with an uncached compile.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tempfile::TempDir;

use crate::{
    rows::{self, Expect, Row},
    world::{Setup, World},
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

/// One way, store and front end for each row, all of which take turns.
fn in_turn(row: &Row, index: usize) -> Vec<Setup> {
    vec![Setup::all(row.ways[index % row.ways.len()])[(index + index / 4) % 4]]
}

fn every_setup(row: &Row, _: usize) -> Vec<Setup> {
    row.ways.iter().copied().flat_map(Setup::all).collect()
}

macro_rules! tables {
    ($($name:ident: $rows:expr,)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn in_one_setup_each() {
                run_all($rows, in_turn);
            }

            #[test]
            #[ignore = "slow: every way, store and front end"]
            fn in_every_setup() {
                run_all($rows, every_setup);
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
