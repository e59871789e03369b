// uk_amdgpu_scaled_multi_mma_<intrinsic> and its LDS query, for each intrinsic that
// <ukforge/scaled_matrix.h> lists for the arch. The offsets of A, B and their scales count bytes.

#include "multi_mma.h"

#ifdef UK_HAS_MFMA_CDNA4
#include "direct_loop.h"
#define LOOP direct_loop
#define QUERY query_direct_lds_bytes
#else
#define LOOP nullptr
#define QUERY query_lds_bytes
#endif

#define DEFINE_SCALED_MULTI_MMA(name, size, ...)                                                   \
  UK_INLINE void multiply_##name(Step step, uk_u32 i, uk_u32 j, Sums *sums, uk_u32 at) {           \
    uk_u32 a_byte = i * UK_SCALE_BYTES, b_byte = j * UK_SCALE_BYTES;                               \
    sums->name[at] = uk_##name(step.a->name##_a[i], step.b->name##_b[j], sums->name[at],           \
                               step.a_scales->words[a_byte / 4] >> a_byte % 4 * 8,                 \
                               step.b_scales->words[b_byte / 4] >> b_byte % 4 * 8);                \
  }                                                                                                \
                                                                                                   \
  UK_INLINE Intrinsic describe_##name(void) {                                                      \
    return (Intrinsic){WORDS(uk_##name##_a), WORDS(uk_##name##_b),                                 \
                       WORDS(uk_##name##_c), size == 32 ? 4 : WORDS(uk_##name##_c),                \
                       UK_SCALE_BYTES,       UK_SCALE_LANES,                                       \
                       multiply_##name};                                                           \
  }                                                                                                \
                                                                                                   \
  void uk_amdgpu_scaled_multi_mma_##name(                                                          \
      const uk_u8 *a, uk_i64 a_offset, const uk_u8 *b, uk_i64 b_offset, const uk_u8 *a_scales,     \
      uk_i64 a_scales_offset, const uk_u8 *b_scales, uk_i64 b_scales_offset, uk_f32 *c,            \
      uk_i64 c_offset, uk_i64 c_stride, uk_u8 *lds, uk_i64 lds_offset, uk_i32 lds_bytes,           \
      uk_i32 k_steps, TILE_PARAMETERS) {                                                           \
    Inputs inputs = {a + a_offset, b + b_offset, a_scales + a_scales_offset,                       \
                     b_scales + b_scales_offset};                                                  \
    Accumulators sums = {(Word *)(c + c_offset), c_stride};                                        \
    multi_mma(describe_##name(), LOOP, TILE, inputs, sums, lds, lds_offset, lds_bytes, k_steps);   \
  }                                                                                                \
                                                                                                   \
  uk_i32 uk_amdgpu_scaled_multi_mma_##name##_query_shared_memory_bytes(TILE_PARAMETERS) {          \
    return QUERY(describe_##name(), TILE);                                                         \
  }

UK_SCALED_INTRINSICS(DEFINE_SCALED_MULTI_MMA)
