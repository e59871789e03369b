//! Compares layouts element by element, since results hide an order of k that A and B share.

#[path = "../../../tests/sim/matrix/tables.rs"]
#[expect(dead_code, reason = "only the tests that execute instructions need the types")]
mod tables;

use tables::Cell;
use ukforge_toc::Target;

use crate::isa::{Family, Machine};

#[test]
#[ignore = "needs AMD's tables in UKFORGE_TEST_DATA"]
fn every_element_is_where_amd_says() {
    for entry in tables::entries() {
        let family = Family::of(entry.arch.parse::<Target>().unwrap().arch()).unwrap();
        let machine = Machine { family, lanes: entry.lanes };
        let shape = super::shape::parse(&entry.name, machine, [""; 2]).expect(&entry.name);
        for (operand, mut expected) in entry.layouts.into_iter().enumerate() {
            let (element, layout) = &shape[operand.min(2)];
            let is_repeated = family == Family::Gfx11 && operand < 2;
            let mut cells = Vec::new();
            for line in 0..layout.lines {
                let ((first_lane, first_bit), bits) = (layout.locate(line), element.bits());
                for at in 0..if is_repeated { entry.lanes } else { layout.width } {
                    let across = at % layout.width;
                    let (row, column) = if operand == 0 { (across, line) } else { (line, across) };
                    cells.push(Cell { row, column, lane: first_lane + at, first_bit, bits });
                }
            }
            cells.sort();
            expected.sort();
            let first_difference = cells.iter().zip(&expected).find(|(own, amd)| own != amd);
            let name = format!("operand {operand} of {} on {machine:?}", entry.name);
            assert_eq!((cells.len(), first_difference), (expected.len(), None), "{name}");
        }
    }
}
