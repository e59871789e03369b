//! The address space of a launch. An address is only ever an index into these regions.

use std::{
    ops::Range,
    sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, atomic::AtomicU32},
};

use crate::{
    Buffer, FaultKind,
    error::{Outcome, Stop},
};

/// Where LDS and scratch appear among flat addresses.
pub(crate) const LDS_APERTURE: u64 = 1 << 48;
pub(crate) const SCRATCH_APERTURE: u64 = 2 << 48;
/// On gfx1250 scratch starts here instead, and all that shares these top six bits is scratch.
pub(crate) const FLAT_SCRATCH_BASE: u64 = 1 << 58;
/// What the buffer resource for scratch points at. No region is near it.
pub(crate) const SCRATCH_RESOURCE: u64 = 1 << REGION_BITS;

/// Regions are so far apart that no plausible index leads from one into another.
const REGION_BITS: u32 = 37;
/// The lowest addresses stay empty, so that null and truncated pointers hit nothing.
const FIRST_REGION: usize = 2;
/// Addresses have 47 bits.
pub(crate) const MAX_REGIONS: usize = (1 << (47 - REGION_BITS)) - FIRST_REGION;
/// The buffers for hostcall and `printf` follow the last region of a launch.
const HOST_REGIONS: usize = 2;
/// The code object is the first region, and starts on a page.
pub(crate) const IMAGE_BASE: u64 = region_centre(0);

const fn region_centre(region: usize) -> u64 {
    (((region + FIRST_REGION) * 2 + 1) as u64) << (REGION_BITS - 1)
}

/// A buffer crosses a multiple of 4 GB early, to show up a carry that is lost.
const fn buffer_base(region: usize) -> u64 {
    region_centre(region) - 256
}

#[derive(Clone)]
struct Region<'a> {
    buffer: &'a Buffer,
    base: u64,
    name: String,
    writable: Range<usize>,
}

#[derive(Clone)]
pub(crate) struct Memory<'a> {
    regions: Vec<Region<'a>>,
    /// The first of the host's regions, once it has them.
    first_host_region: usize,
    atomics: Arc<Mutex<()>>,
}

impl<'a> Memory<'a> {
    pub(crate) fn new(image: &'a Buffer, writable: Range<usize>) -> Self {
        let image =
            Region { buffer: image, base: IMAGE_BASE, name: "the code object".into(), writable };
        Self { regions: vec![image], first_host_region: usize::MAX, atomics: Arc::default() }
    }

    /// Gives the address of `buffer`, which is the same each time.
    pub(crate) fn map(&mut self, buffer: &'a Buffer, name: String) -> u64 {
        if let Some(address) = self.address_of(buffer) {
            return address;
        }
        let base = buffer_base(self.regions.len()) + u64::from(buffer.misalignment);
        let writable = 0..if buffer.is_read_only { 0 } else { buffer.len() };
        self.regions.push(Region { buffer, base, name, writable });
        base
    }

    /// Where the host's buffers will be, if `before` more are mapped first.
    pub(crate) fn host_addresses(&self, before: usize) -> [u64; HOST_REGIONS] {
        std::array::from_fn(|number| buffer_base(self.regions.len() + before + number))
    }

    pub(crate) fn map_host(
        &mut self,
        buffers: [Option<&'a Buffer>; HOST_REGIONS],
    ) -> [u64; HOST_REGIONS] {
        static NONE: LazyLock<Buffer> = LazyLock::new(|| Buffer::zeroed(0));
        let addresses = self.host_addresses(0);
        self.first_host_region = self.regions.len();
        for (buffer, base) in buffers.into_iter().zip(addresses) {
            let (buffer, name) =
                (buffer.unwrap_or(&NONE), "the runtime's buffer for `printf`".into());
            self.regions.push(Region { buffer, base, name, writable: 0..buffer.len() });
        }
        addresses
    }

    pub(crate) fn is_hosts(&self, address: u64) -> bool {
        (region_of(address).checked_sub(self.first_host_region))
            .is_some_and(|number| number < HOST_REGIONS)
    }

    pub(crate) fn address_of(&self, buffer: &Buffer) -> Option<u64> {
        let region = self.regions.iter().find(|region| std::ptr::eq(region.buffer, buffer))?;
        Some(region.base)
    }

    /// Such as "offset 4 of `x`".
    pub(crate) fn describe(&self, address: u64) -> String {
        self.nearest(address).map_or_else(
            || format!("{address:#x}"),
            |region| {
                format!("offset {} of {}", address.wrapping_sub(region.base) as i64, region.name)
            },
        )
    }

    /// The buffer and the offset in it, if `bytes` at `address` can be written and are not the host's.
    #[inline]
    pub(crate) fn writable(&self, address: u64, bytes: usize) -> Option<(&'a Buffer, usize)> {
        let region = self.nearest(address).filter(|_| !self.is_hosts(address))?;
        let offset = address.wrapping_sub(region.base) as usize;
        (region.writable.contains(&offset) && bytes <= region.writable.end - offset)
            .then_some((region.buffer, offset))
    }

    /// The whole words of the buffer nearest to `address` that can be read or written, and the
    /// address of the first.
    #[inline]
    pub(crate) fn words_around(
        &self,
        address: u64,
        writes: bool,
    ) -> Option<(u64, &'a [AtomicU32])> {
        let region = self.nearest(address)?;
        let bytes = if writes { region.writable.clone() } else { 0..region.buffer.len() };
        let first = bytes.start.div_ceil(4);
        Some((region.base + 4 * first as u64, region.buffer.words.get(first..bytes.end / 4)?))
    }

    /// Held for a read-modify-write, so that one of two words is whole too.
    pub(crate) fn lock_atomics(&self) -> MutexGuard<'_, ()> {
        self.atomics.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The start and the size of the buffer that is nearest to `address`.
    pub(crate) fn extent_around(&self, address: u64) -> (u64, usize) {
        self.nearest(address).map_or((0, 0), |region| (region.base, region.buffer.len()))
    }

    fn nearest(&self, address: u64) -> Option<&Region<'a>> {
        self.regions.get(region_of(address))
    }

    /// The buffer that holds `bytes` at `address`, and their offset in it.
    #[inline]
    pub(crate) fn find(
        &self,
        address: u64,
        bytes: usize,
        writes: bool,
    ) -> Outcome<(&'a Buffer, usize)> {
        if let Some(region) = self.nearest(address) {
            let offset = address.wrapping_sub(region.base) as usize;
            let allowed = if writes { region.writable.clone() } else { 0..region.buffer.len() };
            if allowed.contains(&offset) && bytes <= allowed.end - offset {
                return Ok((region.buffer, offset));
            }
        }
        Err(self.refuse(address, bytes, writes))
    }

    #[cold]
    fn refuse(&self, address: u64, bytes: usize, writes: bool) -> Box<Stop> {
        let Some(region) = self.nearest(address) else {
            let message =
                format!("{} {bytes} bytes at {address:#x}, where there is no buffer", verb(writes));
            return Stop::new(FaultKind::OutOfBounds, message);
        };
        let (offset, len) = (address.wrapping_sub(region.base) as i64, region.buffer.len());
        if offset >= 0 && offset as usize + bytes <= len {
            let message =
                format!("writes to offset {offset} of {}, which is read-only", region.name);
            return Stop::new(FaultKind::OutOfBounds, message);
        }
        out_of_bounds(&region.name, len, offset, bytes, writes)
    }
}

fn region_of(address: u64) -> usize {
    ((address >> REGION_BITS) as usize).wrapping_sub(FIRST_REGION)
}

/// `bytes` at `offset` of LDS or of a lane's scratch.
#[inline]
pub(crate) fn local<'a>(
    memory: &'a mut [u8],
    name: &str,
    offset: u32,
    bytes: usize,
    writes: bool,
) -> Outcome<&'a mut [u8]> {
    let len = memory.len();
    let found = memory.get_mut(offset as usize..offset as usize + bytes);
    found.ok_or_else(|| out_of_bounds(name, len, (offset as i32).into(), bytes, writes))
}

#[cold]
fn out_of_bounds(name: &str, len: usize, offset: i64, bytes: usize, writes: bool) -> Box<Stop> {
    let verb = verb(writes);
    let message =
        format!("{verb} {bytes} bytes at offset {offset} of {name}, which has {len} bytes");
    Stop::new(FaultKind::OutOfBounds, message)
}

fn verb(writes: bool) -> &'static str {
    if writes { "writes" } else { "reads" }
}
