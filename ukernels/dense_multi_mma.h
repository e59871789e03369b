// Defines a multi_mma with IREE's ABI, and its LDS query.

#pragma once

#include "multi_mma.h"

// MFMA's 32x32 and f64 results come in groups of adjacent rows, and IREE lays C out by those.
#define GROUP_WORDS(name, size, output)                                                            \
  (sizeof(uk_##output) == 8 ? 2 : size == 32 ? 4 : WORDS(uk_##name##_c))

// `loop` is a `Loop` or null, and `query` gives the bytes of LDS.
#define DEFINE_DENSE(family, loop, query, name, size, input, output)                               \
  UK_INLINE void multiply_##name(Step step, uk_u32 i, uk_u32 j, Sums *sums, uk_u32 at) {           \
    sums->name[at] = uk_##name(step.a->name##_a[i], step.b->name##_b[j], sums->name[at]);          \
  }                                                                                                \
                                                                                                   \
  UK_INLINE Intrinsic describe_##name(void) {                                                      \
    return (Intrinsic){WORDS(uk_##name##_a), WORDS(uk_##name##_b), WORDS(uk_##name##_c),           \
                       GROUP_WORDS(name, size, output), .multiply = multiply_##name};              \
  }                                                                                                \
                                                                                                   \
  void uk_amdgpu_##family##_##name(const uk_##input *a, uk_i64 a_offset, const uk_##input *b,      \
                                   uk_i64 b_offset, uk_##output *c, uk_i64 c_offset,               \
                                   uk_i64 c_stride, uk_u8 *lds, uk_i64 lds_offset,                 \
                                   uk_i32 lds_bytes, uk_i32 k_steps, TILE_PARAMETERS) {            \
    Inputs inputs = {.a = a + a_offset, .b = b + b_offset};                                        \
    Accumulators sums = {(Word *)(c + c_offset), c_stride * WORDS(uk_##output)};                   \
    multi_mma(describe_##name(), loop, TILE, inputs, sums, lds, lds_offset, lds_bytes, k_steps);   \
  }                                                                                                \
                                                                                                   \
  uk_i32 uk_amdgpu_##family##_##name##_query_shared_memory_bytes(TILE_PARAMETERS) {                \
    return query(describe_##name(), TILE);                                                         \
  }
