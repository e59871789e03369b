//! Moves a matrix between registers and an array of its lines.
//!
//! All here is inlined into a function that is compiled for the host's widest vectors.

use super::{element::Element, layout::Layout};
use crate::{
    isa::{
        Family,
        minifloat::{Minifloat, e8m0},
    },
    state::{LANES, Register, Row, State, join},
};

pub(super) struct Matrix {
    pub(super) element: Element,
    pub(super) first: Register,
    /// Those of one block after another's.
    pub(super) lines: Vec<Line>,
}

/// Where a line starts, worked out once.
#[derive(Clone, Copy)]
pub(super) struct Line {
    /// Counted through all lanes of the matrix's first register, then of its second, and so on.
    word: u16,
    shift: u8,
}

impl Line {
    /// `bit` is counted through the registers.
    pub(super) fn at(lane: usize, bit: usize) -> Self {
        Self { word: (bit / 32 * LANES + lane) as u16, shift: (bit % 32) as u8 }
    }

    /// Its words in the register that is `later` than its first.
    #[inline(always)]
    fn words<const WIDTH: usize>(self, rows: &[Row], later: usize) -> [u32; WIDTH] {
        // As a copy, they cannot overlap what is written, and so loops over them vectorise.
        let mut words = [0; WIDTH];
        words.copy_from_slice(
            &rows.as_flattened()[usize::from(self.word) + later * LANES..][..WIDTH],
        );
        words
    }
}

impl Matrix {
    /// Every element is `offset` bits into its slot. Block `b` is found at block `source(b)`.
    pub(super) fn new(
        (element, layout): (Element, Layout),
        first: Register,
        offset: usize,
        (blocks, source): (usize, impl Fn(usize) -> usize),
    ) -> Self {
        let places = (0..blocks).flat_map(|block| (0..layout.lines).map(move |line| (block, line)));
        let places = places.map(|(block, line)| layout.locate(source(block) % layout.blocks, line));
        Self {
            element,
            first,
            lines: places.map(|(lane, bit)| Line::at(lane, bit + offset)).collect(),
        }
    }

    /// The registers from its first on.
    #[inline(always)]
    pub(super) fn rows<'a>(&self, state: &'a State) -> &'a [Row] {
        &state.vectors[self.first.row()..]
    }

    /// Gives `convert` each element of at most 32 bits, with anything above it.
    #[inline(always)]
    fn each<T, const WIDTH: usize>(
        &self,
        rows: &[Row],
        lines: &mut [[T; WIDTH]],
        convert: impl Fn(u32) -> T,
    ) {
        let bits = self.element.bits();
        if 32 % bits == 0 {
            for (line, values) in self.lines.iter().zip(lines) {
                let (words, shift) = (line.words::<WIDTH>(rows, 0), u32::from(line.shift) % 32);
                for column in 0..WIDTH {
                    values[column] = convert(words[column] >> shift);
                }
            }
            return;
        }
        // An element of 6 bits may run on into the next register.
        for (line, values) in self.lines.iter().zip(lines) {
            let runs_on = usize::from(usize::from(line.shift) + bits > 32);
            let (low, high) = (line.words::<WIDTH>(rows, 0), line.words::<WIDTH>(rows, runs_on));
            for column in 0..WIDTH {
                values[column] =
                    convert((join(low[column], high[column]) >> (line.shift % 32)) as u32);
            }
        }
    }

    #[inline(always)]
    pub(super) fn read_integers<T, const WIDTH: usize>(
        &self,
        rows: &[Row],
        lines: &mut [[T; WIDTH]],
        convert: impl Fn(i32) -> T,
    ) {
        let unused = (32 - self.element.bits() as u32) % 32;
        match self.element {
            Element::Integer { is_signed: true, .. } => {
                self.each(
                    rows,
                    lines,
                    #[inline(always)]
                    |code| convert((code as i32) << unused >> unused),
                );
            }
            _ => self.each(
                rows,
                lines,
                #[inline(always)]
                |code| convert((code << unused >> unused) as i32),
            ),
        }
    }

    #[inline(always)]
    pub(super) fn read<const WIDTH: usize>(&self, rows: &[Row], lines: &mut [[f64; WIDTH]]) {
        let format = match self.element {
            Element::Small(format) => Some(format),
            Element::F16 => Minifloat::named("f16", Family::Gfx950),
            _ => None,
        };
        if let Some(decode) = format.map(Minifloat::decoder) {
            return self.each(
                rows,
                lines,
                #[inline(always)]
                |code| decode(code).into(),
            );
        }
        let (shift, kept) = match self.element {
            Element::Integer { .. } => return self.read_integers(rows, lines, f64::from),
            Element::E8m0 => return self.each(rows, lines, e8m0),
            Element::F64 => {
                for (line, values) in self.lines.iter().zip(lines) {
                    let [low, high] = [0, 1].map(|later| line.words::<WIDTH>(rows, later));
                    *values = std::array::from_fn(|column| {
                        f64::from_bits(join(low[column], high[column]))
                    });
                }
                return;
            }
            Element::Bf16 => (16, u32::MAX),
            Element::Xf32 => (0, u32::MAX << 13),
            _ => (0, u32::MAX),
        };
        self.each(
            rows,
            lines,
            #[inline(always)]
            |code| f32::from_bits(code << shift & kept).into(),
        );
    }

    /// Replaces each word of a result, in the register that is `later` than its first.
    #[inline(always)]
    pub(super) fn update<T: Copy, const WIDTH: usize>(
        &self,
        state: &mut State,
        later: usize,
        lines: &[[T; WIDTH]],
        word: impl Fn(T, u32, u32) -> u32,
    ) {
        let all = state.vectors[self.first.row() + later..].as_flattened_mut();
        for (line, &values) in self.lines.iter().zip(lines) {
            let Some(words) = all[usize::from(line.word)..].first_chunk_mut::<WIDTH>() else {
                continue;
            };
            for column in 0..WIDTH {
                words[column] = word(values[column], words[column], line.shift.into());
            }
        }
    }

    #[inline(always)]
    pub(super) fn write<const WIDTH: usize>(&self, state: &mut State, lines: &[[f64; WIDTH]]) {
        match self.element {
            Element::F32 => self.update(state, 0, lines, |value, _, _| (value as f32).to_bits()),
            Element::F64 => {
                self.update(state, 0, lines, |value, _, _| value.to_bits() as u32);
                self.update(state, 1, lines, |value, _, _| (value.to_bits() >> 32) as u32);
            }
            Element::Integer { .. } => {
                self.update(state, 0, lines, |value, _, _| value as i64 as u32)
            }
            half => self.update(state, 0, lines, |value, old, shift| {
                old & !(0xffff << shift) | half.narrow(value) << shift
            }),
        }
    }
}
