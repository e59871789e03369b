// uk_amdgpu_direct_multi_mma_<intrinsic>: multi_mma for large tiles on gfx950, with A and B in
// global memory. It has names of its own since IREE's pointers cannot be copied from.

#include <ukforge/matrix.h>

#ifdef UK_HAS_MFMA_CDNA4

#include "dense_multi_mma.h"
#include "direct_loop.h"

#define DEFINE_DIRECT(name, input, output)                                                         \
  DEFINE_DENSE(direct_multi_mma, direct_loop, query_direct_lds_bytes, name, 16, input, output)

DEFINE_DIRECT(mfma_f32_16x16x32_f16, f16, f32)
DEFINE_DIRECT(mfma_f32_16x16x32_bf16, bf16, f32)
DEFINE_DIRECT(mfma_i32_16x16x64_i8, i8, i32)
DEFINE_DIRECT(mfma_f32_16x16x128_f8e4m3fn, f8, f32)

#endif
