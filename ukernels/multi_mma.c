// uk_amdgpu_multi_mma_<intrinsic> and its LDS query, with IREE's ABI, for each intrinsic that
// <ukforge/matrix.h> lists for the arch.

#include "dense_multi_mma.h"

#define DEFINE_MULTI_MMA(name, size, depth, input, output, ...)                                    \
  DEFINE_DENSE(multi_mma, nullptr, query_lds_bytes, name, size, input, output)

UK_MATRIX_INTRINSICS(DEFINE_MULTI_MMA)
