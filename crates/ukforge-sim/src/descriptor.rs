//! The kernel descriptor, and the registers with which it makes a wave start.

use crate::{
    isa::{Family, Machine},
    memory::{SCRATCH_APERTURE, SCRATCH_RESOURCE},
    state::{Mode, Register, State},
};

/// The 64 bytes at `<kernel>.kd`.
pub(crate) struct Descriptor {
    pub(crate) address: u64,
    words: [u32; 16],
}

/// What the registers of a wave are set from.
pub(crate) struct Start<'a> {
    pub(crate) packet: u64,
    pub(crate) arguments: u64,
    pub(crate) argument_bytes: &'a [u8],
    pub(crate) threads: [u32; 3],
    pub(crate) group: [u32; 3],
    pub(crate) wave: u32,
}

/// Hardware that preloads arguments skips the code that would load them.
const PRELOAD_PROLOGUE_BYTES: u64 = 256;

impl Descriptor {
    pub(crate) fn new(address: u64, bytes: [u8; 64]) -> Self {
        Self { address, words: bytemuck::cast::<_, [u32; 16]>(bytes).map(u32::from_le) }
    }

    fn field(&self, word: usize, shift: u32, width: u32) -> u32 {
        self.words[word] >> shift & u32::MAX >> (32 - width)
    }

    pub(crate) fn lds_bytes(&self) -> u32 {
        self.words[0]
    }

    pub(crate) fn scratch_bytes(&self) -> u32 {
        self.words[1]
    }

    pub(crate) fn entry(&self) -> u64 {
        let skipped = if self.preloaded_words() == 0 { 0 } else { PRELOAD_PROLOGUE_BYTES };
        self.address.wrapping_add_signed((self.words[4] as i32).into()).wrapping_add(skipped)
    }

    pub(crate) fn mode(&self) -> Mode {
        Mode(self.field(12, 12, 8))
    }

    pub(crate) fn lanes(&self) -> usize {
        if self.field(14, 10, 1) == 1 { 32 } else { 64 }
    }

    fn preloaded_words(&self) -> usize {
        self.field(14, 16, 7) as usize
    }

    /// Calls `set` with each register that the hardware sets, after writing it.
    pub(crate) fn start(
        &self,
        machine: Machine,
        start: &Start<'_>,
        state: &mut State,
        mut set: impl FnMut(Register),
    ) {
        let user = self.user_sgprs(start, state);
        let first_system = self.field(13, 1, 5) as u16;
        let system = self.system_sgprs(machine, start);
        let mut scalars: Vec<_> = (0..first_system).map(Register::sgpr).zip(user).collect();
        scalars.extend((first_system..).map(Register::sgpr).zip(system));
        if machine.family == Family::Gfx12 {
            let [x, y, z] = start.group;
            scalars.extend(
                [(7, z << 16 | y), (8, start.wave << 25), (9, x)]
                    .map(|(number, value)| (Register::TTMP.plus(number), value)),
            );
        }
        let [width, height, depth] = start.threads;
        let first_thread = start.wave * machine.lanes as u32;
        let exec =
            u64::MAX >> (64 - (width * height * depth - first_thread).min(machine.lanes as u32));
        scalars
            .extend([(Register::EXEC, exec as u32), (Register::EXEC.plus(1), (exec >> 32) as u32)]);
        scalars.extend([0, 1].map(|word| (Register::FLAT_SCRATCH.plus(word), 0)));
        for (register, value) in scalars {
            state.set_scalar(register, value);
            set(register);
        }
        let ids = |lane: usize| {
            let thread = first_thread + lane as u32;
            [thread % width, thread / width % height, thread / (width * height)]
        };
        let (packs, dimensions) =
            (machine.family.packs_thread_ids(), 1 + self.field(13, 11, 2).min(2) as usize);
        for dimension in 0..if packs { 1 } else { dimensions } {
            let register = Register::vgpr(dimension as u16);
            *state.vector_mut(register) = std::array::from_fn(|lane| match packs {
                true => ids(lane)
                    .iter()
                    .take(dimensions)
                    .zip([0, 10, 20])
                    .map(|(id, shift)| id << shift)
                    .sum(),
                false => ids(lane)[dimension],
            });
            set(register);
        }
    }

    fn user_sgprs(&self, start: &Start<'_>, state: &State) -> Vec<u32> {
        let pair = |value: u64| vec![value as u32, (value >> 32) as u32];
        let swizzled = 1 << 63;
        let offered = [
            [pair(SCRATCH_RESOURCE | swizzled), vec![u32::MAX, 0]].concat(),
            pair(start.packet),
            // There is no queue, and this is the first dispatch.
            pair(0),
            pair(start.arguments),
            pair(0),
            pair(SCRATCH_APERTURE),
            vec![(state.scratch.len() / state.lanes) as u32],
        ];
        let wanted = offered.into_iter().zip(0..).filter(|&(_, bit)| self.field(14, bit, 1) == 1);
        let arguments =
            start.argument_bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
        let preloaded = arguments.skip(self.field(14, 23, 9) as usize).take(self.preloaded_words());
        wanted.flat_map(|(words, _)| words).chain(preloaded).collect()
    }

    fn system_sgprs(&self, machine: Machine, start: &Start<'_>) -> impl Iterator<Item = u32> {
        let waves = start.threads.iter().product::<u32>().div_ceil(machine.lanes as u32);
        let group_info = u32::from(start.wave == 0) << 31 | start.wave << 20 | waves;
        let [x, y, z] = start.group;
        // The last is the wave's offset in scratch, where it is alone.
        let offered = [(7, x), (8, y), (9, z), (10, group_info), (0, 0)];
        offered.into_iter().filter(|&(bit, _)| self.field(13, bit, 1) == 1).map(|(_, value)| value)
    }
}
