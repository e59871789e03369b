// HIP's 8-bit floats. Where the hardware converts one kind, FNUZ or OCP, only that kind exists.

#ifndef __UK_HIP_FP8_H
#define __UK_HIP_FP8_H
#pragma clang system_header

#include "hip_bf16.h"
#include "hip_fp16.h"

#if defined(__gfx940__) || defined(__gfx941__) || defined(__gfx942__)
#define HIP_FP8_TYPE_FNUZ 1
#define HIP_FP8_TYPE_OCP 0
#elif defined(__gfx950__) || defined(__GFX12__)
#define HIP_FP8_TYPE_FNUZ 0
#define HIP_FP8_TYPE_OCP 1
#else
#define HIP_FP8_TYPE_FNUZ 1
#define HIP_FP8_TYPE_OCP 1
#endif
#define HIP_FP8_CVT_FAST_PATH (HIP_FP8_TYPE_FNUZ != HIP_FP8_TYPE_OCP)

enum __hip_fp8_interpretation_t { __HIP_E4M3, __HIP_E5M2, __HIP_E4M3_FNUZ, __HIP_E5M2_FNUZ };
enum __hip_saturation_t { __HIP_NOSAT, __HIP_SATFINITE };
typedef uchar __hip_fp8_storage_t;
typedef ushort __hip_fp8x2_storage_t;
typedef uint __hip_fp8x4_storage_t;

struct __uk_fp8_format {
  bool __is_fnuz, __is_e4m3;
  int __mantissa_bits, __least_exponent;
  /// The code of the largest finite number.
  uint __top;

  __UK_DEVICE __uk_fp8_format(__hip_fp8_interpretation_t __kind)
      : __is_fnuz(__kind >= __HIP_E4M3_FNUZ), __is_e4m3(__kind % 2 == 0),
        __mantissa_bits(__is_e4m3 ? 3 : 2), __least_exponent((__is_e4m3 ? -6 : -14) - __is_fnuz),
        __top(__is_fnuz   ? 0x7f
              : __is_e4m3 ? 0x7e
                          : 0x7b) {
    if (__is_fnuz ? !HIP_FP8_TYPE_FNUZ : !HIP_FP8_TYPE_OCP)
      __builtin_trap();
  }

  __UK_DEVICE float __size(uint __code) const {
    int __exponent = __code >> __mantissa_bits, __above_least = max(__exponent - 1, 0);
    return ldexpf(__code - (__above_least << __mantissa_bits),
                  __least_exponent + __above_least - __mantissa_bits);
  }

  __UK_DEVICE float __decode(uint __code) const {
#if HIP_FP8_CVT_FAST_PATH
    return __is_e4m3 ? __builtin_amdgcn_cvt_f32_fp8(__code, 0)
                     : __builtin_amdgcn_cvt_f32_bf8(__code, 0);
#else
    uint __rest = __code & 0x7f;
    float __value = __rest <= __top ? __size(__rest) : __rest == 0x7c ? INFINITY : NAN;
    return __is_fnuz && __code == 0x80 ? NAN : __code & 0x80 ? -__value : __value;
#endif
  }

  /// As in HIP, an infinity saturates where the hardware does not convert.
  __UK_DEVICE float __widen(uint __code, bool __saturates = !HIP_FP8_CVT_FAST_PATH) const {
    float __x = __decode(__code);
    return __saturates && isinf(__x) ? copysign(__size(__top), __x) : __x;
  }

  template <class _T> __UK_DEVICE uchar __encode_in_software(_T __x, bool __saturates) const {
    uint __sign = signbit(__x) ? 0x80 : 0;
    if (!__is_fnuz && isnan(__x))
      return __sign | 0x7f;
    if (!(fabs(__x) <= __size(__top)))
      return __saturates ? __sign | __top : __is_fnuz ? 0x80 : __sign | (__top + 1);
    int __exponent;
    frexp(__x, &__exponent);
    __exponent = __x == 0 ? __least_exponent : max(__exponent - 1, __least_exponent);
    uint __code = rint(ldexp(fabs(__x), __mantissa_bits - __exponent));
    __code += (__exponent - __least_exponent) << __mantissa_bits;
    return __is_fnuz && __code == 0 ? 0 : __sign | __code;
  }

  __UK_DEVICE uchar __encode(float __x, bool __saturates) const {
#if HIP_FP8_CVT_FAST_PATH
    if (__saturates && isfinite(__x))
      __x = __builtin_amdgcn_fmed3f(__x, __size(__top), -__size(__top));
    return __is_e4m3 ? __builtin_amdgcn_cvt_pk_fp8_f32(__x, __x, 0, false)
                     : __builtin_amdgcn_cvt_pk_bf8_f32(__x, __x, 0, false);
#else
    return __encode_in_software(__x, __saturates);
#endif
  }
};

__UK_DEVICE __hip_fp8_storage_t __hip_cvt_float_to_fp8(float __x, __hip_saturation_t __saturation,
                                                       __hip_fp8_interpretation_t __kind) {
  return __uk_fp8_format(__kind).__encode(__x, __saturation == __HIP_SATFINITE);
}
__UK_DEVICE __hip_fp8_storage_t __hip_cvt_double_to_fp8(double __x, __hip_saturation_t __saturation,
                                                        __hip_fp8_interpretation_t __kind) {
  return __uk_fp8_format(__kind).__encode_in_software(__x, __saturation == __HIP_SATFINITE);
}
__UK_DEVICE __half_raw __hip_cvt_fp8_to_halfraw(__hip_fp8_storage_t __code,
                                                __hip_fp8_interpretation_t __kind) {
  return {_Float16(__uk_fp8_format(__kind).__decode(__code))};
}

// A pair is not made from numbers here, since HIP 6.3 forgets to saturate that on gfx942.
#define __UK_FP8(format, kind)                                                                     \
  struct __hip_fp8_##format {                                                                      \
    __hip_fp8_storage_t __x;                                                                       \
    __hip_fp8_##format() = default;                                                                \
    __UK_DEVICE __hip_fp8_##format(float __a)                                                      \
        : __x(__hip_cvt_float_to_fp8(__a, __HIP_SATFINITE, kind)) {}                               \
    __UK_DEVICE __hip_fp8_##format(double __a)                                                     \
        : __x(__hip_cvt_double_to_fp8(__a, __HIP_SATFINITE, kind)) {}                              \
    template <class _T, __UK_IF(int, __UK_IS_INTEGER(_T)) = 0>                                     \
    __UK_DEVICE __hip_fp8_##format(_T __a) : __hip_fp8_##format(float(__a)) {}                     \
    __UK_DEVICE __hip_fp8_##format(__half __a) : __hip_fp8_##format(__a.__wide()) {}               \
    __UK_DEVICE __hip_fp8_##format(__hip_bfloat16 __a) : __hip_fp8_##format(__a.__wide()) {}       \
    __UK_DEVICE operator float() const { return __uk_fp8_format(kind).__widen(__x); }              \
    __UK_DEVICE operator double() const { return __uk_fp8_format(kind).__widen(__x, true); }       \
    __UK_DEVICE operator __half() const { return __hip_cvt_fp8_to_halfraw(__x, kind); }            \
    __UK_DEVICE operator __hip_bfloat16() const { return operator float(); }                       \
  };                                                                                               \
  struct __hip_fp8x2_##format {                                                                    \
    __hip_fp8x2_storage_t __x;                                                                     \
    __UK_DEVICE operator float2() const {                                                          \
      __uk_fp8_format __format = kind;                                                             \
      return {__format.__widen(__x & 0xff), __format.__widen(__x >> 8)};                           \
    }                                                                                              \
  };                                                                                               \
  struct __hip_fp8x4_##format {                                                                    \
    __hip_fp8x4_storage_t __x;                                                                     \
    __hip_fp8x4_##format() = default;                                                              \
    __UK_DEVICE __hip_fp8x4_##format(float4 __a) {                                                 \
      __hip_fp8_##format __each[] = {__a.x, __a.y, __a.z, __a.w};                                  \
      __x = __builtin_bit_cast(uint, __each);                                                      \
    }                                                                                              \
    __UK_DEVICE operator float4() const {                                                          \
      float2 __low = __hip_fp8x2_##format{ushort(__x)};                                            \
      float2 __high = __hip_fp8x2_##format{ushort(__x >> 16)};                                     \
      return {__low.x, __low.y, __high.x, __high.y};                                               \
    }                                                                                              \
  };
#if HIP_FP8_TYPE_FNUZ
__UK_FP8(e4m3_fnuz, __HIP_E4M3_FNUZ)
__UK_FP8(e5m2_fnuz, __HIP_E5M2_FNUZ)
#endif
#if HIP_FP8_TYPE_OCP
__UK_FP8(e4m3, __HIP_E4M3)
__UK_FP8(e5m2, __HIP_E5M2)
#endif

#endif // __UK_HIP_FP8_H
