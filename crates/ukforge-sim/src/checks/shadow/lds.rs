//! The twins of a workgroup's LDS.

use std::ops::Range;

use super::{TWIN_BYTES, Twins};
use crate::isa::access::Span;

#[derive(Default)]
pub(super) struct LdsTwins {
    /// A twin's bytes are only up to date where they differ.
    pub(super) twins: Twins<Vec<u8>>,
    /// A bit for each byte in which a twin differs.
    differs: Vec<u64>,
}

impl LdsTwins {
    pub(super) fn reset(&mut self, bytes: usize) {
        for (twin, byte) in self.twins.iter_mut().zip(TWIN_BYTES) {
            twin.clear();
            twin.resize(bytes, byte);
        }
        self.differs = vec![u64::MAX; bytes.div_ceil(64)];
    }

    fn bytes_of<'a>(&self, spans: &'a [Span]) -> impl Iterator<Item = Range<usize>> + use<'a> {
        let len = self.twins[0].len();
        spans.iter().map(move |span| span.within(len))
    }

    /// The first of `spans` that holds garbage.
    #[inline]
    pub(super) fn garbage_in<'a>(&self, spans: &'a [Span]) -> Option<&'a Span> {
        let has_garbage = |bytes| masks(bytes).any(|(word, mask)| self.differs[word] & mask != 0);
        spans.iter().find(|span| has_garbage(span.within(self.twins[0].len())))
    }

    #[inline]
    pub(super) fn define(&mut self, spans: &[Span]) {
        for bytes in self.bytes_of(spans) {
            masks(bytes).for_each(|(word, mask)| self.differs[word] &= !mask);
        }
    }

    /// Brings the twins up to date in `spans`.
    pub(super) fn update(&mut self, spans: &[Span], real: &[u8]) {
        for byte in self.bytes_of(spans).flatten() {
            if self.differs[byte / 64] >> (byte % 64) & 1 == 0 {
                self.twins.iter_mut().for_each(|twin| twin[byte] = real[byte]);
            }
        }
    }

    /// Call it when both the wave and its twins have written `spans`.
    pub(super) fn compare(&mut self, spans: &[Span], real: &[u8]) {
        self.define(spans);
        for byte in self.bytes_of(spans).flatten() {
            let differs = self.twins.iter().any(|twin| twin[byte] != real[byte]);
            self.differs[byte / 64] |= u64::from(differs) << (byte % 64);
        }
    }
}

/// The words that hold the bits of `bytes`, each with those bits.
#[inline]
fn masks(bytes: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    let words = if bytes.is_empty() { 0..0 } else { bytes.start / 64..bytes.end.div_ceil(64) };
    words.map(move |word| {
        let (below, above) =
            (bytes.start.saturating_sub(64 * word), (64 * word + 64).saturating_sub(bytes.end));
        (word, u64::MAX << below & u64::MAX >> above)
    })
}
