// C = A * B on data-tiled operands, with one call of a multi_mma in each workgroup.

#include <ukforge/device.h>

#if SCALED
#define IF_SCALED(...) __VA_ARGS__,
#else
#define IF_SCALED(...)
#endif

void NAME(const void *a, uk_i64, const void *b, uk_i64,
          IF_SCALED(const void *, uk_i64, const void *, uk_i64) void *c, uk_i64, uk_i64, uk_u8 *lds,
          uk_i64, uk_i32, uk_i32, uk_i32, uk_i32, uk_i32, uk_i32, uk_i32);

UK_KERNEL __attribute__((amdgpu_flat_work_group_size(64 * SM * SN, 64 * SM * SN))) void
gemm(const UK_GLOBAL uk_u8 *a, const UK_GLOBAL uk_u8 *b, const UK_GLOBAL uk_u8 *a_scales,
     const UK_GLOBAL uk_u8 *b_scales, UK_GLOBAL uk_u32x4 *c, uk_i32 steps) {
  UK_SHARED uk_u8 lds[LDS] __attribute__((aligned(16)));
  const uk_u32 wave = uk_thread_id_x() / 64, lane = uk_thread_id_x() % 64;
  const uk_u32 row = uk_workgroup_id_y(), column = uk_workgroup_id_x();
  const uk_u32 m = row * steps * SM + wave / SN, n = column * steps * SN + wave % SN;
  UK_VECTOR(SUM, 4) sums[IM * IN] = {};
  NAME((const void *)(a + (m * IM * 64 + lane) * IK * BYTES), 0,
       (const void *)(b + (n * IN * 64 + lane) * IK * BYTES), 0,
       IF_SCALED((const void *)(a_scales + (m * 64 + lane) * IM * IK), 0,
                 (const void *)(b_scales + (n * 64 + lane) * IN * IK), 0) sums,
       0, 4, (uk_u8 *)lds, 0, LDS, steps, IM, SM, IN, SN, IK);
  c += ((row * COLUMNS + column) * SM * SN + wave) * IM * IN * RESULT_BYTES / 4 * 64 + lane;
#pragma unroll
  for (uk_u32 at = 0; at < IM * IN * RESULT_BYTES / 4; ++at) {
#if RESULT_BYTES == 2
    auto pair = __builtin_shufflevector(sums[2 * at], sums[2 * at + 1], 0, 1, 2, 3, 4, 5, 6, 7);
    c[at * 64] = __builtin_bit_cast(uk_u32x4, __builtin_convertvector(pair, UK_VECTOR(uk_f16, 8)));
#else
    c[at * 64] = __builtin_bit_cast(uk_u32x4, sums[at]);
#endif
  }
}
