// Calls scaled_multi_mma with each thread's own offsets, and the tile as constants.

#include <ukforge/device.h>

void UK_TEST_UKERNEL(const uk_u8 *a, uk_i64 a_offset, const uk_u8 *b, uk_i64 b_offset,
                     const uk_u8 *a_scales, uk_i64 a_scales_offset, const uk_u8 *b_scales,
                     uk_i64 b_scales_offset, float *c, uk_i64 c_offset, uk_i64 c_stride, uk_u8 *lds,
                     uk_i64 lds_offset, uk_i32 lds_bytes, uk_i32 k_steps, uk_i32 intrinsics_m,
                     uk_i32 subgroups_m, uk_i32 intrinsics_n, uk_i32 subgroups_n,
                     uk_i32 intrinsics_k);

enum { OPERANDS = SIDE * DEPTH / UK_WAVE_SIZE, GROUP = UK_WAVE_SIZE == 64 ? 4 : 8 };

UK_KERNEL
#if __clang_major__ >= 20
__attribute__((amdgpu_flat_work_group_size(UK_TEST_THREADS, UK_TEST_THREADS)))
#endif
void test(const UK_GLOBAL uk_u8 *a, const UK_GLOBAL uk_u8 *b, const UK_GLOBAL uk_u8 *a_scales,
          const UK_GLOBAL uk_u8 *b_scales, UK_GLOBAL float *c, uk_i32 k_steps) {
  UK_SHARED uk_u8 lds[LDS_BYTES + 16 * !LDS_BYTES] __attribute__((aligned(16)));
  const uk_u32 wave = uk_thread_id_x() / UK_WAVE_SIZE, lane = uk_thread_id_x() % UK_WAVE_SIZE;
  UK_TEST_UKERNEL(
      (const uk_u8 *)a, (wave / SN * IM * UK_WAVE_SIZE + lane) * IK * OPERANDS * A_BITS / 8,
      (const uk_u8 *)b, (wave % SN * IN * UK_WAVE_SIZE + lane) * IK * OPERANDS * B_BITS / 8,
      (const uk_u8 *)a_scales, (wave / SN * SCALE_LANES + lane % SCALE_LANES) * A_SCALES,
      (const uk_u8 *)b_scales, (wave % SN * SCALE_LANES + lane % SCALE_LANES) * B_SCALES,
      (float *)c, wave * IM * IN * SIDE * SIDE + lane * GROUP, SIDE * SIDE, (uk_u8 *)lds, 0,
      LDS_BYTES, k_steps, IM, SM, IN, SN, IK);
}
