//! The loads that feed MFMA: straight into LDS, and transposed out of it.

use ukforge_sim::{Buffer, FaultKind};

use super::fault;
use crate::load;

#[test]
fn a_load_into_lds_puts_lanes_side_by_side() {
    let source = "UK_KERNEL void k(UK_GLOBAL uk_u32 *in, UK_GLOBAL uk_u32 *out) {
        UK_SHARED uk_u32 tile[70];
        uk_u32 lane = uk_thread_id_x();
        __builtin_amdgcn_global_load_lds(
            in + 63 - lane, (__attribute__((address_space(3))) void *)(tile + 4), 4, 8, 0);
        __builtin_amdgcn_s_waitcnt(0);
        uk_workgroup_barrier();
        out[lane] = tile[6 + lane];
    }";
    for arch in ["gfx942", "gfx950"] {
        let program = load(arch.parse().unwrap(), source, &["-O2"]);
        let (input, out) = (Buffer::new(&(0..66).collect::<Vec<u32>>()), Buffer::zeroed(256));
        program.launch("k").arg(&input).arg(&out).run().unwrap();
        assert_eq!(out.to_vec::<u32>(), (2..66).rev().collect::<Vec<_>>());
        let short = Buffer::zeroed(4 * 65);
        let fault = fault(program.launch("k").arg(&short).arg(&out).run());
        assert_eq!((fault.kind, fault.lane), (FaultKind::OutOfBounds, Some(0)));
    }
}

#[test]
fn a_transposing_load_gives_each_lane_a_column() {
    let source = "typedef short four __attribute__((ext_vector_type(4)));
    UK_KERNEL void k(UK_GLOBAL four *data) {
        UK_SHARED four tile[64];
        uk_u32 lane = uk_thread_id_x();
        tile[lane] = data[lane];
        uk_workgroup_barrier();
        data[lane] = __builtin_amdgcn_ds_read_tr16_b64_v4i16(
            (__attribute__((address_space(3))) four *)(tile + lane));
    }";
    let program = load("gfx950".parse().unwrap(), source, &["-O2"]);
    let data = Buffer::new(&(0..256).collect::<Vec<u16>>());
    program.launch("k").arg(&data).run().unwrap();
    let column = |lane: u16| [0, 16, 32, 48].map(|row| lane / 16 * 64 + row + lane % 16);
    assert_eq!(data.to_vec::<[u16; 4]>(), (0..64).map(column).collect::<Vec<_>>());
    let fault = fault(program.launch("k").threads([48, 1, 1]).arg(&data).run());
    assert_eq!((fault.kind, fault.lane), (FaultKind::Undefined, Some(48)));
}
