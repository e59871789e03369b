//! Which lane and which bits hold an element of a matrix.
//!
//! All operands are alike if A is taken transposed. A matrix is then `lines` of `width` elements:
//! a line for each k in A and B, and for each m in C and D. A line lies across a group of `width`
//! neighbouring lanes, in the same slot of each. Lines are dealt to the groups in runs.

use crate::isa::{Family, Machine};

#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub(super) width: usize,
    /// In each block.
    pub(super) lines: usize,
    /// An instruction with several blocks does as many independent products.
    pub(super) blocks: usize,
    /// Whether the blocks lie side by side within a group. If not, one's lines follow another's.
    is_side_by_side: bool,
    /// The groups that are dealt to. Any others hold copies on gfx11, and nothing on gfx12.
    groups: usize,
    run: usize,
    /// Whether the groups take their turns in the order 0, 2, 1, 3.
    is_crossed: bool,
    slot_bits: usize,
}

impl Layout {
    /// A or B, with elements of `bits`.
    pub(super) fn factor(
        machine: Machine,
        width: usize,
        lines: usize,
        bits: usize,
        blocks: usize,
    ) -> Self {
        let is_side_by_side = machine.family.is_gfx9();
        let across = if is_side_by_side { width * blocks } else { width };
        let groups = match machine.family {
            Family::Gfx11 => 1,
            // No group gets less than a register.
            _ => (machine.lanes / across).min(lines * bits / 32).max(1),
        };
        let max_run = match (machine.family, bits) {
            (Family::Gfx12, 16) => 4,
            (Family::Gfx1250, 16) => 8,
            (_, 8) => 16,
            _ => 32,
        };
        let run = max_run.min(lines / groups).max(1);
        let is_crossed = machine.family == Family::Gfx12 && groups == 4 && bits < 16;
        Self { width, lines, blocks, is_side_by_side, groups, run, is_crossed, slot_bits: bits }
    }

    /// B, where this is an A that holds only two of every four k.
    pub(super) fn dense_partner(self, machine: Machine) -> Self {
        if self.groups * self.width < machine.lanes {
            return Self::factor(machine, self.width, 2 * self.lines, self.slot_bits, 1);
        }
        let max_run = if machine.family.is_gfx9() { 128 / self.slot_bits } else { usize::MAX };
        Self { lines: 2 * self.lines, run: max_run.min(2 * self.run), ..self }
    }

    /// The two bits for each element of this A that say which k it has.
    pub(super) fn indices(self) -> Self {
        Self { slot_bits: 2, ..self }
    }

    /// C or D, with elements of `bits`.
    pub(super) fn accumulator(machine: Machine, width: usize, bits: usize, blocks: usize) -> Self {
        let is_side_by_side = bits == 64;
        let groups = machine.lanes / if is_side_by_side { width * blocks } else { width };
        let (run, slot_bits) = match (machine.family, bits) {
            (Family::Gfx11, _) => (1, 32),
            (Family::Gfx12 | Family::Gfx1250, _) => (width / groups, bits),
            (_, 64) => (1, bits),
            _ => (4, bits),
        };
        let is_crossed = machine.family == Family::Gfx12 && groups == 4;
        Self { width, lines: width, blocks, is_side_by_side, groups, run, is_crossed, slot_bits }
    }

    /// What it takes in each lane.
    pub(super) fn bits(self) -> usize {
        self.lines * if self.is_side_by_side { 1 } else { self.blocks } / self.groups
            * self.slot_bits
    }

    pub(super) fn words(self) -> usize {
        self.bits() / 32
    }

    /// The first lane of a line, and its first bit, counted through the registers.
    pub(super) fn locate(self, block: usize, line: usize) -> (usize, usize) {
        let (line, across, within) = match self.is_side_by_side {
            true => (line, self.width * self.blocks, self.width * block),
            false => (block * self.lines + line, self.width, 0),
        };
        let (round, turn) = (line / self.run / self.groups, line / self.run % self.groups);
        let group = if self.is_crossed { turn % 2 * 2 + turn / 2 } else { turn };
        (group * across + within, (round * self.run + line % self.run) * self.slot_bits)
    }
}
