//! Who has used some bytes since the last barrier, and which of those uses clash.

use std::num::NonZero;

use crate::isa::access::Use;

#[derive(Clone, Copy, Default)]
pub(super) struct Cell {
    readers: Users,
    writers: Users,
    atomics: Users,
    /// A bit for each wave that has stored the present value, or tried a compare-and-swap.
    stored: u32,
    swapped: u32,
    is_changed: bool,
}

/// Two different waves are enough to find one that is not the present wave.
#[derive(Clone, Copy, Default)]
struct Users([Option<User>; 2]);

/// A wave, one of its instructions, and whether it had signalled the next barrier, in one word.
#[derive(Clone, Copy)]
pub(super) struct User(NonZero<u32>);

impl User {
    const LATE: u32 = 1 << 6;

    /// A workgroup has at most 32 waves, and a code object at most 2^22 instructions.
    pub(super) fn new(wave: usize, instruction: usize, is_late: bool) -> Self {
        let bits = (instruction as u32) << 7 | u32::from(is_late) * Self::LATE | (wave as u32) << 1;
        Self(NonZero::<u32>::MIN | bits)
    }

    pub(super) fn wave(self) -> usize {
        self.0.get() as usize >> 1 & 31
    }

    pub(super) fn instruction(self) -> usize {
        self.0.get() as usize >> 7
    }

    pub(super) fn bit(self) -> u32 {
        1 << self.wave()
    }
}

impl Cell {
    /// Notes a use, and gives one by another wave that clashes with it. `changes` says whether a
    /// write leaves another value than it found.
    #[inline]
    pub(super) fn add(&mut self, user: User, how: Use, changes: bool) -> Option<(User, Use)> {
        let plain = |cell: &Self| {
            cell.writers.other(user, Use::Write).or(cell.readers.other(user, Use::Read))
        };
        match how {
            Use::Read => {
                self.readers.add(user);
                let depends_on_order = self.is_changed && self.stored & user.bit() == 0;
                let writer = self.writers.other(user, Use::Write).filter(|_| depends_on_order);
                writer.or(self.atomics.other(user, Use::Atomic))
            }
            Use::Write => {
                self.writers.add(user);
                self.stored |= user.bit();
                self.is_changed |= changes;
                plain(self).filter(|_| changes).or(self.atomics.other(user, Use::Atomic))
            }
            Use::Atomic | Use::CompareAndSwap => {
                self.atomics.add(user);
                self.swapped |= if how == Use::CompareAndSwap { user.bit() } else { 0 };
                plain(self)
            }
        }
    }

    pub(super) fn has_swap_by(&self, user: User) -> bool {
        self.swapped & user.bit() != 0
    }

    /// What is left after a barrier: the uses that came after their wave's signal.
    pub(super) fn past_barrier(&self) -> Self {
        let [readers, writers, atomics] =
            [self.readers, self.writers, self.atomics].map(Users::late);
        let stored = writers.0.iter().flatten().fold(0, |all, user| all | user.bit());
        Self {
            readers,
            writers,
            atomics,
            stored,
            swapped: 0,
            is_changed: self.is_changed && stored != 0,
        }
    }
}

impl Users {
    #[inline]
    fn add(&mut self, user: User) {
        let is_first = self.0[0].is_none_or(|first| first.wave() == user.wave());
        self.0[usize::from(!is_first)] = Some(user);
    }

    #[inline]
    fn other(&self, user: User, how: Use) -> Option<(User, Use)> {
        let first = self.0[0]?;
        Some((if first.wave() == user.wave() { self.0[1]? } else { first }, how))
    }

    fn late(self) -> Self {
        let mut kept = Self::default();
        let late = self.0.into_iter().flatten().filter(|user| user.0.get() & User::LATE != 0);
        late.for_each(|user| kept.add(User::new(user.wave(), user.instruction(), false)));
        kept
    }
}
