//! Global memory that a kernel is given.

use std::{
    fmt,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use bytemuck::Pod;

/// Bytes in the GPU's global memory. Touching a byte before or after them is a fault.
///
/// A kernel writes through a shared reference, as its workgroups do from several threads.
pub struct Buffer {
    pub(crate) words: Box<[AtomicU32]>,
    len: usize,
    pub(crate) name: Option<String>,
    pub(crate) is_read_only: bool,
    pub(crate) misalignment: u8,
}

impl Buffer {
    /// A copy of `values`, at an address that is a multiple of 256.
    pub fn new<T: Pod>(values: &[T]) -> Self {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let buffer = Self::zeroed(bytes.len());
        buffer.write(0, bytes);
        buffer
    }

    /// `len` bytes of zero.
    pub fn zeroed(len: usize) -> Self {
        // The system then gives pages only as they are touched.
        let words = bytemuck::zeroed_slice_box(len.div_ceil(4));
        Self { words, len, name: None, is_read_only: false, misalignment: 0 }
    }

    /// What reports call it.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Makes a write to it a fault.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    /// Makes it start this many bytes after a multiple of 256.
    #[must_use]
    pub fn misaligned(self, bytes: u8) -> Self {
        Self { misalignment: bytes, ..self }
    }

    /// Its size in bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// As many whole values as it holds.
    pub fn to_vec<T: Pod>(&self) -> Vec<T> {
        let mut values = vec![T::zeroed(); self.len.checked_div(size_of::<T>()).unwrap_or(0)];
        self.read(0, bytemuck::cast_slice_mut(&mut values));
        values
    }

    /// The caller has checked the bounds.
    pub(crate) fn read(&self, mut offset: usize, mut bytes: &mut [u8]) {
        if offset.is_multiple_of(4) {
            let (whole, rest) = bytes.as_chunks_mut();
            for (bytes, word) in whole.iter_mut().zip(&self.words[offset / 4..]) {
                *bytes = word.load(Relaxed).to_le_bytes();
            }
            (offset, bytes) = (offset + 4 * whole.len(), rest);
        }
        while !bytes.is_empty() {
            let (part, rest) = bytes.split_at_mut(bytes.len().min(4 - offset % 4));
            let word = self.words[offset / 4].load(Relaxed) >> (offset % 4 * 8);
            part.iter_mut().zip(word.to_le_bytes()).for_each(|(byte, value)| *byte = value);
            (offset, bytes) = (offset + part.len(), rest);
        }
    }

    /// The caller has checked the bounds.
    pub(crate) fn write(&self, mut offset: usize, mut bytes: &[u8]) {
        if offset.is_multiple_of(4) {
            let (whole, rest) = bytes.as_chunks();
            for (bytes, word) in whole.iter().zip(&self.words[offset / 4..]) {
                word.store(u32::from_le_bytes(*bytes), Relaxed);
            }
            (offset, bytes) = (offset + 4 * whole.len(), rest);
        }
        while !bytes.is_empty() {
            let (part, rest) = bytes.split_at(bytes.len().min(4 - offset % 4));
            let word = &self.words[offset / 4];
            if let Ok(whole) = part.try_into() {
                word.store(u32::from_le_bytes(whole), Relaxed);
            } else {
                // Another workgroup may be writing the other bytes of this word.
                let _always_ok = word.fetch_update(Relaxed, Relaxed, |old| {
                    let mut new = old.to_le_bytes();
                    new[offset % 4..][..part.len()].copy_from_slice(part);
                    Some(u32::from_le_bytes(new))
                });
            }
            (offset, bytes) = (offset + part.len(), rest);
        }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer")
            .field("name", &self.name)
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}
