// What `__half` and `__hip_bfloat16` share. Each includes this once, after it has defined:
//   __UK_ONE, __UK_TWO   the scalar type and the pair
//   __UK_NAME(a, b)      a name with `half` or `bfloat16` between the two parts
//   __UK_VALUE(x)        a scalar as the type that it is computed in
//   __UK_OPERATORS(...)  its arguments, unless the source has turned operators off
//   __UK_HAS_UNORDERED_BOUNDS   whether `<=` and `>=` hold for a NaN

#pragma clang system_header

#define __UK_FOR_PAIRS_1(name, each)                                                               \
  __UK_DEVICE __UK_TWO name(__UK_TWO __a) { return {each(__a.x), each(__a.y)}; }
#define __UK_FOR_PAIRS_2(name, each)                                                               \
  __UK_DEVICE __UK_TWO name(__UK_TWO __a, __UK_TWO __b) {                                          \
    return {each(__a.x, __b.x), each(__a.y, __b.y)};                                               \
  }

#ifdef __UK_PLAIN
/// With a plain number, it counts as a float. In HIP that is ambiguous.
#define __UK_WITH_NUMBERS(op)                                                                      \
  template <class _T, __UK_IF(int, __is_arithmetic(_T)) = 0>                                       \
  __UK_ANYWHERE auto operator op(__UK_ONE __a, _T __b) {                                           \
    return float(__a) op __b;                                                                      \
  }                                                                                                \
  template <class _T, __UK_IF(int, __is_arithmetic(_T)) = 0>                                       \
  __UK_ANYWHERE auto operator op(_T __a, __UK_ONE __b) {                                           \
    return __a op float(__b);                                                                      \
  }
#else
#define __UK_WITH_NUMBERS(op)
#endif

#define __UK_ARITHMETIC(name, pair_name, op, assign)                                               \
  __UK_ANYWHERE __UK_ONE name(__UK_ONE __a, __UK_ONE __b) {                                        \
    return __UK_VALUE(__a) op __UK_VALUE(__b);                                                     \
  }                                                                                                \
  __UK_FOR_PAIRS_2(pair_name, name)                                                                \
  __UK_OPERATORS(__UK_ARITHMETIC_OPERATOR(__UK_ONE, name, op, assign) __UK_ARITHMETIC_OPERATOR(    \
      __UK_TWO, pair_name, op, assign) __UK_WITH_NUMBERS(op))
#define __UK_ARITHMETIC_OPERATOR(type, name, op, assign)                                           \
  __UK_DEVICE type operator op(const type &__a, const type &__b) { return name(__a, __b); }        \
  __UK_DEVICE type &operator assign(type &__a, type __b) { return __a = name(__a, __b); }
__UK_ARITHMETIC(__hadd, __hadd2, +, +=)
__UK_ARITHMETIC(__hsub, __hsub2, -, -=)
__UK_ARITHMETIC(__hmul, __hmul2, *, *=)
__UK_ARITHMETIC(__hdiv, __h2div, /, /=)

__UK_ANYWHERE __UK_ONE __hneg(__UK_ONE __a) { return __a.__x ^= 0x8000, __a; }
__UK_ANYWHERE __UK_ONE __habs(__UK_ONE __a) { return __a.__x &= 0x7fff, __a; }
__UK_DEVICE __UK_ONE __hfma(__UK_ONE __a, __UK_ONE __b, __UK_ONE __c) {
  return __builtin_elementwise_fma(__UK_VALUE(__a), __UK_VALUE(__b), __UK_VALUE(__c));
}
__UK_DEVICE __UK_TWO __hfma2(__UK_TWO __a, __UK_TWO __b, __UK_TWO __c) {
  return {__hfma(__a.x, __b.x, __c.x), __hfma(__a.y, __b.y, __c.y)};
}
__UK_DEVICE __UK_ONE __hmin(__UK_ONE __a, __UK_ONE __b) {
  return fminf(__a.__wide(), __b.__wide());
}
__UK_DEVICE __UK_ONE __hmax(__UK_ONE __a, __UK_ONE __b) {
  return fmaxf(__a.__wide(), __b.__wide());
}
__UK_DEVICE bool __hisnan(__UK_ONE __a) { return isnan(__a.__wide()); }
__UK_FOR_PAIRS_1(__hneg2, __hneg)
__UK_FOR_PAIRS_1(__habs2, __habs)

#define __UK_SIGNS_AND_STEPS(type, negate, one)                                                    \
  __UK_DEVICE type operator+(type __a) { return __a; }                                             \
  __UK_DEVICE type operator-(type __a) { return negate(__a); }                                     \
  __UK_DEVICE type &operator++(type &__a) { return __a += one; }                                   \
  __UK_DEVICE type &operator--(type &__a) { return __a -= one; }                                   \
  __UK_DEVICE type operator++(type &__a, int) {                                                    \
    type __old = __a;                                                                              \
    return ++__a, __old;                                                                           \
  }                                                                                                \
  __UK_DEVICE type operator--(type &__a, int) {                                                    \
    type __old = __a;                                                                              \
    return --__a, __old;                                                                           \
  }
__UK_OPERATORS(__UK_SIGNS_AND_STEPS(__UK_ONE, __hneg, __UK_ONE(1.f)))
__UK_OPERATORS(__UK_SIGNS_AND_STEPS(__UK_TWO, __hneg2, __UK_TWO(1.f, 1.f)))

// A name that ends in `u` also holds if either is a NaN. So does `__hne`, unlike CUDA's.
#define __UK_COMPARISON(name, op, unordered_operator)                                              \
  __UK_ANYWHERE bool name(__UK_ONE __a, __UK_ONE __b) {                                            \
    return __UK_VALUE(__a) op __UK_VALUE(__b);                                                     \
  }                                                                                                \
  __UK_DEVICE bool name##u(__UK_ONE __a, __UK_ONE __b) {                                           \
    return name(__a, __b) || __hisnan(__a) || __hisnan(__b);                                       \
  }                                                                                                \
  __UK_OPERATORS(__UK_DEVICE bool operator op(const __UK_ONE &__a, const __UK_ONE &__b) {          \
    return unordered_operator ? name##u(__a, __b) : name(__a, __b);                                \
  } __UK_WITH_NUMBERS(op))
__UK_COMPARISON(__heq, ==, false)
__UK_COMPARISON(__hne, !=, false)
__UK_COMPARISON(__hlt, <, false)
__UK_COMPARISON(__hgt, >, false)
__UK_COMPARISON(__hle, <=, __UK_HAS_UNORDERED_BOUNDS)
__UK_COMPARISON(__hge, >=, __UK_HAS_UNORDERED_BOUNDS)
__UK_OPERATORS(
    __UK_DEVICE bool operator==(__UK_TWO __a, __UK_TWO __b) {
      return __heq(__a.x, __b.x) && __heq(__a.y, __b.y);
    } __UK_DEVICE bool operator!=(__UK_TWO __a, __UK_TWO __b) { return !(__a == __b); })

#define __UK_THROUGH_FLOAT(name, ...)                                                              \
  __UK_DEVICE __UK_ONE h##name(__UK_ONE __a) {                                                     \
    float __x = __a.__wide();                                                                      \
    return __VA_ARGS__;                                                                            \
  }                                                                                                \
  __UK_FOR_PAIRS_1(h2##name, h##name)
__UK_THROUGH_FLOAT(floor, floorf(__x))
__UK_THROUGH_FLOAT(ceil, ceilf(__x))
__UK_THROUGH_FLOAT(trunc, truncf(__x))
__UK_THROUGH_FLOAT(rint, rintf(__x))
__UK_THROUGH_FLOAT(sqrt, sqrtf(__x))
__UK_THROUGH_FLOAT(rsqrt, rsqrtf(__x))
__UK_THROUGH_FLOAT(rcp, 1 / __x)

__UK_ANYWHERE ushort __UK_NAME(__, _as_ushort)(__UK_ONE __a) { return __a.__x; }
__UK_ANYWHERE short __UK_NAME(__, _as_short)(__UK_ONE __a) { return __a.__x; }
__UK_ANYWHERE __UK_ONE __UK_NAME(__ushort_as_, )(ushort __bits) {
  return __builtin_bit_cast(__UK_ONE, __bits);
}
__UK_ANYWHERE __UK_ONE __UK_NAME(__short_as_, )(short __bits) {
  return __builtin_bit_cast(__UK_ONE, __bits);
}
__UK_ANYWHERE __UK_ONE __UK_NAME(__float2, )(float __x) { return __x; }
__UK_ANYWHERE float __UK_NAME(__, 2float)(__UK_ONE __a) { return __a.__wide(); }
__UK_ANYWHERE __UK_TWO __UK_NAME(__float22, 2_rn)(float2 __a) { return {__a.x, __a.y}; }
__UK_ANYWHERE float2 __UK_NAME(__, 22float2)(__UK_TWO __a) {
  return make_float2(__a.x.__wide(), __a.y.__wide());
}
__UK_ANYWHERE float __low2float(__UK_TWO __a) { return __a.x.__wide(); }
__UK_ANYWHERE float __high2float(__UK_TWO __a) { return __a.y.__wide(); }
__UK_ANYWHERE __UK_ONE __UK_NAME(__low2, )(__UK_TWO __a) { return __a.x; }
__UK_ANYWHERE __UK_ONE __UK_NAME(__high2, )(__UK_TWO __a) { return __a.y; }
__UK_ANYWHERE __UK_TWO __UK_NAME(__low2, 2)(__UK_TWO __a) { return {__a.x, __a.x}; }
__UK_ANYWHERE __UK_TWO __UK_NAME(__high2, 2)(__UK_TWO __a) { return {__a.y, __a.y}; }
__UK_ANYWHERE __UK_TWO __lowhigh2highlow(__UK_TWO __a) { return {__a.y, __a.x}; }
__UK_ANYWHERE __UK_TWO __UK_NAME(__halves2, 2)(__UK_ONE __x, __UK_ONE __y) { return {__x, __y}; }
__UK_ANYWHERE __UK_TWO __UK_NAME(__lows2, 2)(__UK_TWO __a, __UK_TWO __b) { return {__a.x, __b.x}; }
__UK_ANYWHERE __UK_TWO __UK_NAME(__highs2, 2)(__UK_TWO __a, __UK_TWO __b) { return {__a.y, __b.y}; }

#ifdef __UK_PLAIN
__UK_DEVICE __UK_ONE atomicAdd(__UK_ONE *__at, __UK_ONE __value) {
  ushort __old = __hip_atomic_load(&__at->__x, __ATOMIC_RELAXED, __UK_AGENT);
  auto __number = __UK_NAME(__ushort_as_, );
  while (!__uk_replace<__UK_AGENT>(&__at->__x, __old, __hadd(__number(__old), __value).__x)) {
  }
  return __number(__old);
}
#endif
