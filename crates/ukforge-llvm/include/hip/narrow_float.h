// What hip_fp16.h and hip_bf16.h share. Each includes this once, after it has defined:
//   __UK_ONE, __UK_TWO   the names of the scalar type and of the pair
//   __UK_NATIVE          the compiler's own type for the scalar

#pragma clang system_header

struct __UK_ONE {
  __UK_NATIVE __value;
  __UK_ONE() = default;
  template <class _T, class = typename __uk_if<__is_arithmetic(_T), _T>::__type>
  constexpr __UK_ONE(_T __x) : __value(__UK_NATIVE(__x)) {}
  constexpr operator float() const { return float(__value); }
};

struct alignas(4) __UK_TWO {
  __UK_ONE x, y;
  __UK_TWO() = default;
  constexpr __UK_TWO(__UK_ONE __x, __UK_ONE __y) : x(__x), y(__y) {}
};

// The operators take no other operand, so that `h * 2.0f` is a product of floats and not ambiguous.
#define __UK_EXACTLY(result)                                                                       \
  template <class _T> __UK_ANYWHERE typename __uk_if<__is_same(_T, __UK_ONE), result>::__type
#define __UK_ARITHMETIC(op, assign, name)                                                          \
  __UK_ANYWHERE __UK_ONE name(__UK_ONE __a, __UK_ONE __b) { return __a.__value op __b.__value; }   \
  __UK_ANYWHERE __UK_TWO name##2(__UK_TWO __a, __UK_TWO __b) {                                     \
    return {name(__a.x, __b.x), name(__a.y, __b.y)};                                               \
  }                                                                                                \
  __UK_EXACTLY(__UK_ONE) operator op(_T __a, _T __b) { return name(__a, __b); }                    \
  __UK_ANYWHERE __UK_TWO operator op(__UK_TWO __a, __UK_TWO __b) { return name##2(__a, __b); }     \
  __UK_ANYWHERE __UK_ONE &operator assign(__UK_ONE &__a, __UK_ONE __b) {                           \
    return __a = name(__a, __b);                                                                   \
  }                                                                                                \
  __UK_ANYWHERE __UK_TWO &operator assign(__UK_TWO &__a, __UK_TWO __b) { return __a = __a op __b; }
__UK_ARITHMETIC(+, +=, __hadd)
__UK_ARITHMETIC(-, -=, __hsub)
__UK_ARITHMETIC(*, *=, __hmul)
__UK_ARITHMETIC(/, /=, __hdiv)
__UK_ANYWHERE __UK_ONE __hneg(__UK_ONE __a) { return -__a.__value; }
__UK_EXACTLY(__UK_ONE) operator-(_T __a) { return __hneg(__a); }
__UK_ANYWHERE __UK_TWO __h2div(__UK_TWO __a, __UK_TWO __b) { return __a / __b; }

__UK_DEVICE __UK_ONE __hfma(__UK_ONE __a, __UK_ONE __b, __UK_ONE __c) {
  return __builtin_elementwise_fma(__a.__value, __b.__value, __c.__value);
}
__UK_DEVICE __UK_TWO __hfma2(__UK_TWO __a, __UK_TWO __b, __UK_TWO __c) {
  return {__hfma(__a.x, __b.x, __c.x), __hfma(__a.y, __b.y, __c.y)};
}
__UK_DEVICE __UK_ONE __hmin(__UK_ONE __a, __UK_ONE __b) { return fminf(__a, __b); }
__UK_DEVICE __UK_ONE __hmax(__UK_ONE __a, __UK_ONE __b) { return fmaxf(__a, __b); }
__UK_DEVICE bool __hisnan(__UK_ONE __a) { return isnan(float(__a)); }

#define __UK_THROUGH_FLOAT(name, function)                                                         \
  __UK_DEVICE __UK_ONE name(__UK_ONE __a) { return function(__a); }
__UK_THROUGH_FLOAT(__habs, fabsf)
__UK_THROUGH_FLOAT(hsqrt, sqrtf)
__UK_THROUGH_FLOAT(hrsqrt, rsqrtf)
__UK_THROUGH_FLOAT(hexp, expf)
__UK_THROUGH_FLOAT(hlog, logf)
__UK_THROUGH_FLOAT(hfloor, floorf)
__UK_THROUGH_FLOAT(hceil, ceilf)

#define __UK_COMPARISON(name, op)                                                                  \
  __UK_ANYWHERE bool name(__UK_ONE __a, __UK_ONE __b) { return __a.__value op __b.__value; }
__UK_COMPARISON(__heq, ==)
__UK_COMPARISON(__hlt, <)
__UK_COMPARISON(__hle, <=)
__UK_COMPARISON(__hgt, >)
__UK_COMPARISON(__hge, >=)
/// False if either is a NaN, unlike `!=`.
__UK_ANYWHERE bool __hne(__UK_ONE __a, __UK_ONE __b) { return __hlt(__a, __b) || __hgt(__a, __b); }

__UK_ANYWHERE float __low2float(__UK_TWO __a) { return __a.x; }
__UK_ANYWHERE float __high2float(__UK_TWO __a) { return __a.y; }

__UK_DEVICE __UK_ONE atomicAdd(__UK_ONE *__at, __UK_ONE __value) {
  return __hip_atomic_fetch_add(&__at->__value, __value.__value, __ATOMIC_RELAXED,
                                __HIP_MEMORY_SCOPE_AGENT);
}

#undef __UK_ONE
#undef __UK_TWO
#undef __UK_NATIVE
