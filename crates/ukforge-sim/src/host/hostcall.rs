//! The host's side of ROCm's hostcall, through which HIP and Triton print.
//!
//! A wave takes a packet from a stack of free ones, fills it, pushes it on a stack of ready ones,
//! and sleeps until the packet is marked as served. A message may take several packets.

use rustc_hash::FxHashMap;

use super::{Output, format::MAX_TEXT_BYTES};
use crate::{
    Buffer,
    error::{Outcome, Stop},
    state::{LANES, lanes_of},
};

/// One for each wave of the largest workgroup.
const PACKETS: usize = 32;
const PRINTF_SERVICE: u32 = 2;

/// Where each part of the buffer is. It starts with pointers to these, and the tops of the stacks.
const READY_STACK: usize = 32;
const DOORBELL: usize = 64;
const HEADERS: usize = 128;
const PAYLOADS: usize = 1024;
/// A header has the next packet, the active lanes, the service, and whether it is still to be served.
const HEADER_BYTES: usize = 24;
/// Each lane has a descriptor and seven words.
const SLOT_BYTES: usize = 64;

/// The bits of a descriptor, which has the length and the message's id above them.
const BEGINS: u64 = 1;
const ENDS: u64 = 2;

pub(super) fn new_buffer() -> Buffer {
    Buffer::zeroed(PAYLOADS + PACKETS * LANES * SLOT_BYTES)
}

pub(super) struct Hostcall<'a> {
    buffer: &'a Buffer,
    address: u64,
    /// Those that have begun and not ended, by their ids.
    messages: FxHashMap<u64, Vec<u8>>,
    last_id: u64,
}

impl<'a> Hostcall<'a> {
    pub(super) fn new(buffer: &'a Buffer, address: u64) -> Self {
        Self { buffer, address, messages: FxHashMap::default(), last_id: 0 }
    }

    /// Makes every packet free.
    pub(super) fn reset(&mut self) {
        // A packet is named by its index, with a count of its uses above that, so that none is zero.
        let name = |index: usize| if index < PACKETS { (PACKETS + index) as u64 } else { 0 };
        let at = |offset: usize| self.address + offset as u64;
        let fields = [at(HEADERS), at(PAYLOADS), at(DOORBELL), name(0), 0, PACKETS as u64 - 1];
        self.buffer.write(0, bytemuck::bytes_of(&fields));
        for index in 0..PACKETS {
            self.buffer.write(HEADERS + index * HEADER_BYTES, &name(index + 1).to_le_bytes());
        }
        self.messages.clear();
    }

    fn read<const COUNT: usize>(&self, offset: usize) -> [u64; COUNT] {
        let mut words = [0; COUNT];
        self.buffer.read(offset, bytemuck::cast_slice_mut(&mut words));
        words
    }

    /// Serves the packets that are ready.
    pub(super) fn serve(&mut self, output: &mut Output) -> Outcome {
        let [mut next] = self.read(READY_STACK);
        self.buffer.write(READY_STACK, &[0; 8]);
        // A kernel that has written over the buffer could have made a loop.
        for _ in 0..PACKETS {
            if next == 0 {
                break;
            }
            let (index, header) =
                (next as usize % PACKETS, HEADERS + next as usize % PACKETS * HEADER_BYTES);
            let [following, lanes, service] = self.read(header);
            if service as u32 != PRINTF_SERVICE {
                return Err(Stop::unsupported(
                    "of the host's services, only `printf` is simulated",
                ));
            }
            lanes_of(lanes).for_each(|lane| {
                self.append(PAYLOADS + (index * LANES + lane) * SLOT_BYTES, output)
            });
            self.buffer.write(header + HEADER_BYTES - 4, &[0; 4]);
            next = following;
        }
        Ok(())
    }

    fn append(&mut self, slot: usize, output: &mut Output) {
        let [mut descriptor, words @ ..] = self.read::<8>(slot);
        if descriptor & BEGINS != 0 {
            self.last_id += 1;
            descriptor = descriptor & 0xff & !BEGINS | self.last_id << 8;
        }
        let message = self.messages.entry(descriptor >> 8).or_default();
        if message.len() < MAX_TEXT_BYTES {
            message.extend_from_slice(bytemuck::cast_slice(&words[..descriptor as usize >> 5 & 7]));
        }
        if descriptor & ENDS != 0 {
            // The first word says which stream it is for.
            output.print_message(message.get(8..).unwrap_or_default());
            self.messages.remove(&(descriptor >> 8));
        }
        self.buffer.write(slot, &descriptor.to_le_bytes());
    }
}
