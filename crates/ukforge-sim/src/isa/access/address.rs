//! Where each lane of an access points.

use super::{
    copy::Piece,
    resource::{Check, Resource},
};
use crate::{
    error::{Outcome, Stop},
    isa::{Family, place::Place},
    memory::{FLAT_SCRATCH_BASE, LDS_APERTURE, SCRATCH_APERTURE, SCRATCH_RESOURCE},
    state::{LANES, Register, State, join, lanes_of},
};

pub(crate) struct Addressing {
    pub(super) form: Form,
    /// The offset in the instruction itself.
    pub(super) offset: i64,
    /// What gfx1250's `scale_offset` multiplies the offset in a register by.
    pub(super) scale: u64,
    pub(super) family: Family,
    /// The registers that make up the address.
    pub(crate) registers: Vec<Register>,
}

pub(super) enum Form {
    /// A 64-bit address in each lane, which may be in LDS or scratch if `is_flat`.
    Pointer {
        pointer: Register,
        is_flat: bool,
    },
    /// A 64-bit base for the wave, and an offset in each lane, which only gfx1250 takes as signed.
    Based {
        base: Register,
        offset: Register,
        is_flat: bool,
    },
    /// A 64-bit base for the wave, and a word for each lane after it.
    AfterBase(Register),
    Scratch {
        base: Place,
        offset: Place,
    },
    Lds(Register),
    /// In LDS from M0 on, with this many bytes for each lane.
    Consecutive {
        stride: u64,
    },
    Buffer {
        resource: Register,
        index: Option<Register>,
        offset: Place,
        wave_offset: Place,
    },
    /// One access for the wave. If `is_buffer`, `base` is a resource.
    Scalar {
        base: Register,
        is_buffer: bool,
        offset: Place,
    },
}

/// The outcome of addressing. A lane that is in none of the masks does nothing.
pub(crate) struct Located {
    /// In LDS and scratch, an offset.
    pub(crate) addresses: [u64; LANES],
    pub(crate) global: u64,
    pub(crate) lds: u64,
    pub(crate) scratch: u64,
    /// The lanes of `global` that run past their buffer resource. There they read zero and write
    /// nothing, which programs rely on.
    pub(crate) clipped: u64,
    /// The address at which that resource ends, or zero if those lanes are wholly outside.
    pub(crate) end: u64,
    /// Whether they are outside because the resource has format 0.
    pub(super) lacks_format: bool,
    /// What a copy moves. For a copy, the other fields mean nothing.
    pub(super) pieces: Vec<Piece>,
}

impl Default for Located {
    fn default() -> Self {
        let (global, lds, scratch, clipped, end, lacks_format, pieces) = Default::default();
        Self { addresses: [0; LANES], global, lds, scratch, clipped, end, lacks_format, pieces }
    }
}

impl Located {
    pub(crate) fn lanes(&self) -> u64 {
        self.global | self.lds | self.scratch
    }

    /// How many `lanes` there are, if they are the first, and each points `bytes` past the last.
    #[inline]
    pub(super) fn consecutive(&self, lanes: u64, bytes: usize) -> Option<usize> {
        let addresses = &self.addresses[..lanes.trailing_ones() as usize];
        let steps =
            addresses.iter().zip(addresses.get(1..)?).map(|(own, next)| next.wrapping_sub(*own));
        let is_even = steps.fold(0, |any, step| any | step ^ bytes as u64) == 0;
        (is_even && lanes & lanes.wrapping_add(1) == 0).then_some(addresses.len())
    }

    /// How many of `bytes` a lane reaches in global memory. The range is checked for each `unit`.
    #[inline]
    pub(super) fn bytes_in_range(&self, lane: usize, bytes: usize, unit: usize) -> usize {
        if self.clipped >> lane & 1 == 0 {
            return bytes;
        }
        self.end.saturating_sub(self.addresses[lane]) as usize / unit * unit
    }

    /// Triton turns off a lane's write to LDS by giving it the address 0x7fffffff, and relies on
    /// the hardware to drop it. The instruction's offset may be added to that.
    #[inline]
    pub(super) fn drop_lanes_turned_off(&mut self) {
        let is_off = |address: u64| (address as u32).wrapping_sub(i32::MAX as u32) < 1 << 16;
        if self.addresses.iter().fold(false, |any, &address| any | is_off(address)) {
            self.lds = lanes_of(self.lds)
                .filter(|&lane| !is_off(self.addresses[lane]))
                .map(|lane| 1 << lane)
                .sum();
        }
    }

    /// Fails if the access was given a size but no format, which cannot be meant.
    pub(super) fn require_format(&self) -> Outcome {
        if !self.lacks_format {
            return Ok(());
        }
        let why = "the buffer resource has format 0, so a GPU reads zeros and writes nothing; \
                   give its last word a format, such as 0x20000 on gfx9 or 0x31004000 on RDNA";
        Err(Stop::new(crate::FaultKind::Undefined, why))
    }

    #[inline]
    fn fill(&mut self, lanes: usize, address: impl Fn(usize) -> u64) {
        for (lane, slot) in self.addresses.iter_mut().take(lanes).enumerate() {
            *slot = address(lane);
        }
    }

    /// Puts each of `lanes` in its address space, by the high word of its pointer.
    fn sort_lanes(&mut self, lanes: u64, is_flat: bool, high: impl Fn(usize) -> u32) {
        for lane in lanes_of(if is_flat { lanes } else { 0 }) {
            match join(0, high(lane)) {
                LDS_APERTURE => self.lds |= 1 << lane,
                SCRATCH_APERTURE => self.scratch |= 1 << lane,
                // Below gfx1250's base come the lane's own number and the offset.
                high if high >> 58 == FLAT_SCRATCH_BASE >> 58 => self.scratch |= 1 << lane,
                _ => {}
            }
        }
        self.global = lanes & !self.lds & !self.scratch;
    }

    fn clip_at(&mut self, end: u64, bytes: usize) {
        let runs_past = |&lane: &usize| self.addresses[lane] + bytes as u64 > end;
        self.clipped = lanes_of(self.global).filter(runs_past).map(|lane| 1 << lane).sum();
        self.end = end;
    }

    fn clip_lanes(&mut self, is_outside: impl Fn(usize) -> bool) {
        self.clipped = lanes_of(self.global).map(|lane| u64::from(is_outside(lane)) << lane).sum();
        self.end = 0;
    }
}

impl Addressing {
    pub(crate) fn is_scalar(&self) -> bool {
        matches!(self.form, Form::Scalar { .. })
    }

    /// Finds where the active lanes point, for an access of `bytes`.
    pub(super) fn locate(&self, state: &State, bytes: usize, located: &mut Located) -> Outcome {
        located.lacks_format = false;
        let (exec, lanes, constant) = (state.exec(), state.lanes, self.offset as u64);
        (located.global, located.lds, located.scratch, located.clipped) = (0, 0, 0, 0);
        match self.form {
            Form::Pointer { pointer, is_flat } => {
                let (low, high) = (state.vector(pointer), state.vector(pointer.plus(1)));
                located.fill(lanes, |lane| join(low[lane], high[lane]).wrapping_add(constant));
                located.sort_lanes(exec, is_flat, |lane| high[lane]);
            }
            Form::AfterBase(base) => {
                let base = state.pair(base).wrapping_add(constant);
                located.fill(lanes, |lane| base.wrapping_add(4 * lane as u64));
                located.global = exec;
            }
            Form::Based { base, offset, is_flat } => {
                let high = state.scalar(base.plus(1));
                located.sort_lanes(exec, is_flat, |_| high);
                let (base, offsets) =
                    (state.pair(base).wrapping_add(constant), state.vector(offset));
                if self.family == Family::Gfx1250 {
                    let offset = |lane: usize| i64::from(offsets[lane] as i32) * self.scale as i64;
                    located.fill(lanes, |lane| base.wrapping_add_signed(offset(lane)));
                } else {
                    located.fill(lanes, |lane| base.wrapping_add(offsets[lane].into()));
                }
            }
            Form::Scratch { base, offset } => {
                let base = base.value(state, 0).wrapping_add(constant);
                located
                    .fill(lanes, |lane| base.wrapping_add(offset.value(state, lane) * self.scale));
                located.scratch = exec;
            }
            Form::Lds(address) => {
                let offsets = state.vector(address);
                located.fill(lanes, |lane| constant.wrapping_add(offsets[lane].into()));
                located.lds = exec;
            }
            Form::Consecutive { stride } => {
                let base = u64::from(state.scalar(Register::M0)).wrapping_add(constant);
                located.fill(lanes, |lane| base.wrapping_add(lane as u64 * stride));
                located.lds = exec;
            }
            Form::Buffer { resource, index, offset, wave_offset } => {
                let (resource, wave_offset) =
                    (Resource::read(state, resource, self.family), wave_offset.value(state, 0));
                let offset =
                    |lane| u64::from(offset.value(state, lane).wrapping_add(constant) as u32);
                if resource.is_swizzled {
                    let wave_offset = scratch_offset(&resource, wave_offset)?;
                    located.fill(lanes, |lane| wave_offset / lanes as u64 + offset(lane));
                    located.scratch = exec;
                    return Ok(());
                }
                let Resource { base, stride, records, adds_lane, has_format, .. } = resource;
                let record = |lane| {
                    let own = if adds_lane { lane as u64 } else { 0 };
                    own + index.map_or(0, |index| u64::from(state.vector(index)[lane]))
                };
                located
                    .fill(lanes, |lane| base + wave_offset + record(lane) * stride + offset(lane));
                located.global = exec;
                let straddles =
                    |lane| offset(lane) < stride && offset(lane) + bytes as u64 > stride;
                match resource.check(index.is_some()) {
                    _ if !has_format => {
                        located.clip_lanes(|_| true);
                        located.lacks_format = records != 0 && exec != 0;
                    }
                    Check::Bytes => located.clip_at(base + records, bytes),
                    Check::Index => located.clip_lanes(|lane| record(lane) >= records),
                    Check::IndexAndOffset if lanes_of(exec).any(straddles) => {
                        return Err(Stop::unsupported(
                            "an access across two records is not simulated",
                        ));
                    }
                    Check::IndexAndOffset => {
                        located
                            .clip_lanes(|lane| record(lane) >= records || offset(lane) >= stride);
                    }
                    Check::Nothing => located.clip_lanes(|_| records == 0),
                }
            }
            Form::Scalar { base, is_buffer, offset } => {
                let offset = offset.value(state, 0).wrapping_mul(self.scale).wrapping_add(constant);
                let alignment = !(bytes.min(4) as u64 - 1);
                located.global = 1;
                if is_buffer {
                    let Resource { base, stride, records, .. } =
                        Resource::read(state, base, self.family);
                    located.addresses[0] = (base + u64::from(offset as u32)) & alignment;
                    located.clip_at(base + records * stride.max(1), bytes);
                } else {
                    located.addresses[0] = state.pair(base).wrapping_add(offset) & alignment;
                }
            }
        }
        Ok(())
    }
}

/// Before gfx942 and gfx11, scratch is a swizzled buffer whose scalar offsets count the whole wave.
fn scratch_offset(resource: &Resource, wave_offset: u64) -> Outcome<u64> {
    match u32::try_from(resource.base.wrapping_sub(SCRATCH_RESOURCE)) {
        Ok(offset) => Ok(offset.wrapping_add(wave_offset as u32).into()),
        Err(_) => Err(Stop::unsupported("a swizzled buffer is only simulated for scratch")),
    }
}
