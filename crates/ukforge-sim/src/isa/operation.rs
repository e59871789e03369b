//! Turns a closure over one lane's values into an operation on a whole wave.
//!
//! The closure's types say how operands are fetched, so `op(|a: f32, b: f32| a * b)` is all that
//! an instruction needs. Modifiers, masks and encodings are dealt with around it.

use std::sync::Arc;

use half::{bf16, f16};

use crate::state::{LANES, Row, join};

/// What an operand holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub(crate) kind: Kind,
    pub(crate) bits: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Unsigned,
    Signed,
    Float,
    /// A `bf16`, which no mode flushes.
    BFloat,
    /// A bit of a lane mask; for a scalar instruction, SCC.
    Flag,
    /// No operand, but the lane's own number.
    Lane,
}

/// The number of the lane, as a source.
#[derive(Clone, Copy)]
pub(crate) struct Lane(pub(crate) u32);

/// The low and the high words of a value, in every lane.
pub(crate) type Wide = [Row; 2];

/// An operation's sources and results.
// Each row starts a cache line, so that no vector load or store is split.
#[repr(C, align(64))]
pub(crate) struct Frame {
    pub(crate) sources: [Wide; 4],
    pub(crate) results: [Wide; 2],
    pub(crate) lanes: usize,
}

#[derive(Clone)]
pub(crate) struct Operation {
    pub(crate) sources: &'static [Type],
    pub(crate) results: &'static [Type],
    pub(crate) compute: Arc<dyn Fn(&mut Frame) + Send + Sync>,
}

/// What a lane can hold.
pub(crate) trait Value: Copy + 'static {
    const TYPE: Type;
    fn from_raw(bits: u64) -> Self;
    /// Its bits, and zeros above them.
    fn raw(self) -> u64;
}

/// A value, or a value and a flag.
pub(crate) trait Results {
    const TYPES: &[Type];
    fn store(self, results: &mut [Wide; 2], lane: usize);
}

/// A closure from one to four values to results.
pub(crate) trait Function<Sources>: Send + Sync + 'static {
    const SOURCES: &[Type];
    const RESULTS: &[Type];
    fn run(&self, frame: &mut Frame);
}

pub(crate) fn op<Sources, F: Function<Sources>>(function: F) -> Operation {
    let compute = Arc::new(move |frame: &mut Frame| function.run(frame));
    Operation { sources: F::SOURCES, results: F::RESULTS, compute }
}

/// Like `op`, but compiled again for each width of vector that a host may have. That is worth its
/// time in a build only for what is common and takes many instructions, or needs a fused one.
pub(crate) fn wide_op<Sources, F: Function<Sources>>(function: F) -> Operation {
    let host = pulp::Arch::new();
    let compute = move |frame: &mut Frame| {
        vectorised(
            host,
            #[inline(always)]
            || function.run(frame),
        )
    };
    Operation { sources: F::SOURCES, results: F::RESULTS, compute: Arc::new(compute) }
}

/// Runs `work` with the host's widest vectors, as far as it is inlined. The bound makes a closure
/// `FnOnce` alone; any other is called through a shim, which is compiled for the narrowest.
#[inline(always)]
pub(crate) fn vectorised(host: pulp::Arch, work: impl FnOnce()) {
    host.dispatch(work);
}

impl Type {
    pub(crate) fn is_float(self) -> bool {
        matches!(self.kind, Kind::Float | Kind::BFloat)
    }

    pub(crate) fn words(self) -> usize {
        usize::from(self.bits).div_ceil(32)
    }
}

impl Default for Frame {
    fn default() -> Self {
        Self { lanes: 0, sources: [[[0; LANES]; 2]; 4], results: [[[0; LANES]; 2]; 2] }
    }
}

#[inline(always)]
pub(crate) fn load<T: Value>(wide: &Wide, lane: usize) -> T {
    T::from_raw(join(wide[0][lane], if T::TYPE.bits == 64 { wide[1][lane] } else { 0 }))
}

#[inline(always)]
pub(crate) fn store<T: Value>(wide: &mut Wide, lane: usize, value: T) {
    wide[0][lane] = value.raw() as u32;
    if T::TYPE.bits == 64 {
        wide[1][lane] = (value.raw() >> 32) as u32;
    }
}

macro_rules! values {
    ($($type:ty: $kind:ident $bits:literal, $from:expr, $to:expr;)*) => {$(
        impl Value for $type {
            const TYPE: Type = Type { kind: Kind::$kind, bits: $bits };

            #[inline(always)]
            fn from_raw(bits: u64) -> Self {
                let from: fn(u64) -> Self = $from;
                from(bits)
            }

            #[inline(always)]
            fn raw(self) -> u64 {
                let to: fn(Self) -> u64 = $to;
                to(self)
            }
        }
    )*};
}

values! {
    u16: Unsigned 16, |bits| bits as u16, u64::from;
    u32: Unsigned 32, |bits| bits as u32, u64::from;
    u64: Unsigned 64, |bits| bits, |value| value;
    i16: Signed 16, |bits| bits as i16, |value| (value as u16).into();
    i32: Signed 32, |bits| bits as i32, |value| (value as u32).into();
    i64: Signed 64, |bits| bits as i64, |value| value as u64;
    f16: Float 16, |bits| f16::from_bits(bits as u16), |value| value.to_bits().into();
    bf16: BFloat 16, |bits| bf16::from_bits(bits as u16), |value| value.to_bits().into();
    f32: Float 32, |bits| f32::from_bits(bits as u32), |value| value.to_bits().into();
    f64: Float 64, f64::from_bits, f64::to_bits;
    bool: Flag 1, |bits| bits != 0, u64::from;
    Lane: Lane 32, |bits| Lane(bits as u32), |lane| lane.0.into();
}

impl<T: Value> Results for T {
    const TYPES: &[Type] = &[T::TYPE];

    #[inline(always)]
    fn store(self, results: &mut [Wide; 2], lane: usize) {
        store(&mut results[0], lane, self);
    }
}

impl<T: Value> Results for (T, bool) {
    const TYPES: &[Type] = &[T::TYPE, bool::TYPE];

    #[inline(always)]
    fn store(self, results: &mut [Wide; 2], lane: usize) {
        store(&mut results[0], lane, self.0);
        store(&mut results[1], lane, self.1);
    }
}

macro_rules! functions {
    ($(($($source:ident $index:literal),*))*) => {$(
        impl<F, R: Results, $($source: Value),*> Function<($($source,)*)> for F
        where
            F: Fn($($source),*) -> R + Send + Sync + 'static,
        {
            const SOURCES: &[Type] = &[$($source::TYPE),*];
            const RESULTS: &[Type] = R::TYPES;

            #[inline(always)]
            fn run(&self, frame: &mut Frame) {
                for lane in 0..frame.lanes.min(LANES) {
                    self($(load(&frame.sources[$index], lane)),*).store(&mut frame.results, lane);
                }
            }
        }
    )*};
}

functions!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
