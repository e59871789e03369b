//! Compares layouts element by element, since results hide an order of k that A and B share.

use std::{collections::HashMap, env, fs, path::Path};

use ukforge_toc::{Target, WaveSize};

use super::Shape;

use crate::isa::{Family, Machine};

/// The rows of a table from AMD's matrix instruction calculator, each by its columns' names.
fn records(file: &str) -> Vec<HashMap<String, String>> {
    let folder = env::var_os("UKFORGE_TEST_DATA")
        .expect("set UKFORGE_TEST_DATA to the folder that holds matrix-layouts");
    let text =
        fs::read_to_string(Path::new(&folder).join("matrix-layouts").join(file)).expect(file);
    let mut lines = text.lines().map(|line| line.split(',').map(String::from));
    let header = lines.next().unwrap();
    let records: Vec<_> = lines.map(|fields| header.clone().zip(fields).collect()).collect();
    assert!(!records.is_empty(), "{file} has no rows");
    records
}

#[test]
#[ignore = "needs AMD's tables in UKFORGE_TEST_DATA"]
fn every_element_is_where_amd_says() {
    // A cell is a row, a column, a lane, the first bit through the registers, and the bits.
    let mut layouts: HashMap<String, Vec<[usize; 5]>> = HashMap::new();
    for record in records("elements.csv") {
        let [row, column, lane, register, low, high] =
            ["row", "col", "lane", "reg", "bit_lo", "bit_hi"]
                .map(|name| record[name].parse().unwrap());
        let cell = [row, column, lane, 32 * register + low, high - low + 1];
        layouts.entry(record["layout"].clone()).or_default().push(cell);
    }
    let archs = HashMap::from([
        ("cdna1", "gfx908"),
        ("cdna2", "gfx90a"),
        ("cdna3", "gfx942"),
        ("rdna3", "gfx1100"),
        ("rdna4", "gfx1201"),
    ]);
    for record in records("instructions.csv") {
        let (name, lanes) = (&record["instruction"], record["wave"].parse().unwrap());
        let target: Target = archs[&*record["arch"]].parse().unwrap();
        let target = target.with_wave_size(WaveSize::from_lanes(lanes as u32).unwrap()).unwrap();
        let machine = Machine::new(target).unwrap();
        let (family, shape) = (machine.family, Shape::parse(name, machine, [""; 2]).expect(name));
        for (operand, key) in ["a_layout", "b_layout", "c_layout", "d_layout"].iter().enumerate() {
            let (element, layout) = [shape.a, shape.b, shape.c, shape.d][operand];
            let is_repeated = family == Family::Gfx11 && operand < 2;
            let (mut cells, mut expected) = (Vec::new(), layouts[&record[*key]].clone());
            for line in 0..layout.lines {
                let ((first_lane, first_bit), bits) = (layout.locate(0, line), element.bits());
                for at in 0..if is_repeated { lanes } else { layout.width } {
                    let across = at % layout.width;
                    let (row, column) = if operand == 0 { (across, line) } else { (line, across) };
                    cells.push([row, column, first_lane + at, first_bit, bits]);
                }
            }
            cells.sort();
            expected.sort();
            let first_difference = cells.iter().zip(&expected).find(|(own, amd)| own != amd);
            let name = format!("operand {operand} of {name} on {machine:?}");
            assert_eq!((cells.len(), first_difference), (expected.len(), None), "{name}");
        }
    }
}
