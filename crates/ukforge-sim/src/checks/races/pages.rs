//! The cells of all memory that a workgroup has used since its last barrier.
//!
//! A page starts as one cell, and is divided as finely as the accesses to it need. So the wide,
//! contiguous accesses of a GEMM cost little, and single bytes are still told apart.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::cell::Cell;

const PAGE_BITS: u32 = 8;
const PAGE_BYTES: u64 = 1 << PAGE_BITS;
/// About 100 MB. Pages of global memory that are first used beyond this are not checked.
const MAX_CELLS: usize = 1 << 21;
/// Keeping pages over a barrier saves allocating them again, as long as they are few.
const MAX_CELLS_KEPT: usize = 1 << 18;

#[derive(Default)]
pub(super) struct Pages {
    places: FxHashMap<u64, usize>,
    pages: Vec<Page>,
    /// The number and the place of the page that was used last.
    last: Option<(u64, usize)>,
    /// How many there is room for in all pages.
    cells: usize,
    /// Counts barriers. A page from an earlier period is brought up to date when it is next used.
    period: u64,
}

struct Page {
    period: u64,
    /// A cell covers `1 << grain` bytes.
    grain: u32,
    cells: Vec<Cell>,
    /// Whether a wave has used it between a barrier's signal and its wait.
    has_late_users: bool,
}

impl Pages {
    /// Goes past a barrier. What came after a signal is kept, unless `forgets_all`.
    pub(super) fn next_period(&mut self, forgets_all: bool) {
        self.period += 1 + u64::from(forgets_all);
        if self.cells > MAX_CELLS_KEPT {
            *self = Self { period: self.period, ..Self::default() };
        }
    }

    /// Calls `visit` with each cell of `range`, and the bytes that it covers.
    #[inline]
    pub(super) fn visit(
        &mut self,
        range: Range<u64>,
        is_late: bool,
        mut visit: impl FnMut(&mut Cell, Range<u64>),
    ) {
        let mut start = range.start;
        while start < range.end {
            let end = range.end.min((start | (PAGE_BYTES - 1)).saturating_add(1));
            if let Some(place) = self.place(start >> PAGE_BITS) {
                let page = &mut self.pages[place];
                let grain = (start | end).trailing_zeros();
                if page.period != self.period || grain < page.grain {
                    self.cells += page.prepare(self.period, grain);
                }
                page.has_late_users |= is_late;
                let first = ((start % PAGE_BYTES) >> page.grain) as usize;
                let (count, step) = (((end - start) >> page.grain) as usize, 1 << page.grain);
                for (cell, index) in page.cells[first..first + count].iter_mut().zip(0..) {
                    visit(cell, start + index * step..start + (index + 1) * step);
                }
            }
            start = end;
        }
    }

    /// The cell of an address that has been visited in this period.
    pub(super) fn cell(&self, address: u64) -> Option<&Cell> {
        let page = &self.pages[*self.places.get(&(address >> PAGE_BITS))?];
        page.cells.get(((address % PAGE_BYTES) >> page.grain) as usize)
    }

    #[inline]
    fn place(&mut self, number: u64) -> Option<usize> {
        if let Some((_, place)) = self.last.filter(|last| last.0 == number) {
            return Some(place);
        }
        let place = self.places.get(&number).copied().or_else(|| self.add(number))?;
        self.last = Some((number, place));
        Some(place)
    }

    fn add(&mut self, number: u64) -> Option<usize> {
        (self.cells < MAX_CELLS).then(|| {
            let cells = vec![Cell::default()];
            self.pages.push(Page {
                period: self.period,
                grain: PAGE_BITS,
                cells,
                has_late_users: false,
            });
            self.places.insert(number, self.pages.len() - 1);
            // The page itself takes about as much as two cells.
            self.cells += 3;
            self.pages.len() - 1
        })
    }
}

impl Page {
    /// Brings it to `period` and to at most `grain`. Gives the cells that it has grown by.
    fn prepare(&mut self, period: u64, grain: u32) -> usize {
        let room = self.cells.capacity();
        if self.period != period {
            if std::mem::take(&mut self.has_late_users) && self.period + 1 == period {
                self.cells.iter_mut().for_each(|cell| *cell = cell.past_barrier());
            } else {
                self.cells.clear();
                self.cells.push(Cell::default());
                self.grain = PAGE_BITS;
            }
            self.period = period;
        }
        if grain < self.grain {
            let (count, shift) = (self.cells.len(), self.grain - grain);
            self.cells.resize(count << shift, Cell::default());
            for index in (0..count).rev() {
                let cell = self.cells[index];
                self.cells[index << shift..(index + 1) << shift].fill(cell);
            }
            self.grain = grain;
        }
        self.cells.capacity() - room
    }
}
