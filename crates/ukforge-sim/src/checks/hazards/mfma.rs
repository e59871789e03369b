//! How long an MFMA holds its registers. It works in passes of four cycles, a wait state each.

use crate::isa::{
    Family::{self, Gfx90a, Gfx908, Gfx950},
    matrix::{Occupation, Pipe},
    record::Record,
};

#[derive(Clone, Copy)]
pub(super) struct Mfma {
    family: Family,
    pipe: Pipe,
    passes: u8,
}

impl Mfma {
    pub(super) fn of(record: &Record, family: Family) -> Option<Self> {
        let Occupation { pipe, passes } = record.matrix?;
        // Code for `gfx9-4-generic` was decoded as gfx942's, which takes half as long over this.
        let passes = if (pipe, passes, family) == (Pipe::Double, 8, Gfx950) { 16 } else { passes };
        Some(Self { family, pipe, passes })
    }

    /// Before another MFMA reads its result as A or B.
    pub(super) fn before_factor(self) -> u8 {
        if self.family == Gfx908 { 4 } else { self.before_read() }
    }

    /// Before a vector instruction reads its result.
    pub(super) fn before_read(self) -> u8 {
        self.passes
            + match (self.pipe, self.family, self.passes) {
                (_, Gfx908, _) | (Pipe::Single, ..) | (Pipe::Double, _, 4) => 2,
                (Pipe::Matrix, Gfx950, 4..) => 4,
                _ => 3,
            }
    }

    /// Before a memory or LDS access reads its result.
    pub(super) fn before_access(self) -> u8 {
        match (self.pipe, self.passes) {
            (Pipe::Double, 4) => 9,
            (Pipe::Double, _) => 18,
            _ => self.before_read(),
        }
    }

    /// Before its result is overwritten.
    pub(super) fn before_write(self) -> u8 {
        match (self.pipe, self.family) {
            (_, Gfx908) => self.passes - 1,
            (Pipe::Double, _) => self.before_read().min(11),
            _ => self.before_read(),
        }
    }

    /// Before its C is overwritten.
    pub(super) fn before_reuse(self) -> u8 {
        match (self.pipe, self.family) {
            (_, Gfx908) => self.passes.saturating_sub(3),
            (Pipe::Matrix, _) => self.passes - 1,
            _ => 0,
        }
    }

    /// Before `later` reads its result as C. What is forwarded mostly needs no wait.
    pub(super) fn before_chained(self, later: Self, is_whole: bool, forwards: bool) -> u8 {
        use Pipe::{Double, Matrix, Single};

        let passes = self.passes;
        if is_whole && forwards {
            return match (self.pipe, later.pipe) {
                (Double, Double) if (passes, later.passes) == (4, 4) => 4,
                _ if passes == 2 && self.family > Gfx90a => 2,
                _ => 0,
            };
        }
        match (self.family, self.pipe, later.pipe) {
            (Gfx908, ..) => 2,
            (_, Single, Matrix) if is_whole => self.before_chained(later, true, true),
            (_, Single | Double, Matrix) => 0,
            (_, Double, _) => passes + u8::from(passes > 4),
            (_, Single, _) | (Gfx90a, Matrix, Matrix) => passes,
            (Gfx950, Matrix, Matrix) => passes + 2,
            (Gfx950, Matrix, _) if passes > 2 => passes + 2,
            (_, Matrix, _) => passes + 1,
        }
    }
}
