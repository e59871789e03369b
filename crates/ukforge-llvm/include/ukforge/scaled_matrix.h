// The matrix instructions of the MX formats, in which each 32 k of a row or column share a scale:
//
//   c = uk_mfma_scale_f32_16x16x128_f4e2m1fn(a, b, c, a_scales, b_scales);
//
// The types that end in _a and _b are a lane's words, with no gaps between elements. On gfx950 a
// lane has one scale, the lowest byte of `a_scales`. On gfx1250 lanes 0 to 15 have the four of
// their row. Every lane must make the call.

#ifndef UKFORGE_SCALED_MATRIX_H
#define UKFORGE_SCALED_MATRIX_H

#include <ukforge/matrix.h>

// Each format has its bits, and its number in the instruction.
// clang-format off
#define UK_SCALED_FORMATS_(X, stem, size, depth) \
  X(stem##_f8e4m3fn,          size, depth, 8, 8, 0, 0, stem) \
  X(stem##_f8e5m2,            size, depth, 8, 8, 1, 1, stem) \
  X(stem##_f6e2m3fn,          size, depth, 6, 6, 2, 2, stem) \
  X(stem##_f6e3m2fn,          size, depth, 6, 6, 3, 3, stem) \
  X(stem##_f4e2m1fn,          size, depth, 4, 4, 4, 4, stem) \
  X(stem##_f8e4m3fn_f4e2m1fn, size, depth, 8, 4, 0, 4, stem)
// clang-format on

/// UK_SCALED_INTRINSICS(X) calls `X(name, size, depth, A's bits, B's bits, ...)` for each one that
/// this arch has. UK_SCALE_LANES lanes hold different scales, UK_SCALE_BYTES of them each.
#if defined(UK_HAS_MFMA_CDNA4)
#define UK_SCALED_INTRINSICS(X)                                                                    \
  UK_SCALED_FORMATS_(X, mfma_scale_f32_16x16x128, 16, 128)                                         \
  UK_SCALED_FORMATS_(X, mfma_scale_f32_32x32x64, 32, 64)
#define UK_SCALE_LANES 64
#define UK_SCALE_BYTES 1
typedef UK_VECTOR(uk_i32, 8) uk_widest_factor_;
// The instruction can choose another byte, but LLVM 20 encodes that wrongly.
#define UK_MULTIPLY_SCALED_(stem, a_format, b_format)                                              \
  __builtin_amdgcn_##stem##_f8f6f4(left, right, c, a_format, b_format, 0, (uk_i32)a_scales, 0,     \
                                   (uk_i32)b_scales)
#elif defined(UK_HAS_WMMA_GFX1250)
#define UK_SCALED_INTRINSICS(X) UK_SCALED_FORMATS_(X, wmma_scale_f32_16x16x128, 16, 128)
#define UK_SCALE_LANES 16
#define UK_SCALE_BYTES 4
typedef UK_VECTOR(uk_i32, 16) uk_widest_factor_;
#define UK_MULTIPLY_SCALED_(stem, a_format, b_format)                                              \
  __builtin_amdgcn_##stem##_f8f6f4(a_format, left, b_format, right, 0, c, 0, 0, (uk_i32)a_scales,  \
                                   0, 0, (uk_i32)b_scales, false, false)
#else
#define UK_SCALED_INTRINSICS(X)
#endif

#define UK_DEFINE_SCALED_(name, size, depth, a_bits, b_bits, a_format, b_format, stem)             \
  typedef struct {                                                                                 \
    uk_u32 words[(size) * (depth) * (a_bits) / 32 / UK_WAVE_SIZE];                                 \
  } uk_##name##_a;                                                                                 \
  typedef struct {                                                                                 \
    uk_u32 words[(size) * (depth) * (b_bits) / 32 / UK_WAVE_SIZE];                                 \
  } uk_##name##_b;                                                                                 \
  typedef UK_VECTOR(uk_f32, (size) * (size) / UK_WAVE_SIZE) uk_##name##_c;                         \
  UK_INLINE uk_##name##_c uk_##name(uk_##name##_a a, uk_##name##_b b, uk_##name##_c c,             \
                                    uk_u32 a_scales, uk_u32 b_scales) {                            \
    uk_widest_factor_ left = {}, right = {};                                                       \
    __builtin_memcpy(&left, &a, sizeof a);                                                         \
    __builtin_memcpy(&right, &b, sizeof b);                                                        \
    return UK_MULTIPLY_SCALED_(stem, a_format, b_format);                                          \
  }

UK_SCALED_INTRINSICS(UK_DEFINE_SCALED_)

#endif // UKFORGE_SCALED_MATRIX_H
