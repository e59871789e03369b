//! The kernel descriptor, and the registers with which it makes a wave start.

use crate::{
    isa::{Family, Machine},
    memory::{SCRATCH_APERTURE, SCRATCH_RESOURCE},
    state::{Mode, Register, RegisterCounts, State},
    workgroup::Dispatch,
};

/// The 64 bytes at `<kernel>.kd`.
pub(crate) struct Descriptor {
    address: u64,
    words: [u32; 16],
}

/// The registers of a wave.
#[derive(Clone, Copy)]
pub(crate) struct Allocation {
    pub(crate) counts: RegisterCounts,
    /// The vector registers of both sorts, and where the AGPRs start if there are any.
    pub(crate) rows: usize,
    pub(crate) first_agpr: u16,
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
        let clamps_nan = self.field(12, 21, 1) << 8;
        let (is_ieee, saturates) = (self.field(12, 23, 1), self.field(12, 26, 1));
        Mode(
            self.field(12, 12, 8) | clamps_nan | is_ieee * Mode::IEEE | saturates * Mode::SATURATES,
        )
    }

    /// The registers that each wave is given.
    pub(crate) fn allocation(&self, machine: Machine) -> Allocation {
        let granule = match (machine.family, machine.lanes) {
            (Family::Gfx1250, _) => 16,
            (Family::Gfx90a | Family::Gfx942 | Family::Gfx950, _) | (_, 32) => 8,
            _ => 4,
        };
        let vectors = (self.field(12, 0, 6) as u16 + 1) * granule;
        let (rows, vgprs, first_agpr) = match machine.family {
            Family::Gfx908 => (2 * vectors, vectors, vectors),
            Family::Gfx90a | Family::Gfx942 | Family::Gfx950 => (
                vectors,
                vectors.min(Register::VGPRS),
                vectors.min((self.field(11, 0, 6) as u16 + 1) * 4),
            ),
            _ => (vectors, vectors, vectors),
        };
        // gfx9 counts SGPRs in eights and hands them out in sixteens. Later archs give a wave all.
        let counted = ((self.field(12, 6, 4) as u16 + 1) * 8).next_multiple_of(16);
        let sgprs = if machine.family.is_gfx9() { counted } else { Register::SGPRS };
        let counts = RegisterCounts { sgprs, vgprs, agprs: rows - first_agpr };
        Allocation {
            counts,
            rows: rows.into(),
            first_agpr: if rows > first_agpr { first_agpr } else { 0 },
        }
    }

    pub(crate) fn lanes(&self) -> usize {
        if self.field(14, 10, 1) == 1 { 32 } else { 64 }
    }

    fn preloaded_words(&self) -> usize {
        self.field(14, 16, 7) as usize
    }
}

impl Dispatch<'_> {
    /// Writes the registers that the hardware sets for `wave` of `group`, and gives them.
    pub(crate) fn start_wave(
        &self,
        group: [u32; 3],
        wave: u32,
        state: &mut State,
    ) -> Vec<Register> {
        let (family, lanes) = (self.code.machine.family, state.lanes as u32);
        let first_system = self.descriptor.field(13, 1, 5) as u16;
        let mut scalars: Vec<_> =
            (0..first_system).map(Register::sgpr).zip(self.user_sgprs()).collect();
        scalars.extend((first_system..).map(Register::sgpr).zip(self.system_sgprs(group, wave)));
        if family >= Family::Gfx12 {
            let [x, y, z] = group;
            // On gfx1250 the first says where the workgroup is in its cluster, and there is none.
            let ids = [(6, 0), (7, z << 16 | y), (8, wave << 25), (9, x)];
            scalars.extend(ids.map(|(number, value)| (Register::TTMP.plus(number), value)));
        }
        let [width, height, depth] = self.grid.threads;
        let exec = u64::MAX >> (64 - (width * height * depth - wave * lanes).min(lanes));
        scalars
            .extend([(Register::EXEC, exec as u32), (Register::EXEC.plus(1), (exec >> 32) as u32)]);
        scalars.extend([0, 1].map(|word| (Register::FLAT_SCRATCH.plus(word), 0)));
        let mut written = Vec::new();
        for (register, value) in scalars {
            state.set_scalar(register, value);
            written.push(register);
        }
        let dimensions = 1 + self.descriptor.field(13, 11, 2).min(2) as usize;
        // A register holds one of a thread's ids, or all of them in ten bits each.
        let ids_per_register = if family.packs_thread_ids() { dimensions } else { 1 };
        for number in 0..dimensions / ids_per_register {
            let register = Register::vgpr(number as u16);
            *state.vector_mut(register) = std::array::from_fn(|lane| {
                let thread = wave * lanes + lane as u32;
                let ids = [thread % width, thread / width % height, thread / (width * height)];
                (0..ids_per_register).map(|field| ids[number + field] << (10 * field)).sum()
            });
            written.push(register);
        }
        written
    }

    fn user_sgprs(&self) -> Vec<u32> {
        let descriptor = self.descriptor;
        let pair = |value: u64| vec![value as u32, (value >> 32) as u32];
        let swizzled = 1 << 63;
        let offered = [
            [pair(SCRATCH_RESOURCE | swizzled), vec![u32::MAX, 0]].concat(),
            pair(self.packet),
            // There is no queue, and this is the first dispatch.
            pair(0),
            pair(self.arguments),
            pair(0),
            pair(SCRATCH_APERTURE),
            vec![self.scratch_bytes as u32],
        ];
        let wanted =
            offered.into_iter().zip(0..).filter(|&(_, bit)| descriptor.field(14, bit, 1) == 1);
        let arguments =
            self.argument_bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
        let preloaded =
            arguments.skip(descriptor.field(14, 23, 9) as usize).take(descriptor.preloaded_words());
        wanted.flat_map(|(words, _)| words).chain(preloaded).collect()
    }

    fn system_sgprs(&self, [x, y, z]: [u32; 3], wave: u32) -> impl Iterator<Item = u32> {
        let group_info = u32::from(wave == 0) << 31 | wave << 20 | self.waves();
        // The last is the wave's offset in scratch, where it is alone.
        let offered = [(7, x), (8, y), (9, z), (10, group_info), (0, 0)];
        let is_wanted = |bit| self.descriptor.field(13, bit, 1) == 1;
        offered.into_iter().filter_map(move |(bit, value)| is_wanted(bit).then_some(value))
    }
}
