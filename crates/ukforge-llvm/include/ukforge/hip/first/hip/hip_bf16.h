// `__hip_bfloat16` and its pair. Each operation is done in floats, and then rounded.

#ifndef __UK_HIP_BF16_H
#define __UK_HIP_BF16_H
#pragma clang system_header

#include "../../bfloat16.h"

struct __hip_bfloat16_raw {
  ushort x;
};

struct alignas(4) __hip_bfloat162_raw {
  ushort x, y;
};

struct __hip_bfloat16 {
  ushort __x;
  __hip_bfloat16() = default;
  constexpr __hip_bfloat16(const __hip_bfloat16_raw &__raw) : __x(__raw.x) {}
  constexpr __hip_bfloat16(float __number) : __x(__uk_to_bfloat16(__number)) {}
  template <class _T, __UK_IF(int, __is_arithmetic(_T)) = 0>
  constexpr __hip_bfloat16(_T __number) : __hip_bfloat16(__narrow(__number)) {}
  /// Unlike the constructor, this rounds twice.
  template <class _T, __UK_IF(int, __is_arithmetic(_T)) = 0>
  __UK_ANYWHERE __hip_bfloat16 &operator=(_T __number) {
    return *this = __hip_bfloat16(float(__number));
  }
  constexpr float __wide() const { return __uint_as_float(uint(__x) << 16); }
  constexpr operator __hip_bfloat16_raw() const { return {__x}; }
  constexpr operator float() const { return __wide(); }
#ifndef __UK_PLAIN
  template <class _T, __UK_IF(int, __UK_IS_INTEGER(_T)) = 0> constexpr operator _T() const {
    return __wide();
  }
#endif

private:
  /// A float that was rounded away from zero is moved back and made odd, so as not to look a tie.
  static constexpr float __narrow(double __wide) {
    float __near = __wide;
    bool __grew = __wide > 0 ? __near > __wide : __near < __wide;
    return __grew ? __uint_as_float((__float_as_uint(__near) - 1) | 1) : __near;
  }
};

struct alignas(4) __hip_bfloat162 {
  __hip_bfloat16 x, y;
  __hip_bfloat162() = default;
  constexpr __hip_bfloat162(const __hip_bfloat16 &__x, const __hip_bfloat16 &__y)
      : x(__x), y(__y) {}
  constexpr __hip_bfloat162(const __hip_bfloat162_raw &__raw)
      : x(__hip_bfloat16_raw{__raw.x}), y(__hip_bfloat16_raw{__raw.y}) {}
  constexpr operator __hip_bfloat162_raw() const { return {x.__x, y.__x}; }
};

#define __UK_ONE __hip_bfloat16
#define __UK_TWO __hip_bfloat162
#define __UK_NAME(before, after) before##bfloat16##after
#define __UK_VALUE(number) number.__wide()
#define __UK_OPERATORS(...) __VA_ARGS__
#define __UK_HAS_UNORDERED_BOUNDS false
#include "../../narrow_float.h"

__UK_THROUGH_FLOAT(exp, expf(__x))
__UK_THROUGH_FLOAT(exp2, exp2f(__x))
__UK_THROUGH_FLOAT(exp10, exp10f(__x))
__UK_THROUGH_FLOAT(log, logf(__x))
__UK_THROUGH_FLOAT(log2, log2f(__x))
__UK_THROUGH_FLOAT(log10, log10f(__x))
__UK_THROUGH_FLOAT(sin, sinf(__x))
__UK_THROUGH_FLOAT(cos, cosf(__x))
__UK_FOR_PAIRS_2(__hmin2, __hmin)
__UK_FOR_PAIRS_2(__hmax2, __hmax)
__UK_DEVICE int __hisinf(__hip_bfloat16 __a) { return isinf(__a.__wide()); }
__UK_ANYWHERE __hip_bfloat16 __double2bfloat16(double __x) { return __x; }
__UK_ANYWHERE __hip_bfloat162 __bfloat162bfloat162(__hip_bfloat16 __x) { return {__x, __x}; }

#undef __UK_ONE
#undef __UK_TWO
#undef __UK_NAME
#undef __UK_VALUE
#undef __UK_OPERATORS
#undef __UK_HAS_UNORDERED_BOUNDS

#endif // __UK_HIP_BF16_H
