// uk_amdgpu_multi_mma_mfma_i32_16x16x32_i8: C += A * B on one data-tiled tile, with IREE's ABI.
//
// A is [k][subgroups_m][intrinsics_m][lane:64][intrinsics_k][8 x i8], and B is the same with n for
// m. The offsets already select this thread's subgroup and lane, so no thread id is needed here.

#include <ukforge/device.h>

// Clang offers every MFMA builtin on every arch that has any, so gfx908 and gfx90a pass the first
// test and then fail in the back end. The second builtin is gated on gfx940-insts, the feature
// that this instruction really needs.
#if __has_builtin(__builtin_amdgcn_mfma_i32_16x16x32_i8) &&                                        \
    __has_builtin(__builtin_amdgcn_flat_atomic_fadd_f32)

// The unroll requests below are for the consumer's optimiser, which knows the trip counts.
#pragma clang diagnostic ignored "-Wpass-failed"

// One lane's eight i8 of one intrinsic.
typedef uk_i64 __attribute__((may_alias)) Operand;
// IREE aligns a private C to its element only.
typedef uk_i32x4 __attribute__((aligned(4))) Accumulator;

// The last five arguments should be constants after inlining. C is then kept in registers across
// the K loop, which `restrict` permits; a local copy would be an array of unknown size, in scratch.
void uk_amdgpu_multi_mma_mfma_i32_16x16x32_i8(const uk_i8 *a, uk_i64 a_offset, const uk_i8 *b,
                                              uk_i64 b_offset, uk_i32 *restrict c, uk_i64 c_offset,
                                              uk_i64 c_stride, [[maybe_unused]] uk_i8 *lds,
                                              [[maybe_unused]] uk_i64 lds_offset,
                                              [[maybe_unused]] uk_i32 lds_bytes, uk_i32 k_steps,
                                              uk_i32 intrinsics_m, uk_i32 subgroups_m,
                                              uk_i32 intrinsics_n, uk_i32 subgroups_n,
                                              uk_i32 intrinsics_k) {
  const Operand *a_step = (const Operand *)(a + a_offset);
  const Operand *b_step = (const Operand *)(b + b_offset);
  const uk_i32 operand_stride = UK_WAVE_SIZE * intrinsics_k;

#pragma nounroll
  for (uk_i32 step = 0; step < k_steps; ++step) {
#pragma clang loop unroll(full)
    for (uk_i32 m = 0; m < intrinsics_m; ++m) {
#pragma clang loop unroll(full)
      for (uk_i32 n = 0; n < intrinsics_n; ++n) {
        Accumulator *accumulator =
            (Accumulator *)(c + c_offset + (m * intrinsics_n + n) * c_stride);
        uk_i32x4 sum = *accumulator;
#pragma clang loop unroll(full)
        for (uk_i32 k = 0; k < intrinsics_k; ++k)
          sum = __builtin_amdgcn_mfma_i32_16x16x32_i8(a_step[m * operand_stride + k],
                                                      b_step[n * operand_stride + k], sum, 0, 0, 0);
        *accumulator = sum;
      }
    }
    a_step += subgroups_m * intrinsics_m * operand_stride;
    b_step += subgroups_n * intrinsics_n * operand_stride;
  }
}

// Operands go straight from memory to registers, so no tile needs LDS.
uk_i32 uk_amdgpu_multi_mma_mfma_i32_16x16x32_i8_query_shared_memory_bytes(
    [[maybe_unused]] uk_i32 intrinsics_m, [[maybe_unused]] uk_i32 subgroups_m,
    [[maybe_unused]] uk_i32 intrinsics_n, [[maybe_unused]] uk_i32 subgroups_n,
    [[maybe_unused]] uk_i32 intrinsics_k) {
  return 0;
}

#endif
