//! The numbers that the threads get: every pair of edge values, and then seeded random ones.

use half::{bf16, f16};

pub(super) const THREADS: usize = 2048;
const EDGES: usize = 32;

#[rustfmt::skip]
const INTEGERS: [i64; EDGES] = [
    0, 1, -1, 2, 3, 7, -7, 31, 32, 33, 63, 64, 127, -128, 255, 2049, 0x7fff, -0x8000, 65_520, 0xffff,
    0x80_0000, 0xff_ffff, 0x100_0001, 0x7fff_ffff, -0x8000_0000, 0xffff_fffe, 1 << 32,
    0x7654_3210, (1 << 53) + 1, i64::MAX, i64::MIN, 0x0123_4567_89ab_cdef,
];

/// Among them are each format's largest and smallest numbers, and ties for each rounding.
#[rustfmt::skip]
const REALS: [f64; EDGES] = [
    0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.0, 3.0, 0.1, -7.3, 240.0, 464.0, 57_344.0, 65_504.0,
    65_520.0, 1.003_906_25, 1.000_488_281_250_001, 6e-8, 0.000_976_562_5, 1e-40, -1e-310, 88.8,
    -104.0, 16_777_217.0, 2_147_483_648.0, f32::MAX as f64, f64::MAX,
    f64::INFINITY, f64::NEG_INFINITY, f64::NAN,
];

/// For each thread, four `Draw`s for each of four variables.
pub(super) fn draws(seed: u64) -> Vec<u8> {
    let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed), Vec::new());
    for thread in 0..THREADS {
        for (variable, element) in (0..16).map(|at| (at / 4, at % 4)) {
            let (integer, real) = if thread < EDGES * EDGES {
                let at = [thread, thread / EDGES].get(variable).copied();
                let at = (at.unwrap_or_else(|| random.usize(..EDGES)) + 5 * element) % EDGES;
                (INTEGERS[at], REALS[at])
            } else {
                let spread = [3, 12, 140][thread % 3];
                let size = f64::from(random.i32(-spread..=spread)).exp2();
                (random.i64(..) >> random.u32(..64), (random.f64() - 0.5) * size)
            };
            bytes.extend(integer.to_le_bytes());
            bytes.extend(real.to_le_bytes());
            bytes.extend((real as f32).to_le_bytes());
            bytes.extend(f16::from_f64(real).to_le_bytes());
            bytes.extend(bf16::from_f64(real).to_le_bytes());
        }
    }
    bytes
}
