//! The host's side of clang's `-mprintf-kind=buffered`, in which lanes append to one buffer.

use super::Output;
use crate::Buffer;

/// The buffer starts with how many bytes are used, and how many there are.
const HEADER_BYTES: usize = 8;
const CAPACITY: usize = 1 << 20;
/// An entry starts with its size, above this bit and one for its stream.
const HAS_CONSTANT_FORMAT: u32 = 2;
/// How each of the code object's formats starts. OpenCL's have ids here, and entries of another form.
pub(super) const FORMAT_PREFIX: &str = "0:0:";

pub(super) fn new_buffer() -> Buffer {
    let buffer = Buffer::zeroed(HEADER_BYTES + CAPACITY);
    buffer.write(4, &(CAPACITY as u32).to_le_bytes());
    buffer
}

/// Prints the entries, and empties the buffer. A constant format is found in `formats` by its hash.
pub(super) fn drain(buffer: &Buffer, formats: &[String], output: &mut Output) {
    let mut used = [0; 4];
    buffer.read(0, &mut used);
    buffer.write(0, &[0; 4]);
    let mut entries = vec![0; CAPACITY.min(u32::from_le_bytes(used) as usize)];
    buffer.read(HEADER_BYTES, &mut entries);
    buffer.write(HEADER_BYTES, &vec![0; entries.len()]);
    // A lane that finds no room prints nothing, and says so only to its caller.
    let is_full = entries.len() > CAPACITY - 1024;
    let mut rest = entries.as_slice();
    while let Some(control) = rest.first_chunk().map(|bytes| u32::from_le_bytes(*bytes))
        && let Some(([_, _, _, _, entry @ ..], later)) =
            rest.split_at_checked(control as usize >> 2)
    {
        match entry.split_first_chunk().filter(|_| control & HAS_CONSTANT_FORMAT != 0) {
            Some((hash, arguments)) => {
                let start = format!("{FORMAT_PREFIX}{:x},", u64::from_le_bytes(*hash));
                let format = formats.iter().find_map(|format| format.strip_prefix(&start));
                output.print(format.unwrap_or_default(), arguments);
            }
            None => output.print_message(entry),
        }
        rest = later;
    }
    output.is_cut_short |= is_full;
}
