// uk_amdgpu_multi_mma_<intrinsic> and its LDS query, with IREE's ABI, for each intrinsic that
// <ukforge/matrix.h> lists for the arch. Define UK_MULTI_MMA_IN_C to leave the assembly out.

#include "multi_mma.h"

#if defined(__gfx942__) && !defined(UK_MULTI_MMA_IN_C)
#include "multi_mma_gfx942.h"
#define SPECIALISATION(name)                                                                       \
  (uk_##name == (void *)uk_mfma_i32_16x16x32_i8    ? hand_scheduled_i8                             \
   : uk_##name == (void *)uk_mfma_f32_16x16x16_f16 ? hand_scheduled_f16                            \
                                                   : nullptr)
#else
#define SPECIALISATION(name) nullptr
#endif

// MFMA's 32x32 and f64 results come in groups of adjacent rows, and IREE lays C out by those.
#define GROUP_WORDS(name, size, output)                                                            \
  (sizeof(uk_##output) == 8 ? 2 : size == 32 ? 4 : WORDS(uk_##name##_c))
#define WORDS(type) (sizeof(type) / sizeof(Word))

#define DEFINE_MULTI_MMA(name, size, depth, input, output, ...)                                    \
  UK_INLINE void multiply_##name(const Word *a, const Word *b, Word *c) {                          \
    typedef uk_##name##_a __attribute__((may_alias, aligned(4))) Fragment;                         \
    typedef uk_##name##_c __attribute__((may_alias, aligned(4))) Sums;                             \
    *(Sums *)c = uk_##name(*(const Fragment *)a, *(const Fragment *)b, *(Sums *)c);                \
  }                                                                                                \
                                                                                                   \
  static const Intrinsic name = {WORDS(uk_##name##_a), WORDS(uk_##name##_c),                       \
                                 GROUP_WORDS(name, size, output), multiply_##name};                \
                                                                                                   \
  void uk_amdgpu_multi_mma_##name(                                                                 \
      const uk_##input *a, uk_i64 a_offset, const uk_##input *b, uk_i64 b_offset, uk_##output *c,  \
      uk_i64 c_offset, uk_i64 c_stride, uk_u8 *lds, uk_i64 lds_offset, uk_i32 lds_bytes,           \
      uk_i32 k_steps, uk_i32 im, uk_i32 sm, uk_i32 in, uk_i32 sn, uk_i32 ik) {                     \
    Accumulators sums = {(Word *)(c + c_offset), c_stride * WORDS(uk_##output)};                   \
    multi_mma(name, SPECIALISATION(name), (Tile){im, sm, in, sn, ik}, a + a_offset, b + b_offset,  \
              sums, lds, lds_offset, lds_bytes, k_steps);                                          \
  }                                                                                                \
                                                                                                   \
  uk_i32 uk_amdgpu_multi_mma_##name##_query_shared_memory_bytes(uk_i32 im, uk_i32 sm, uk_i32 in,   \
                                                                uk_i32 sn, uk_i32 ik) {            \
    Tile tile = {im, sm, in, sn, ik};                                                              \
    return lds_bytes_of_a(name, tile) + lds_bytes_of_b(name, tile);                                \
  }

UK_MATRIX_INTRINSICS(DEFINE_MULTI_MMA)
