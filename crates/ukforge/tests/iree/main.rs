//! Runs what the real `iree-compile` makes. `UKFORGE_TEST_IREE` names it, unless it is on `PATH`.

mod argmax;
mod harness;
mod matmul;
mod own_codegen;

/// Numbers from `-most` to `most`, with no pattern.
fn scattered(seed: u64, count: usize, most: i32) -> Vec<i32> {
    let mix = |x: u64| (x ^ (x >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let number = |at| (mix(mix((seed << 32) | at)) >> 40) as i32 % (2 * most + 1) - most;
    (0..count as u64).map(number).collect()
}
