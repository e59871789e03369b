// Functions of `float` that need no device library.
//
// Each bound is in ulps of the result, and is held against doubles on the simulator. There, exp2,
// log2, the reciprocal and its root are correctly rounded; on a GPU, each may add one more ulp.
// NaN gives NaN, and subnormal numbers are kept unless the kernel flushes them.

#ifndef UKFORGE_MATH_H
#define UKFORGE_MATH_H

#include <ukforge/device.h>

#define UK_FMA_ __builtin_fmaf

/// e to the `x`, within 1 ulp.
UK_INLINE uk_f32 uk_exp(uk_f32 x) {
  // Past these, the result is zero or infinite. A NaN fails both comparisons.
  x = x < -104 ? -104 : x;
  x = x > 89 ? 89 : x;
  // log2(e) has two parts, so that the fraction keeps its last bits.
  uk_f32 whole = __builtin_rintf(x * 0x1.715476p0f);
  uk_f32 fraction = UK_FMA_(x, 0x1.4ae0cp-26f, UK_FMA_(x, 0x1.715476p0f, -whole));
  return __builtin_amdgcn_ldexpf(__builtin_amdgcn_exp2f(fraction), x == x ? (uk_i32)whole : 0);
}

/// The natural logarithm, within 2 ulps.
UK_INLINE uk_f32 uk_log(uk_f32 x) {
  // The instruction takes a subnormal number for zero.
  bool is_tiny = x < 0x1p-126f;
  uk_f32 binary = __builtin_amdgcn_logf(is_tiny ? x * 0x1p32f : x) - (is_tiny ? 32.0f : 0.0f);
  return binary * 0x1.62e43p-1f;
}

/// 1 / sqrt(x), within 1 ulp.
UK_INLINE uk_f32 uk_rsqrt(uk_f32 x) {
  bool is_tiny = x < 0x1p-126f;
  return __builtin_amdgcn_rsqf(is_tiny ? x * 0x1p32f : x) * (is_tiny ? 0x1p16f : 1.0f);
}

/// 1 / (1 + exp(-x)), within 3 ulps.
UK_INLINE uk_f32 uk_sigmoid(uk_f32 x) {
  uk_f32 power = uk_exp(-__builtin_fabsf(x));
  return (x < 0 ? power : 1.0f) * __builtin_amdgcn_rcpf(1 + power);
}

/// The hyperbolic tangent, within 2 ulps.
UK_INLINE uk_f32 uk_tanh(uk_f32 x) {
  uk_f32 size = __builtin_fabsf(x), square = x * x;
  uk_f32 series = UK_FMA_(-0.0057049864f, square, 0.0206390861f);
  series = UK_FMA_(series, square, -0.0537397154f);
  series = UK_FMA_(series, square, 0.133314416f);
  series = UK_FMA_(series, square, -0.333332807f);
  uk_f32 power = __builtin_amdgcn_exp2f(size * 0x1.715476p1f);
  uk_f32 large = UK_FMA_(-2.0f, __builtin_amdgcn_rcpf(power + 1), 1.0f);
  return __builtin_copysignf(size < 0.625f ? UK_FMA_(series * square, size, size) : large, x);
}

/// The error function, within 2 ulps.
UK_INLINE uk_f32 uk_erf(uk_f32 x) {
  uk_f32 size = __builtin_fabsf(x), square = x * x;
  uk_f32 series = UK_FMA_(7.85386073e-05f, square, -0.000801019312f);
  series = UK_FMA_(series, square, 0.00518832775f);
  series = UK_FMA_(series, square, -0.026853811f);
  series = UK_FMA_(series, square, 0.112835854f);
  series = UK_FMA_(series, square, -0.37612626f);
  series = UK_FMA_(series, square, 0.128379166f);
  // From 1 on, this is log2 of what the result lacks of 1. From 4 on, it lacks nothing.
  uk_f32 past = size > 4 ? 3 : size - 1;
  uk_f32 exponent = UK_FMA_(-3.12873854e-05f, past, 0.000417700561f);
  exponent = UK_FMA_(exponent, past, -0.002902654f);
  exponent = UK_FMA_(exponent, past, 0.0144939665f);
  exponent = UK_FMA_(exponent, past, -0.0599634275f);
  exponent = UK_FMA_(exponent, past, -1.21634638f);
  exponent = UK_FMA_(exponent, past, -3.80722523f);
  exponent = UK_FMA_(exponent, past, -2.66841674f);
  uk_f32 large = 1 - __builtin_amdgcn_exp2f(exponent);
  return __builtin_copysignf(size < 1 ? UK_FMA_(series, size, size) : large, x);
}

// The sine of `size` plus so many quarter turns. `size` is not negative.
UK_INLINE uk_f32 uk_sine_(uk_f32 size, uk_u32 quarters) {
  // The remainder after the nearest multiple of pi / 2, which has several parts.
  uk_f32 rest;
  if (size < 0x1p15f) {
    uk_f32 whole = __builtin_rintf(size * 0x1.45f306p-1f);
    rest = UK_FMA_(whole, 0x1.777a5cp-25f, UK_FMA_(whole, -0x1.921fb6p0f, size));
    rest = UK_FMA_(whole, 0x1.ee59dap-50f, rest);
    quarters += (uk_u32)whole;
  } else if (size <= 0x1p31f) {
    uk_f64 whole = __builtin_rint((uk_f64)size * 0x1.45f306dc9c883p-1);
    uk_f64 rough = __builtin_fma(whole, -0x1.921fb54442d18p0, (uk_f64)size);
    rest = (uk_f32)__builtin_fma(whole, -0x1.1a62633145c07p-54, rough);
    quarters += (uk_u32)whole;
  } else {
    return __builtin_nanf("");
  }
  uk_f32 square = rest * rest;
  uk_f32 sine = UK_FMA_(UK_FMA_(-0.000195052402f, square, 0.00833209045f), square, -0.166666538f);
  uk_f32 cosine = UK_FMA_(UK_FMA_(2.43751438e-05f, square, -0.00138866017f), square, 0.0416666195f);
  uk_f32 result = quarters & 1 ? UK_FMA_(UK_FMA_(cosine, square, -0.5f), square, 1.0f)
                               : UK_FMA_(sine * square, rest, rest);
  return quarters & 2 ? -result : result;
}

/// The sine, within 2 ulps. Past 2^31 either way, where floats are 40 turns apart, it is NaN.
UK_INLINE uk_f32 uk_sin(uk_f32 x) {
  return uk_sine_(__builtin_fabsf(x), __builtin_signbit(x) ? 2 : 0);
}

/// The cosine, likewise.
UK_INLINE uk_f32 uk_cos(uk_f32 x) { return uk_sine_(__builtin_fabsf(x), 1); }

#undef UK_FMA_

#endif // UKFORGE_MATH_H
