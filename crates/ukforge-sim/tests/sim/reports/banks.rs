//! Bank conflicts, for patterns whose cost can be worked out by hand.

use ukforge_sim::Buffer;

use super::lanes;
use crate::{load, targets};

const SOURCE: &str = "
#define KERNEL(name, type, access) UK_KERNEL void name(UK_GLOBAL const uk_u32 *indices) { \\
    UK_SHARED volatile type lds[2048]; type value = 1; UK_LDS volatile type *at = lds + indices[uk_thread_id_x()]; access; }
typedef UK_VECTOR(uk_i32, 2) pair;
KERNEL(read8, uk_u8, value = *at)
KERNEL(read32, uk_u32, value = *at)
KERNEL(read64, pair, value = *at)
KERNEL(read128, uk_i32x4, value = *at)
KERNEL(write32, uk_u32, *at = value)
KERNEL(write64, pair, *at = value)
KERNEL(write128, uk_i32x4, *at = value)
KERNEL(atomic32, uk_u32, __atomic_fetch_xor(at, value, __ATOMIC_RELAXED))
";

/// Lane 0 and `other` want different elements in bank 0. The rest share one elsewhere.
fn clash_with(other: u32) -> impl Fn(u32) -> u32 {
    move |lane| match lane {
        0 => 0,
        _ if lane == other => 64,
        _ => 1,
    }
}

#[test]
fn conflicts_follow_the_banks_and_phases_of_the_arch() {
    for target in targets() {
        let (program, lanes) = (load(target, SOURCE, &[]), lanes(target));
        let conflicts = |kernel: &str, index: &dyn Fn(u32) -> u32| {
            let indices = Buffer::new(&(0..lanes).map(index).collect::<Vec<_>>());
            program.launch(kernel).arg(&indices).run().unwrap().bank_conflicts()
        };
        let (arch, halves) = (target.arch().name(), u64::from(lanes / 32));
        for kernel in ["read8", "read32", "read64", "read128", "write32", "write64", "write128"] {
            assert_eq!(conflicts(kernel, &|lane| lane), 0, "{target} {kernel} in a row");
            assert_eq!(conflicts(kernel, &|_| 7), 0, "{target} {kernel} of one element");
        }
        assert_eq!(conflicts("atomic32", &|_| 7), 31 * halves, "{target}");
        assert_eq!(conflicts("write32", &|lane| lane * 32), 31 * halves, "{target}");
        assert_eq!(
            conflicts("read32", &|lane| lane * 2),
            if arch == "gfx950" { 1 } else { halves }
        );
        assert_eq!(conflicts("read32", &|lane| lane * 33 % 2048), 0, "{target} padded");

        // The other lanes of lane 0's phase.
        let phase = |kernel| {
            Vec::from_iter((1..lanes).filter(|&other| conflicts(kernel, &clash_with(other)) > 0))
        };
        let read128: Vec<u32> = match arch {
            "gfx950" => (1..4).chain(12..16).chain(20..28).collect(),
            _ if arch.starts_with("gfx9") => (1..4).chain(20..24).collect(),
            _ => (1..8).collect(),
        };
        assert_eq!(phase("read128"), read128, "{target}");
        assert_eq!(phase("read64"), Vec::from_iter(1..if arch == "gfx950" { 32 } else { 16 }));
        assert_eq!(phase("write64"), Vec::from_iter(1..16), "{target}");
        assert_eq!(phase("write128"), Vec::from_iter(1..8), "{target}");
    }
}
