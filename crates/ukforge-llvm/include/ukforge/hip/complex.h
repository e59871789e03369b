// HIP's complex numbers, which are pairs with no operators of their own.

#pragma clang system_header

#define __UK_COMPLEX(type, pair, real, f)                                                          \
  typedef pair type;                                                                               \
  __UK_PURE type make_##type(real __x, real __y) { return {__x, __y}; }                            \
  __UK_PURE real hipCreal##f(type __a) { return __a.x; }                                           \
  __UK_PURE real hipCimag##f(type __a) { return __a.y; }                                           \
  __UK_PURE type hipConj##f(type __a) { return {__a.x, -__a.y}; }                                  \
  __UK_PURE type hipCadd##f(type __a, type __b) { return {__a.x + __b.x, __a.y + __b.y}; }         \
  __UK_PURE type hipCsub##f(type __a, type __b) { return {__a.x - __b.x, __a.y - __b.y}; }         \
  __UK_PURE type hipCmul##f(type __a, type __b) {                                                  \
    return {__a.x * __b.x - __a.y * __b.y, __a.y * __b.x + __a.x * __b.y};                         \
  }                                                                                                \
  __UK_PURE real hipCsqabs##f(type __a) { return __a.x * __a.x + __a.y * __a.y; }                  \
  __UK_DEVICE real hipCabs##f(type __a) { return sqrt(hipCsqabs##f(__a)); }                        \
  __UK_DEVICE type hipCdiv##f(type __a, type __b) {                                                \
    return hipCmul##f(__a, hipConj##f(__b)) / hipCsqabs##f(__b);                                   \
  }
__UK_COMPLEX(hipFloatComplex, float2, float, f)
__UK_COMPLEX(hipDoubleComplex, double2, double, )
typedef hipFloatComplex hipComplex;
__UK_PURE hipComplex make_hipComplex(float __x, float __y) { return {__x, __y}; }
