//! Whole kernels: HIP, global variables, and preloaded arguments.

use ukforge_compiler::{Input, Options};
use ukforge_sim::{Buffer, Class};

use super::{is_among, words};
use crate::{COMPILER, SIMULATOR, load, targets};

#[test]
fn a_hip_reduction_shuffles_and_shares() {
    let source = r#"#include <hip/hip_runtime.h>
    extern "C" __global__ void k(const unsigned *in, unsigned *out) {
        __shared__ unsigned sums[4];
        unsigned t = threadIdx.x, sum = in[blockIdx.x * blockDim.x + t];
        for (int by = 16; by; by /= 2) sum += __shfl_down(sum, by, 32);
        sum = __shfl(sum, 0, 32);
        if (t % 32 == 9) sums[t / 32] = sum;
        __syncthreads();
        if (t < 4) atomicAdd(out + blockIdx.x, sums[3 - t]);
    }"#;
    let inputs = words(4, 256);
    let sum = |group: &[u32]| group.iter().fold(0_u32, |sum, &word| sum.wrapping_add(word));
    for target in targets() {
        let compiled = COMPILER.compile(&Input::hip("k.hip", source), &Options::new(target));
        let program = SIMULATOR.load(&compiled.unwrap().bytes).unwrap();
        let (input, out) = (Buffer::new(&inputs), Buffer::zeroed(8));
        let launch = program.launch("k").groups([2, 1, 1]).threads([128, 1, 1]);
        launch.arg(&input).arg(&out).run().unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(
            out.to_vec::<u32>(),
            inputs.chunks(128).map(sum).collect::<Vec<_>>(),
            "{target}"
        );
    }
}

#[test]
fn global_variables_last_between_launches() {
    let source = "static const int squares[] = {0, 1, 4, 9, 16};
    static const int *volatile table = squares + 1;
    static int total = 100, launches;
    UK_KERNEL void k(UK_GLOBAL int *out) { *out = total += table[launches++]; }";
    for target in targets() {
        let (program, out) = (load(target, source, &[]), Buffer::zeroed(4));
        for expected in [101, 105, 114] {
            program.launch("k").threads([1, 1, 1]).arg(&out).run().unwrap();
            assert_eq!(out.to_vec::<i32>(), [expected], "{target}");
        }
    }
}

#[test]
fn preloaded_arguments_need_no_load() {
    let source = r#"target triple = "amdgcn-amd-amdhsa"
    define amdgpu_kernel void @k(ptr addrspace(1) inreg %out, i16 inreg %a, i64 inreg %b) {
      %wide = sext i16 %a to i64
      %sum = add i64 %wide, %b
      store i64 %sum, ptr addrspace(1) %out
      ret void
    }"#;
    for target in
        targets().into_iter().filter(|&target| is_among(target, &["gfx90a", "gfx94", "gfx95"]))
    {
        let compiled = COMPILER.compile(&Input::ir("k.ll", source), &Options::new(target));
        let (program, out) = (SIMULATOR.load(&compiled.unwrap().bytes).unwrap(), Buffer::zeroed(8));
        let statistics = program.launch("k").arg(&out).arg(-5_i16).arg(1_i64 << 40).run().unwrap();
        assert_eq!(out.to_vec::<i64>(), [(1 << 40) - 5], "{target}");
        assert_eq!(statistics.count(Class::ScalarMemory), 0, "{target}");
    }
}

/// LLVM 19 does this on gfx10, in a kernel that has no scratch.
#[test]
fn scratch_that_is_not_used_may_be_set_up_from_garbage() {
    let source =
        r#"UK_KERNEL void k(void) { __asm__("s_setreg_b32 hwreg(HW_REG_FLAT_SCR_LO), s50"); }"#;
    load("gfx1030".parse().unwrap(), source, &[]).launch("k").run().unwrap();
}
