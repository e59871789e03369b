// A tile of an i8 matmul, straight from global memory. Its array has a constant size once inlined.

#include "gpu/builtins/base.h"

typedef i32 Sums __attribute__((vector_size(16)));

static i32 step_length(i32 intrinsics, i32 subgroups, i32 intrinsics_k) {
  return 64 * intrinsics * subgroups * intrinsics_k;
}

i32 iree_uk_amdgpu_multi_mma_mfma_i32_16x16x32_i8_query_shared_memory_bytes(i32, i32, i32, i32,
                                                                            i32) {
  return 0;
}

[[clang::always_inline]] void iree_uk_amdgpu_multi_mma_mfma_i32_16x16x32_i8(
    const char *a_start, i64 a_offset, const char *b_start, i64 b_offset, i32 *c, i64 c_offset,
    i64 c_stride, char *, i64, i32, i32 steps, i32 im, i32 sm, i32 in, i32 sn, i32 ik) {
  const i64 *a = (const i64 *)(a_start + a_offset), *b = (const i64 *)(b_start + b_offset);
  Sums sums[im * in];
  for (i32 at = 0; at < im * in; ++at)
    sums[at] = *(Sums *)(c + c_offset + at * c_stride);
  for (; steps > 0; --steps, a += step_length(im, sm, ik), b += step_length(in, sn, ik))
    for (i32 at = 0; at < im * in; ++at)
      for (i32 k = 0; k < ik; ++k)
        sums[at] = __builtin_amdgcn_mfma_i32_16x16x32_i8(
            a[at / in * 64 * ik + k], b[at % in * 64 * ik + k], sums[at], 0, 0, 0);
  for (i32 at = 0; at < im * in; ++at)
    *(Sums *)(c + c_offset + at * c_stride) = sums[at];
}
