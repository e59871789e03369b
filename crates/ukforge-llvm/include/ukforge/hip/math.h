// Math. As in C++, a name without `f` gives a float for floats, and a double for anything else.

#pragma clang system_header

/// What a mix of numbers is computed in. An integer counts as a double, even for `min` and `max`.
template <class... _T>
using __uk_promoted = __UK_IF(
    decltype((typename __hip_internal::conditional<__is_same(_T, float), float, double>::type() +
              ...)),
    (__UK_IS_NUMBER(_T) && ...));
#define __UK_FOR_INTEGERS(result, name)                                                            \
  template <class _T> __UK_DEVICE __UK_IF(result, __UK_IS_INTEGER(_T)) name(_T __x) {              \
    return name(double(__x));                                                                      \
  }
#define __UK_FOR_MIXES(name)                                                                       \
  template <class _A, class _B> __UK_DEVICE __uk_promoted<_A, _B> name(_A __a, _B __b) {           \
    return name(__uk_promoted<_A, _B>(__a), __uk_promoted<_A, _B>(__b));                           \
  }

#define __UK_EXTREMUM(name, beats)                                                                 \
  __UK_DEVICE float name(float __a, float __b) { return __builtin_f##name##f(__a, __b); }          \
  __UK_ONE_TYPE_OR_TWO(name, beats)
#ifdef __UK_PLAIN
#define __UK_ONE_TYPE_OR_TWO(name, beats)                                                          \
  template <class _A, class _B> __UK_ANYWHERE auto name(_A __a, _B __b) -> decltype(__a + __b) {   \
    typedef decltype(__a + __b) _T;                                                                \
    return _T(__b) beats _T(__a) || __a != __a ? _T(__b) : _T(__a);                                \
  }
template <class _T> __UK_DEVICE auto abs(_T __x) -> decltype(+__x) {
  return __builtin_elementwise_abs(+__x);
}
#else
#define __UK_ONE_TYPE_OR_TWO(name, beats)                                                          \
  template <class _T> __UK_DEVICE _T name(_T __a, _T __b) { return __a beats __b ? __a : __b; }    \
  __UK_DEVICE int name(int __a, int __b) { return __a beats __b ? __a : __b; }                     \
  __UK_DEVICE double name(double __a, double __b) { return __builtin_f##name(__a, __b); }          \
  __UK_FOR_MIXES(name)
#define __UK_ABSOLUTE(type, name)                                                                  \
  __UK_DEVICE type name(type __x) { return __builtin_elementwise_abs(__x); }
// clang-format off
__UK_ABSOLUTE(int, abs) __UK_ABSOLUTE(long, abs) __UK_ABSOLUTE(__uk_ll, abs)
__UK_ABSOLUTE(float, abs) __UK_ABSOLUTE(double, abs)
__UK_ABSOLUTE(long, labs) __UK_ABSOLUTE(__uk_ll, llabs)
#endif
__UK_EXTREMUM(min, <) __UK_EXTREMUM(max, >)

// Each kind of function comes as LLVM computes it alone, and as ROCm's device library does.
#define __UK_LLVM_1(type, name, builtin) __UK_DEVICE type name(type __x) { return builtin(__x); }
#define __UK_LLVM_2(type, name, builtin)                                                           \
  __UK_DEVICE type name(type __x, type __y) { return builtin(__x, __y); }
#define __UK_OCML(symbol, bits, ...) __device__ __VA_ARGS__ __asm__("__ocml_" #symbol "_f" #bits);

#define __UK_LLVM_FLOATS(name)                                                                     \
  __UK_LLVM_1(float, name##f, __builtin_##name##f) __UK_LLVM_1(float, name, __builtin_##name##f)
#define __UK_LLVM_UNARY(name)                                                                      \
  __UK_LLVM_FLOATS(name) __UK_LLVM_1(double, name, __builtin_##name) __UK_FOR_INTEGERS(double, name)
#define __UK_LLVM_BINARY(name)                                                                     \
  __UK_LLVM_2(float, name##f, __builtin_##name##f) __UK_LLVM_2(float, name, __builtin_##name##f)   \
  __UK_LLVM_2(double, name, __builtin_##name) __UK_FOR_MIXES(name)
#define __UK_OCML_DOUBLES(name)                                                                    \
  __UK_LLVM_FLOATS(name) __UK_OCML(name, 64, double name(double)) __UK_FOR_INTEGERS(double, name)
/// These are no standard C++, and a name without `f` always gives a double.
#define __UK_OCML_C(name, symbol, ...)                                                             \
  __UK_OCML(symbol, 32, float name##f(__UK_REPEAT(float, __VA_ARGS__)))                            \
  __UK_OCML(symbol, 64, double name(__UK_REPEAT(double, __VA_ARGS__)))
#define __UK_REPEAT(type, count) __UK_REPEAT_##count(type)
#define __UK_REPEAT_1(type) type
#define __UK_REPEAT_2(type) type, type
#define __UK_REPEAT_3(type) type, type, type
#define __UK_OCML_UNARY(name)                                                                      \
  __UK_OCML_C(name, name, 1) __UK_OCML(name, 32, float name(float)) __UK_FOR_INTEGERS(double, name)
#define __UK_OCML_BINARY(name)                                                                     \
  __UK_OCML_C(name, name, 2) __UK_OCML(name, 32, float name(float, float)) __UK_FOR_MIXES(name)
#define __UK_TEST(name)                                                                            \
  __UK_DEVICE bool name(float __x) { return __builtin_##name(__x); }                               \
  __UK_DEVICE bool name(double __x) { return __builtin_##name(__x); }                              \
  __UK_FOR_INTEGERS(bool, name)

__UK_LLVM_UNARY(fabs) __UK_LLVM_UNARY(sqrt) __UK_LLVM_UNARY(floor) __UK_LLVM_UNARY(ceil)
__UK_LLVM_UNARY(trunc) __UK_LLVM_UNARY(rint) __UK_LLVM_UNARY(nearbyint) __UK_LLVM_UNARY(round)
__UK_LLVM_BINARY(fmin) __UK_LLVM_BINARY(fmax) __UK_LLVM_BINARY(copysign)
__UK_OCML_DOUBLES(exp) __UK_OCML_DOUBLES(exp2)
__UK_OCML_DOUBLES(log) __UK_OCML_DOUBLES(log2) __UK_OCML_DOUBLES(log10)
__UK_LLVM_1(float, exp10f, __builtin_exp10f) __UK_OCML(exp10, 64, double exp10(double))
__UK_OCML_UNARY(sin) __UK_OCML_UNARY(cos) __UK_OCML_UNARY(tan)
__UK_OCML_UNARY(asin) __UK_OCML_UNARY(acos) __UK_OCML_UNARY(atan)
__UK_OCML_UNARY(sinh) __UK_OCML_UNARY(cosh) __UK_OCML_UNARY(tanh)
__UK_OCML_UNARY(asinh) __UK_OCML_UNARY(acosh) __UK_OCML_UNARY(atanh)
__UK_OCML_UNARY(expm1) __UK_OCML_UNARY(log1p) __UK_OCML_UNARY(cbrt)
__UK_OCML_UNARY(erf) __UK_OCML_UNARY(erfc) __UK_OCML_UNARY(lgamma) __UK_OCML_UNARY(tgamma)
__UK_OCML_BINARY(pow) __UK_OCML_BINARY(atan2) __UK_OCML_BINARY(hypot)
__UK_OCML_BINARY(fmod) __UK_OCML_BINARY(remainder) __UK_OCML_BINARY(nextafter)
__UK_OCML_C(sinpi, sinpi, 1) __UK_OCML_C(cospi, cospi, 1) __UK_OCML_C(erfinv, erfinv, 1)
__UK_OCML(pown, 32, float pow(float, int)) __UK_OCML(pown, 64, double pow(double, int))
__UK_TEST(isnan) __UK_TEST(isinf) __UK_TEST(isfinite) __UK_TEST(signbit)

#define __UK_IN_PRECISION(type, name, f)                                                           \
  __UK_DEVICE type fma##name(type __x, type __y, type __z) { return __builtin_fma##f(__x, __y, __z); } \
  __UK_DEVICE type ldexp##name(type __x, int __by) { return __builtin_ldexp##f(__x, __by); }       \
  __UK_DEVICE type frexp##name(type __x, int *__by) { return __builtin_frexp##f(__x, __by); }
__UK_IN_PRECISION(float, f, f) __UK_IN_PRECISION(float, , f) __UK_IN_PRECISION(double, , );
// clang-format on

template <class _A, class _B, class _C>
__UK_DEVICE __uk_promoted<_A, _B, _C> fma(_A __a, _B __b, _C __c) {
  typedef __uk_promoted<_A, _B, _C> _T;
  return fma(_T(__a), _T(__b), _T(__c));
}
template <class _T> __UK_DEVICE __UK_IF(double, __UK_IS_INTEGER(_T)) ldexp(_T __x, int __by) {
  return ldexp(double(__x), __by);
}

__UK_DEVICE float rsqrtf(float __x) {
  // The instruction takes a subnormal number for zero.
  bool __is_tiny = __x < 0x1p-126f;
  return __builtin_amdgcn_rsqf(__is_tiny ? __x * 0x1p24f : __x) * (__is_tiny ? 0x1p12f : 1);
}
__UK_DEVICE double rsqrt(double __x) {
  // One step of third order makes the instruction's guess good to a double's precision.
  double __guess = __builtin_amdgcn_rsq(__x), __error = fma(-__guess * __x, __guess, 1.);
  double __better = fma(__guess * __error, fma(__error, .375, .5), __guess);
  return __guess > 0 && isfinite(__guess) ? __better : __guess;
}

#define __UK_SINE_AND_COSINE(name, type, sine, cosine)                                             \
  __UK_DEVICE void name(type __x, type *__sine, type *__cosine) {                                  \
    *__sine = sine(__x), *__cosine = cosine(__x);                                                  \
  }
__UK_SINE_AND_COSINE(sincosf, float, sinf, cosf)
__UK_SINE_AND_COSINE(sincos, double, sin, cos)

#ifdef __UK_PLAIN
// clang-format off
__UK_SINE_AND_COSINE(sincos, float, sinf, cosf)
#define __UK_FOR_A_FLOAT(name)                                                                     \
  template <class _T> __UK_DEVICE __UK_IF(_T, __is_same(_T, float)) name(_T __x) { return name##f(__x); }
__UK_FOR_A_FLOAT(rsqrt) __UK_FOR_A_FLOAT(exp10) __UK_FOR_A_FLOAT(sinpi) __UK_FOR_A_FLOAT(cospi)
__UK_FOR_A_FLOAT(erfinv)
#else
__UK_OCML_BINARY(fdim) __UK_OCML_UNARY(logb) __UK_TEST(isnormal)
__UK_OCML_C(erfcinv, erfcinv, 1) __UK_OCML_C(erfcx, erfcx, 1) __UK_OCML_C(rcbrt, rcbrt, 1)
__UK_OCML_C(normcdf, ncdf, 1) __UK_OCML_C(normcdfinv, ncdfinv, 1)
__UK_OCML_C(j0, j0, 1) __UK_OCML_C(j1, j1, 1) __UK_OCML_C(y0, y0, 1) __UK_OCML_C(y1, y1, 1)
__UK_OCML_C(cyl_bessel_i0, i0, 1) __UK_OCML_C(cyl_bessel_i1, i1, 1)
__UK_OCML_C(rhypot, rhypot, 2) __UK_OCML_C(norm3d, len3, 3) __UK_OCML_C(rnorm3d, rlen3, 3)
__UK_SINE_AND_COSINE(sincospif, float, sinpif, cospif)
__UK_SINE_AND_COSINE(sincospi, double, sinpi, cospi)
__UK_DEVICE float fdividef(float __a, float __b) { return __a / __b; }

#define __UK_MORE_IN_PRECISION(type, name, bits)                                                   \
  __UK_OCML(ilogb, bits, int ilogb##name(type))                                                    \
  __UK_DEVICE long lrint##name(type __x) { return rint(__x); }                                     \
  __UK_DEVICE long lround##name(type __x) { return round(__x); }                                   \
  __UK_DEVICE __uk_ll llrint##name(type __x) { return rint(__x); }                                 \
  __UK_DEVICE __uk_ll llround##name(type __x) { return round(__x); }                               \
  __UK_DEVICE type scalbn##name(type __x, int __by) { return ldexp(__x, __by); }                   \
  __UK_DEVICE type modf##name(type __x, type *__whole) {                                           \
    *__whole = trunc(__x);                                                                         \
    return copysign(isinf(__x) ? 0 : __x - *__whole, __x);                                         \
  }
__UK_MORE_IN_PRECISION(float, f, 32) __UK_MORE_IN_PRECISION(float, , 32)
__UK_MORE_IN_PRECISION(double, , 64)
#endif
// clang-format on

#ifndef INFINITY
#define INFINITY (__builtin_inff())
#endif
#ifndef NAN
#define NAN (__builtin_nanf(""))
#endif
