// Calls multi_mma as IREE does: each thread with its own offsets, and the tile as constants.

#include <ukforge/device.h>

void UK_TEST_UKERNEL(const A *a, uk_i64 a_offset, const B *b, uk_i64 b_offset, C *c,
                     uk_i64 c_offset, uk_i64 c_stride, uk_i8 *lds, uk_i64 lds_offset,
                     uk_i32 lds_bytes, uk_i32 k_steps, uk_i32 intrinsics_m, uk_i32 subgroups_m,
                     uk_i32 intrinsics_n, uk_i32 subgroups_n, uk_i32 intrinsics_k);

enum { TILED_STRIDE = UK_WAVE_SIZE * RESULTS, PRIVATE_COUNT = IM * IN * RESULTS };

UK_KERNEL __attribute__((amdgpu_flat_work_group_size(UK_TEST_THREADS, UK_TEST_THREADS))) void
test(const UK_GLOBAL A *a, const UK_GLOBAL B *b, UK_GLOBAL C *c, uk_i32 k_steps) {
  uk_u32 wave = uk_thread_id_x() / UK_WAVE_SIZE, lane = uk_thread_id_x() % UK_WAVE_SIZE;
  uk_i64 a_offset = (wave / SN * IM * UK_WAVE_SIZE + lane) * IK * OPERANDS;
  uk_i64 b_offset = (wave % SN * IN * UK_WAVE_SIZE + lane) * IK * OPERANDS;
  uk_i64 c_offset = (wave * IM * IN * UK_WAVE_SIZE + lane) * RESULTS;

#if LDS_BYTES
  UK_SHARED uk_i8 shared[LDS_BYTES] __attribute__((aligned(16)));
  uk_i8 *lds = (uk_i8 *)shared;
#else
  uk_i8 *lds = nullptr;
#endif

#if PRIVATE_C
  C own[PRIVATE_COUNT];
#pragma unroll
  for (int at = 0; at < PRIVATE_COUNT; ++at)
    own[at] = c[c_offset + at / RESULTS * TILED_STRIDE + at % RESULTS];
  UK_TEST_UKERNEL((const A *)a, a_offset, (const B *)b, b_offset, own, 0, RESULTS, lds, 0,
                  LDS_BYTES, k_steps, IM, SM, IN, SN, IK);
#pragma unroll
  for (int at = 0; at < PRIVATE_COUNT; ++at)
    c[c_offset + at / RESULTS * TILED_STRIDE + at % RESULTS] = own[at];
#else
  UK_TEST_UKERNEL((const A *)a, a_offset, (const B *)b, b_offset, (C *)c, c_offset, TILED_STRIDE,
                  lds, 0, LDS_BYTES, k_steps, IM, SM, IN, SN, IK);
#endif
}
