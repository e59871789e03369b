// `__half` and `__half2`, on the compiler's `_Float16`.

#ifndef __UK_HIP_HALF_H
#define __UK_HIP_HALF_H
#pragma clang system_header

typedef _Float16 _Float16_2 __attribute__((ext_vector_type(2)));

struct __half_raw {
  union {
    _Float16 data;
    ushort x;
  };
};

struct __half2_raw {
  union {
    struct {
      __half_raw x, y;
    };
    _Float16_2 data;
  };
};

struct __half {
  union {
    _Float16 data;
    ushort __x;
  };
  __half() = default;
  constexpr __half(const __half_raw &__raw) : data(__raw.data) {}
  template <class _T, __UK_IF(int, __is_arithmetic(_T)) = 0>
  constexpr __half(_T __number) : data(_Float16(__number)) {}
  __UK_ANYWHERE operator __half_raw() const { return {data}; }
  constexpr float __wide() const { return data; }
#ifdef __UK_PLAIN
  constexpr operator float() const { return data; }
#elif !defined(__HIP_NO_HALF_CONVERSIONS__)
  template <class _T, __UK_IF(int, __is_arithmetic(_T)) = 0> constexpr operator _T() const {
    return data;
  }
#endif
};

struct __half2 {
  union {
    struct {
      __half x, y;
    };
    _Float16_2 data;
  };
  __half2() = default;
  constexpr __half2(const __half &__x, const __half &__y) : x(__x), y(__y) {}
  constexpr __half2(_Float16_2 __both) : data(__both) {}
  constexpr __half2(const __half2_raw &__raw) : data(__raw.data) {}
  __UK_ANYWHERE operator _Float16_2() const { return data; }
  __UK_ANYWHERE operator __half2_raw() const { return __builtin_bit_cast(__half2_raw, data); }
};

#ifndef HIP_NO_HALF
typedef __half half;
typedef __half2 half2;
#endif

#define __UK_ONE __half
#define __UK_TWO __half2
#define __UK_NAME(before, after) before##half##after
#define __UK_VALUE(number) number.data
#define __UK_HAS_UNORDERED_BOUNDS true
#ifdef __HIP_NO_HALF_OPERATORS__
#define __UK_OPERATORS(...)
#else
#define __UK_OPERATORS(...) __VA_ARGS__
#endif
#include "narrow_float.h"

// The hardware's own precision is more than a half can hold.
__UK_THROUGH_FLOAT(exp, __expf(__x))
__UK_THROUGH_FLOAT(exp2, __builtin_amdgcn_exp2f(__x))
__UK_THROUGH_FLOAT(exp10, __exp10f(__x))
__UK_THROUGH_FLOAT(log, 0x1.62e430p-1f * __log2f(__x))
__UK_THROUGH_FLOAT(log2, __log2f(__x))
__UK_THROUGH_FLOAT(log10, 0x1.344136p-2f * __log2f(__x))
__UK_OCML(sin, 16, _Float16 __uk_sin(_Float16))
__UK_OCML(cos, 16, _Float16 __uk_cos(_Float16))
__UK_THROUGH_FLOAT(sin, __uk_sin(__x))
__UK_THROUGH_FLOAT(cos, __uk_cos(__x))
__UK_DEVICE bool __hisinf(__half __a) { return isinf(__a.__wide()); }

// Each of a pair's results is 0 or 1. With `b`, both must hold.
#define __UK_PAIR_COMPARISON(name)                                                                 \
  __UK_FOR_PAIRS_2(__h##name##2, __h##name)                                                        \
  __UK_DEVICE bool __hb##name##2(__half2 __a, __half2 __b) {                                       \
    return __h##name(__a.x, __b.x) && __h##name(__a.y, __b.y);                                     \
  }
__UK_PAIR_COMPARISON(eq)
__UK_PAIR_COMPARISON(ne)
__UK_PAIR_COMPARISON(lt)
__UK_PAIR_COMPARISON(le)
__UK_PAIR_COMPARISON(gt)
__UK_PAIR_COMPARISON(ge)

__UK_ANYWHERE __half __float2half_rn(float __x) { return __x; }
__UK_ANYWHERE __half2 make_half2(__half __x, __half __y) { return {__x, __y}; }
__UK_ANYWHERE __half2 __half2half2(__half __x) { return {__x, __x}; }
__UK_ANYWHERE __half2 __float2half2_rn(float __x) { return {__x, __x}; }
__UK_ANYWHERE __half2 __floats2half2_rn(float __x, float __y) { return {__x, __y}; }

// HIP 6.3 ignores the direction in the names of the others, so they are left out.
#define __UK_WITH_INTEGER(short_name, integer)                                                     \
  __UK_ANYWHERE __half __##short_name##2half_rn(integer __x) { return __x; }                       \
  __UK_ANYWHERE integer __half2##short_name##_rz(__half __a) { return __a.data; }
__UK_WITH_INTEGER(short, short)
__UK_WITH_INTEGER(ushort, ushort)
__UK_WITH_INTEGER(int, int)
__UK_WITH_INTEGER(uint, uint)
__UK_WITH_INTEGER(ll, __uk_ll)
__UK_WITH_INTEGER(ull, __uk_ull)

#ifndef __UK_PLAIN
// As in HIP, these give -1 for true.
__UK_DEVICE __half2 __hisinf2(__half2 __a) { return {-__hisinf(__a.x), -__hisinf(__a.y)}; }
__UK_DEVICE __half2 __hisnan2(__half2 __a) { return {-__hisnan(__a.x), -__hisnan(__a.y)}; }
__UK_DIRECTED(_Float16, __uk_narrow, float, f16_f32)
__UK_DEVICE __half __float2half_rd(float __x) { return __uk_narrow_rd(__x); }
__UK_DEVICE __half __float2half_ru(float __x) { return __uk_narrow_ru(__x); }
__UK_DEVICE __half __float2half_rz(float __x) { return __uk_narrow_rz(__x); }
__UK_SHUFFLES(, __half)
__UK_SHUFFLES(, __half2)
#endif

#undef __UK_ONE
#undef __UK_TWO
#undef __UK_NAME
#undef __UK_VALUE
#undef __UK_OPERATORS
#undef __UK_HAS_UNORDERED_BOUNDS

#endif // __UK_HIP_HALF_H
