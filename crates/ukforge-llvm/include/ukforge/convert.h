// Between `float` and the floats of 8 bits and fewer, with the same numbers on every arch.
//
//   uk_u8 bits = uk_to_f8e4m3fn(x);        x = uk_from_f8e4m3fn(bits);
//   uk_u32 word = uk_to_f8e4m3fn_x4(xs);   xs = uk_from_f8e4m3fn_x4(word);
//
// A number is rounded to the nearest, ties to even, and one that is too large, or infinite, becomes
// the largest of its sign. NaN stays NaN; a format that has none takes it for an infinity.
// In a word, the first element is in the lowest bits. Words use the arch's instructions, if any.

#ifndef UKFORGE_CONVERT_H
#define UKFORGE_CONVERT_H

#include <ukforge/device.h>
#include <ukforge/isa.h>

typedef UK_VECTOR(uk_f32, 8) uk_f32x8;

// `largest` and `nan` are codes. A format with no NaN has 0 there, and one whose NaN is the sign
// bit has no negative zero.
typedef struct {
  uk_u32 bits, mantissa_bits, bias, largest, nan;
} uk_format_;

UK_INLINE uk_f32 uk_power_of_two_(uk_u32 biased) {
  return __builtin_bit_cast(uk_f32, biased << 23);
}

UK_INLINE uk_f32 uk_decode_(uk_format_ format, uk_u32 code) {
  const uk_u32 sign = 1u << (format.bits - 1), size = code & (sign - 1);
  // It goes through a half, whose subnormal numbers no kernel flushes.
  uk_u32 moved = (code & sign) << (16 - format.bits) | size << (10 - format.mantissa_bits);
  uk_f32 value = (uk_f32) __builtin_bit_cast(uk_f16, (uk_u16)moved);
  value *= uk_power_of_two_(127 + 15 - format.bias);
  // A half has no numbers with the highest exponent of E5M2FNUZ.
  if (format.nan == sign && format.mantissa_bits == 2 && size >= 0x7c)
    value = __builtin_copysignf((uk_f32)(size - 0x78) * 0x1p13f, code & sign ? -1.0f : 1.0f);
  // The OCP's E5M2 is the top of a half, with its infinities and NaNs.
  bool is_nan = format.nan == sign ? (code & 0xff) == sign : format.nan == 0x7f && size == 0x7f;
  return is_nan ? __builtin_nanf("") : value;
}

UK_INLINE uk_u32 uk_encode_(uk_format_ format, uk_f32 value) {
  const uk_u32 sign = 1u << (format.bits - 1), dropped = 23 - format.mantissa_bits;
  uk_f32 size = __builtin_fminf(__builtin_fabsf(value), uk_decode_(format, format.largest));
  // Adding a power of two whose ulp is the format's spacing rounds, and leaves the mantissa.
  const uk_u32 least = 128 - format.bias;
  uk_u32 exponent = __builtin_elementwise_max(__builtin_bit_cast(uk_u32, size) >> 23, least);
  uk_u32 mantissa = __builtin_bit_cast(uk_u32, size + uk_power_of_two_(exponent + dropped)) & 0xff;
  uk_u32 code = ((exponent - least) << format.mantissa_bits) + mantissa;
  if (format.nan != sign || code)
    code |= __builtin_bit_cast(uk_u32, value) >> (32 - format.bits) & sign;
  return format.nan && value != value ? format.nan : code;
}

#define UK_DEFINE_FORMAT_(name, ...)                                                               \
  UK_INLINE uk_u8 uk_to_##name(uk_f32 value) {                                                     \
    const uk_format_ format = {__VA_ARGS__};                                                       \
    return (uk_u8)uk_encode_(format, value);                                                       \
  }                                                                                                \
  UK_INLINE uk_f32 uk_from_##name(uk_u8 code) {                                                    \
    const uk_format_ format = {__VA_ARGS__};                                                       \
    return uk_decode_(format, code);                                                               \
  }

UK_DEFINE_FORMAT_(f8e4m3fn, 8, 3, 7, 0x7e, 0x7f)
UK_DEFINE_FORMAT_(f8e5m2, 8, 2, 15, 0x7b, 0x7e)
UK_DEFINE_FORMAT_(f8e4m3fnuz, 8, 3, 8, 0x7f, 0x80)
UK_DEFINE_FORMAT_(f8e5m2fnuz, 8, 2, 16, 0x7f, 0x80)
UK_DEFINE_FORMAT_(f6e2m3fn, 6, 3, 1, 0x1f, 0)
UK_DEFINE_FORMAT_(f6e3m2fn, 6, 2, 3, 0x1f, 0)
UK_DEFINE_FORMAT_(f4e2m1fn, 4, 1, 1, 0x7, 0)

/// The value of an MX block's scale.
UK_INLINE uk_f32 uk_from_f8e8m0fnu(uk_u8 code) {
  return code == 0xff ? __builtin_nanf("") : code ? uk_power_of_two_(code) : 0x1p-127f;
}

#define UK_DEFINE_WORD_IN_C_(name, count)                                                          \
  UK_INLINE uk_u32 uk_to_##name##_x##count(uk_f32x##count values) {                                \
    uk_u32 word = 0;                                                                               \
    for (uk_u32 at = 0; at < count; ++at)                                                          \
      word |= (uk_u32)uk_to_##name(values[at]) << at * (32 / count);                               \
    return word;                                                                                   \
  }                                                                                                \
  UK_INLINE uk_f32x##count uk_from_##name##_x##count(uk_u32 word) {                                \
    uk_f32x##count values = {};                                                                    \
    for (uk_u32 at = 0; at < count; ++at)                                                          \
      values[at] = uk_from_##name((uk_u8)(word >> at * (32 / count)));                             \
    return values;                                                                                 \
  }

// The instructions would turn a number that is too large into NaN or an infinity.
#define UK_DEFINE_WORD_(name, own, largest)                                                        \
  UK_INLINE uk_u32 uk_to_##name##_x4(uk_f32x4 x) {                                                 \
    for (uk_u32 at = 0; at < 4; ++at)                                                              \
      x[at] = x[at] == x[at] ? __builtin_amdgcn_fmed3f(x[at], -largest, largest) : x[at];          \
    uk_i32 low = __builtin_amdgcn_cvt_pk_##own##_f32(x.x, x.y, 0, false);                          \
    return (uk_u32)__builtin_amdgcn_cvt_pk_##own##_f32(x.z, x.w, low, true);                       \
  }                                                                                                \
  UK_INLINE uk_f32x4 uk_from_##name##_x4(uk_u32 word) {                                            \
    return __builtin_shufflevector(__builtin_amdgcn_cvt_pk_f32_##own((uk_i32)word, false),         \
                                   __builtin_amdgcn_cvt_pk_f32_##own((uk_i32)word, true), 0, 1, 2, \
                                   3);                                                             \
  }

// The same instructions take FNUZ on gfx942 and the OCP's formats later, so gfx9-4-generic has
// none.
#if defined(UK_ISA_GFX942_) && !defined(UK_ISA_GENERIC_)
UK_DEFINE_WORD_(f8e4m3fnuz, fp8, 240.0f)
UK_DEFINE_WORD_(f8e5m2fnuz, bf8, 57344.0f)
#else
UK_DEFINE_WORD_IN_C_(f8e4m3fnuz, 4)
UK_DEFINE_WORD_IN_C_(f8e5m2fnuz, 4)
#endif

#if defined(UK_ISA_GFX950_) || defined(UK_ISA_GFX1200_) || defined(UK_ISA_GFX1250_)
UK_DEFINE_WORD_(f8e4m3fn, fp8, 448.0f)
UK_DEFINE_WORD_(f8e5m2, bf8, 57344.0f)
#else
UK_DEFINE_WORD_IN_C_(f8e4m3fn, 4)
UK_DEFINE_WORD_IN_C_(f8e5m2, 4)
#endif

#ifdef UK_ISA_GFX950_
UK_INLINE uk_u32 uk_to_f4e2m1fn_x8(uk_f32x8 x) {
  uk_u32 word = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(0, x[0], x[1], 1, 0);
  word = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(word, x[2], x[3], 1, 1);
  word = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(word, x[4], x[5], 1, 2);
  return __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(word, x[6], x[7], 1, 3);
}

UK_INLINE uk_f32x8 uk_from_f4e2m1fn_x8(uk_u32 word) {
  uk_f32x8 x = {};
  // The instruction can choose a byte, but LLVM 20 encodes that wrongly.
  x.s01 = __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(word, 1, 0);
  x.s23 = __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(word >> 8, 1, 0);
  x.s45 = __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(word >> 16, 1, 0);
  x.s67 = __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(word >> 24, 1, 0);
  return x;
}
#else
UK_DEFINE_WORD_IN_C_(f4e2m1fn, 8)
#endif

#undef UK_DEFINE_FORMAT_
#undef UK_DEFINE_WORD_IN_C_
#undef UK_DEFINE_WORD_

#endif // UKFORGE_CONVERT_H
