//! Going on after a fault, and passing over a kind of them.

use std::num::NonZero;

use ukforge_sim::{Buffer, Fault, FaultKind};

use super::fault_of;
use crate::{SIMULATOR, assemble, target};

/// Each of three rounds has a missing wait, a hazard, and a store that is partly out of bounds.
const FAULTY: &str = "v_lshlrev_b32 v1, 2, v0; s_mov_b32 s4, 3; again:; \
    global_load_dword v2, v1, s[0:1] offset:-256; v_rcp_f32 v3, v2; v_mov_b32 v4, v3; s_waitcnt vmcnt(0); \
    global_store_dword v1, v0, s[0:1]; s_sub_u32 s4, s4, 1; s_cmp_eq_u32 s4, 0; s_cbranch_scc0 again";

fn run(body: &str, skipped: &[FaultKind], jobs: usize) -> (Vec<Fault>, Vec<u32>) {
    let program = SIMULATOR.load(&assemble(target("gfx942"), body)).unwrap();
    let data = Buffer::new(&[9_u32; 4]);
    let launch = program.launch("k").groups([5, 1, 1]).arg(&data).keep_going(true);
    let launch = skipped.iter().fold(launch, |launch, &kind| launch.skip_check(kind));
    let first = fault_of(launch.jobs(NonZero::new(jobs).unwrap()).run());
    let later = first.iter().flat_map(|first| first.later.clone()).collect::<Vec<_>>();
    (first.into_iter().chain(later).collect(), data.to_vec())
}

fn kinds(faults: &[Fault]) -> Vec<FaultKind> {
    faults.iter().map(|fault| fault.kind).collect()
}

#[test]
fn each_distinct_fault_is_listed_once_whatever_the_threads() {
    use FaultKind::{Hazard, MissingWait, OutOfBounds};

    let (faults, data) = run(FAULTY, &[], 1);
    assert_eq!(kinds(&faults), [OutOfBounds, MissingWait, Hazard, OutOfBounds]);
    assert!(faults.iter().all(|fault| fault.group == [0; 3]));
    assert_eq!(data, [0, 1, 2, 3]);
    assert_eq!(run(FAULTY, &[], 3).0, faults);
    assert_eq!(kinds(&run(FAULTY, &[OutOfBounds, Hazard], 2).0), [MissingWait]);
    assert_eq!(run(FAULTY, &[OutOfBounds, Hazard, MissingWait], 2), (vec![], vec![0, 1, 2, 3]));
}

#[test]
fn what_a_wave_cannot_get_past_is_never_skipped() {
    let astray = run("s_mov_b64 s[4:5], 0; s_setpc_b64 s[4:5]", &[FaultKind::OutOfBounds], 1).0;
    assert_eq!(kinds(&astray), [FaultKind::OutOfBounds]);
    assert_eq!(kinds(&run("s_trap 2; s_trap 3", &[FaultKind::Trap], 1).0), [FaultKind::Trap]);
}
