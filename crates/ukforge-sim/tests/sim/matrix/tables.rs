//! Reads the layouts that AMD's matrix instruction calculator gives.
//!
//! They are in `matrix-layouts`, in the folder that `UKFORGE_TEST_DATA` names.

use std::{collections::HashMap, env, fs, path::Path};

/// An instruction on one arch, in one wave size.
pub(crate) struct Entry {
    pub(crate) arch: &'static str,
    pub(crate) lanes: usize,
    pub(crate) name: String,
    /// Of A, B, and both C and D.
    pub(crate) types: [String; 3],
    /// Of A, B, C and D.
    pub(crate) layouts: [Vec<Cell>; 4],
}

/// One place where an element is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cell {
    pub(crate) row: usize,
    pub(crate) column: usize,
    pub(crate) lane: usize,
    /// Counted through the operand's registers.
    pub(crate) first_bit: usize,
    pub(crate) bits: usize,
}

fn records(file: &str) -> Vec<HashMap<String, String>> {
    let folder = env::var_os("UKFORGE_TEST_DATA")
        .expect("set UKFORGE_TEST_DATA to the folder that holds matrix-layouts");
    let path = Path::new(&folder).join("matrix-layouts").join(file);
    let text = fs::read_to_string(&path)
        .unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
    let mut lines = text.lines().map(|line| line.split(',').map(String::from));
    let header = lines.next().unwrap();
    let records: Vec<_> = lines.map(|fields| header.clone().zip(fields).collect()).collect();
    assert!(!records.is_empty(), "{} has no rows", path.display());
    records
}

pub(crate) fn entries() -> Vec<Entry> {
    let mut layouts: HashMap<String, Vec<Cell>> = HashMap::new();
    for record in records("elements.csv") {
        let [row, column, lane, register, low, high] =
            ["row", "col", "lane", "reg", "bit_lo", "bit_hi"]
                .map(|name| record[name].parse::<usize>().unwrap());
        let cell = Cell { row, column, lane, first_bit: 32 * register + low, bits: high - low + 1 };
        layouts.entry(record["layout"].clone()).or_default().push(cell);
    }
    let entry = |record: HashMap<String, String>| Entry {
        arch: match record["arch"].as_str() {
            "cdna1" => "gfx908",
            "cdna2" => "gfx90a",
            "cdna3" => "gfx942",
            "rdna3" => "gfx1100",
            "rdna4" => "gfx1201",
            other => panic!("which arch is {other}?"),
        },
        lanes: record["wave"].parse().unwrap(),
        name: record["instruction"].clone(),
        types: ["a_type", "b_type", "cd_type"].map(|name| record[name].clone()),
        layouts: ["a_layout", "b_layout", "c_layout", "d_layout"]
            .map(|name| layouts[&record[name]].clone()),
    };
    records("instructions.csv").into_iter().map(entry).collect()
}
