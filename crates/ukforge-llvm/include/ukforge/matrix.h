// The dense single-block matrix instructions, as typed functions under IREE's names:
//
//   uk_mfma_f32_16x16x16_f16_c c = uk_mfma_f32_16x16x16_f16(a, b, c);    // A * B + C
//
// The types that end in _a, _b and _c are vectors of one lane's elements. Every lane of a full wave
// must make the call. Only what the arch has is declared; the UK_HAS_* macros say which groups.

#ifndef UKFORGE_MATRIX_H
#define UKFORGE_MATRIX_H

#include <ukforge/device.h>
#include <ukforge/isa.h>

// `__has_builtin` cannot tell: clang offers most MFMA builtins on every arch that has any.
#if defined(UK_ISA_GFX908_) || defined(UK_ISA_GFX90A_)
#define UK_HAS_MFMA_CDNA1_ONLY 1
#endif
#if defined(UK_ISA_GFX942_) || defined(UK_ISA_GFX950_)
#define UK_HAS_MFMA_CDNA3 1
#endif
#if defined(UK_ISA_GFX90A_) || defined(UK_HAS_MFMA_CDNA3)
#define UK_HAS_MFMA_CDNA2 1
#endif
#if defined(UK_ISA_GFX908_) || defined(UK_HAS_MFMA_CDNA2)
#define UK_HAS_MFMA 1
#endif
#ifdef UK_ISA_GFX950_
#define UK_HAS_MFMA_CDNA4 1
#endif
#ifdef UK_ISA_GFX1100_
#define UK_HAS_WMMA_RDNA3 1
#endif
#ifdef UK_ISA_GFX1200_
#define UK_HAS_WMMA_RDNA4 1
#endif
// The builtins of clang 21 take other arguments.
#if defined(UK_ISA_GFX1250_) && __clang_major__ >= 22
#define UK_HAS_WMMA_GFX1250 1
#endif

/// The bits of an 8-bit float. The intrinsic's name says of which format.
typedef uk_u8 uk_f8;

// Each line is X(name, size, depth, input, output, form, builtin, the builtin's operand type), for
// a size x depth matrix times a depth x size one.

// clang-format off
#define UK_MFMA_CDNA1_(X) \
  X(mfma_f32_16x16x4_f32,   16,  4, f32, f32, MFMA, mfma_f32_16x16x4f32,  uk_f32) \
  X(mfma_f32_32x32x2_f32,   32,  2, f32, f32, MFMA, mfma_f32_32x32x2f32,  uk_f32) \
  X(mfma_f32_16x16x16_f16,  16, 16, f16, f32, MFMA, mfma_f32_16x16x16f16, uk_f16x4) \
  X(mfma_f32_32x32x8_f16,   32,  8, f16, f32, MFMA, mfma_f32_32x32x8f16,  uk_f16x4)

#define UK_MFMA_CDNA1_ONLY_(X) \
  X(mfma_i32_16x16x16_i8,   16, 16, i8,   i32, MFMA, mfma_i32_16x16x16i8,  uk_i32) \
  X(mfma_i32_32x32x8_i8,    32,  8, i8,   i32, MFMA, mfma_i32_32x32x8i8,   uk_i32) \
  X(mfma_f32_16x16x8_bf16,  16,  8, bf16, f32, MFMA, mfma_f32_16x16x8bf16, UK_VECTOR(uk_i16, 2)) \
  X(mfma_f32_32x32x4_bf16,  32,  4, bf16, f32, MFMA, mfma_f32_32x32x4bf16, UK_VECTOR(uk_i16, 2))

#define UK_MFMA_CDNA2_(X) \
  X(mfma_f32_16x16x16_bf16, 16, 16, bf16, f32, MFMA, mfma_f32_16x16x16bf16_1k, UK_VECTOR(uk_i16, 4)) \
  X(mfma_f32_32x32x8_bf16,  32,  8, bf16, f32, MFMA, mfma_f32_32x32x8bf16_1k,  UK_VECTOR(uk_i16, 4)) \
  X(mfma_f64_16x16x4_f64,   16,  4, f64,  f64, MFMA, mfma_f64_16x16x4f64,      uk_f64)

#define UK_MFMA_CDNA3_(X) UK_MFMA_CDNA1_(X) UK_MFMA_CDNA2_(X) \
  X(mfma_i32_16x16x32_i8,   16, 32, i8, i32, MFMA, mfma_i32_16x16x32_i8, uk_i64) \
  X(mfma_i32_32x32x16_i8,   32, 16, i8, i32, MFMA, mfma_i32_32x32x16_i8, uk_i64)

// The same instructions take FNUZ on gfx942, and OCP's formats on gfx950. So code for
// both, gfx9-4-generic, has neither.
#define UK_MFMA_F8_(X, fp8, bf8) \
  X(mfma_f32_16x16x32_##fp8,         16, 32, f8, f32, MFMA, mfma_f32_16x16x32_fp8_fp8, uk_i64) \
  X(mfma_f32_16x16x32_##fp8##_##bf8, 16, 32, f8, f32, MFMA, mfma_f32_16x16x32_fp8_bf8, uk_i64) \
  X(mfma_f32_16x16x32_##bf8##_##fp8, 16, 32, f8, f32, MFMA, mfma_f32_16x16x32_bf8_fp8, uk_i64) \
  X(mfma_f32_16x16x32_##bf8,         16, 32, f8, f32, MFMA, mfma_f32_16x16x32_bf8_bf8, uk_i64) \
  X(mfma_f32_32x32x16_##fp8,         32, 16, f8, f32, MFMA, mfma_f32_32x32x16_fp8_fp8, uk_i64) \
  X(mfma_f32_32x32x16_##fp8##_##bf8, 32, 16, f8, f32, MFMA, mfma_f32_32x32x16_fp8_bf8, uk_i64) \
  X(mfma_f32_32x32x16_##bf8##_##fp8, 32, 16, f8, f32, MFMA, mfma_f32_32x32x16_bf8_fp8, uk_i64) \
  X(mfma_f32_32x32x16_##bf8,         32, 16, f8, f32, MFMA, mfma_f32_32x32x16_bf8_bf8, uk_i64)

/// UK_MATRIX_INTRINSICS(X) calls `X(name, size, depth, input, output, ...)` for each intrinsic that
/// this arch has.
#if defined(UK_ISA_GFX908_)
#define UK_MATRIX_INTRINSICS(X) UK_MFMA_CDNA1_(X) UK_MFMA_CDNA1_ONLY_(X)
#elif defined(UK_ISA_GFX90A_)
#define UK_MATRIX_INTRINSICS(X) UK_MFMA_CDNA1_(X) UK_MFMA_CDNA1_ONLY_(X) UK_MFMA_CDNA2_(X)
#elif defined(UK_ISA_GFX942_) && defined(UK_ISA_GENERIC_)
#define UK_MATRIX_INTRINSICS(X) UK_MFMA_CDNA3_(X)
#elif defined(UK_ISA_GFX942_)
#define UK_MATRIX_INTRINSICS(X) UK_MFMA_CDNA3_(X) UK_MFMA_F8_(X, f8e4m3fnuz, f8e5m2fnuz)
#elif defined(UK_ISA_GFX950_)
#define UK_MATRIX_INTRINSICS(X) UK_MFMA_CDNA3_(X) UK_MFMA_F8_(X, f8e4m3fn, f8e5m2) \
  X(mfma_f32_16x16x32_f16,  16, 32, f16,  f32, MFMA, mfma_f32_16x16x32_f16,  UK_VECTOR(uk_f16, 8)) \
  X(mfma_f32_32x32x16_f16,  32, 16, f16,  f32, MFMA, mfma_f32_32x32x16_f16,  UK_VECTOR(uk_f16, 8)) \
  X(mfma_f32_16x16x32_bf16, 16, 32, bf16, f32, MFMA, mfma_f32_16x16x32_bf16, UK_VECTOR(uk_bf16, 8)) \
  X(mfma_f32_32x32x16_bf16, 32, 16, bf16, f32, MFMA, mfma_f32_32x32x16_bf16, UK_VECTOR(uk_bf16, 8)) \
  X(mfma_i32_16x16x64_i8,   16, 64, i8,   i32, MFMA, mfma_i32_16x16x64_i8,   uk_i32x4) \
  X(mfma_i32_32x32x32_i8,   32, 32, i8,   i32, MFMA, mfma_i32_32x32x32_i8,   uk_i32x4) \
  X(mfma_f32_16x16x128_f8e4m3fn,        16, 128, f8, f32, FP8_FP8, mfma_scale_f32_16x16x128_f8f6f4, UK_VECTOR(uk_i32, 8)) \
  X(mfma_f32_16x16x128_f8e4m3fn_f8e5m2, 16, 128, f8, f32, FP8_BF8, mfma_scale_f32_16x16x128_f8f6f4, UK_VECTOR(uk_i32, 8)) \
  X(mfma_f32_16x16x128_f8e5m2_f8e4m3fn, 16, 128, f8, f32, BF8_FP8, mfma_scale_f32_16x16x128_f8f6f4, UK_VECTOR(uk_i32, 8)) \
  X(mfma_f32_16x16x128_f8e5m2,          16, 128, f8, f32, BF8_BF8, mfma_scale_f32_16x16x128_f8f6f4, UK_VECTOR(uk_i32, 8)) \
  X(mfma_f32_32x32x64_f8e4m3fn,         32,  64, f8, f32, FP8_FP8, mfma_scale_f32_32x32x64_f8f6f4,  UK_VECTOR(uk_i32, 8)) \
  X(mfma_f32_32x32x64_f8e4m3fn_f8e5m2,  32,  64, f8, f32, FP8_BF8, mfma_scale_f32_32x32x64_f8f6f4,  UK_VECTOR(uk_i32, 8)) \
  X(mfma_f32_32x32x64_f8e5m2_f8e4m3fn,  32,  64, f8, f32, BF8_FP8, mfma_scale_f32_32x32x64_f8f6f4,  UK_VECTOR(uk_i32, 8)) \
  X(mfma_f32_32x32x64_f8e5m2,           32,  64, f8, f32, BF8_BF8, mfma_scale_f32_32x32x64_f8f6f4,  UK_VECTOR(uk_i32, 8))
#elif defined(UK_ISA_GFX1100_)
#define UK_MATRIX_INTRINSICS(X) \
  X(wmmar3_f32_16x16x16_f16,  16, 16, f16,  f32, WMMA,   wmma_f32_16x16x16_f16,  UK_VECTOR(uk_f16, 16)) \
  X(wmmar3_f32_16x16x16_bf16, 16, 16, bf16, f32, WMMA,   wmma_f32_16x16x16_bf16, UK_VECTOR(uk_i16, 16)) \
  X(wmmar3_i32_16x16x16_i8,   16, 16, i8,   i32, SIGNED, wmma_i32_16x16x16_iu8,  uk_i32x4)
#elif defined(UK_ISA_GFX1200_)
#define UK_MATRIX_INTRINSICS(X) \
  X(wmmar4_f32_16x16x16_f16,             16, 16, f16,  f32, WMMA,   wmma_f32_16x16x16_f16,     UK_VECTOR(uk_f16, 256 / UK_WAVE_SIZE)) \
  X(wmmar4_f32_16x16x16_bf16,            16, 16, bf16, f32, WMMA,   wmma_f32_16x16x16_bf16,    UK_VECTOR(uk_i16, 256 / UK_WAVE_SIZE)) \
  X(wmmar4_i32_16x16x16_i8,              16, 16, i8,   i32, SIGNED, wmma_i32_16x16x16_iu8,     uk_wmma_bytes_) \
  X(wmmar4_f32_16x16x16_f8e4m3fn,        16, 16, f8,   f32, WMMA,   wmma_f32_16x16x16_fp8_fp8, uk_wmma_bytes_) \
  X(wmmar4_f32_16x16x16_f8e4m3fn_f8e5m2, 16, 16, f8,   f32, WMMA,   wmma_f32_16x16x16_fp8_bf8, uk_wmma_bytes_) \
  X(wmmar4_f32_16x16x16_f8e5m2_f8e4m3fn, 16, 16, f8,   f32, WMMA,   wmma_f32_16x16x16_bf8_fp8, uk_wmma_bytes_) \
  X(wmmar4_f32_16x16x16_f8e5m2,          16, 16, f8,   f32, WMMA,   wmma_f32_16x16x16_bf8_bf8, uk_wmma_bytes_)
#elif defined(UK_HAS_WMMA_GFX1250)
#define UK_WMMA_F8_(X, depth) \
  X(wmma_f32_16x16x##depth##_f8e4m3fn,        16, depth, f8, f32, BYTES, wmma_f32_16x16x##depth##_fp8_fp8, UK_VECTOR(uk_i32, depth / 8)) \
  X(wmma_f32_16x16x##depth##_f8e4m3fn_f8e5m2, 16, depth, f8, f32, BYTES, wmma_f32_16x16x##depth##_fp8_bf8, UK_VECTOR(uk_i32, depth / 8)) \
  X(wmma_f32_16x16x##depth##_f8e5m2_f8e4m3fn, 16, depth, f8, f32, BYTES, wmma_f32_16x16x##depth##_bf8_fp8, UK_VECTOR(uk_i32, depth / 8)) \
  X(wmma_f32_16x16x##depth##_f8e5m2,          16, depth, f8, f32, BYTES, wmma_f32_16x16x##depth##_bf8_bf8, UK_VECTOR(uk_i32, depth / 8))
#define UK_MATRIX_INTRINSICS(X) UK_WMMA_F8_(X, 64) UK_WMMA_F8_(X, 128) \
  X(wmma_f32_16x16x4_f32,   16,  4, f32,  f32, FLOATS,   wmma_f32_16x16x4_f32,   UK_VECTOR(uk_f32, 2)) \
  X(wmma_f32_16x16x32_f16,  16, 32, f16,  f32, FLOATS,   wmma_f32_16x16x32_f16,  UK_VECTOR(uk_f16, 16)) \
  X(wmma_f32_16x16x32_bf16, 16, 32, bf16, f32, FLOATS,   wmma_f32_16x16x32_bf16, UK_VECTOR(uk_bf16, 16)) \
  X(wmma_i32_16x16x64_i8,   16, 64, i8,   i32, INTEGERS, wmma_i32_16x16x64_iu8,  UK_VECTOR(uk_i32, 8))
#else
#define UK_MATRIX_INTRINSICS(X)
#endif
// clang-format on

/// The lanes that hold different parts of A, or of B. On gfx11, the others repeat the first 16.
#ifdef UK_HAS_WMMA_RDNA3
#define UK_MATRIX_OPERAND_LANES 16
#else
#define UK_MATRIX_OPERAND_LANES UK_WAVE_SIZE
#endif

// How each `form` calls its builtin

#if UK_WAVE_SIZE == 32
typedef UK_VECTOR(uk_i32, 2) uk_wmma_bytes_;
#else
typedef uk_i32 uk_wmma_bytes_;
#endif

#if defined(UK_HAS_WMMA_RDNA3) && UK_WAVE_SIZE == 32
#define UK_WMMA_BUILTIN_(name) __builtin_amdgcn_##name##_w32
#elif defined(UK_HAS_WMMA_RDNA3)
#define UK_WMMA_BUILTIN_(name) __builtin_amdgcn_##name##_w64
#elif UK_WAVE_SIZE == 32
#define UK_WMMA_BUILTIN_(name) __builtin_amdgcn_##name##_w32_gfx12
#else
#define UK_WMMA_BUILTIN_(name) __builtin_amdgcn_##name##_w64_gfx12
#endif

#define UK_CALL_MFMA_(name, a, b, c) __builtin_amdgcn_##name(a, b, c, 0, 0, 0)
#define UK_CALL_WMMA_(name, a, b, c) UK_WMMA_BUILTIN_(name)(a, b, c)
#define UK_CALL_SIGNED_(name, a, b, c) UK_WMMA_BUILTIN_(name)(true, a, true, b, c, false)
#define UK_CALL_FLOATS_(name, a, b, c)                                                             \
  __builtin_amdgcn_##name(false, a, false, b, 0, c, false, false)
#define UK_CALL_BYTES_(name, a, b, c) __builtin_amdgcn_##name(a, b, 0, c, false, false)
#define UK_CALL_INTEGERS_(name, a, b, c) __builtin_amdgcn_##name(true, a, true, b, c, false, false)
// Scales of zero make LLVM choose the instruction that has none.
#define UK_CALL_FP8_FP8_(name, a, b, c) __builtin_amdgcn_##name(a, b, c, 0, 0, 0, 0, 0, 0)
#define UK_CALL_FP8_BF8_(name, a, b, c) __builtin_amdgcn_##name(a, b, c, 0, 1, 0, 0, 0, 0)
#define UK_CALL_BF8_FP8_(name, a, b, c) __builtin_amdgcn_##name(a, b, c, 1, 0, 0, 0, 0, 0)
#define UK_CALL_BF8_BF8_(name, a, b, c) __builtin_amdgcn_##name(a, b, c, 1, 1, 0, 0, 0, 0)

#define UK_DEFINE_MATRIX_(name, size, depth, input, output, form, builtin, raw)                    \
  typedef UK_VECTOR(uk_##input, (size) * (depth) / UK_MATRIX_OPERAND_LANES) uk_##name##_a;         \
  typedef uk_##name##_a uk_##name##_b;                                                             \
  typedef UK_VECTOR(uk_##output, (size) * (size) / UK_WAVE_SIZE) uk_##name##_c;                    \
  UK_INLINE uk_##name##_c uk_##name(uk_##name##_a a, uk_##name##_b b, uk_##name##_c c) {           \
    typedef raw Raw;                                                                               \
    return UK_CALL_##form##_(builtin, __builtin_bit_cast(Raw, a), __builtin_bit_cast(Raw, b), c);  \
  }

UK_MATRIX_INTRINSICS(UK_DEFINE_MATRIX_)

#endif // UKFORGE_MATRIX_H
