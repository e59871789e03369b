// HIP's half-precision types, on the compiler's `_Float16`.

#ifndef UKFORGE_HIP_FP16_H
#define UKFORGE_HIP_FP16_H
#pragma clang system_header

#include "hip_runtime.h"

#define __UK_ONE __half
#define __UK_TWO __half2
#define __UK_NATIVE _Float16
#include "narrow_float.h"

typedef __half half;
typedef __half2 half2;

__UK_ANYWHERE __half __float2half(float __x) { return __x; }
__UK_ANYWHERE __half __float2half_rn(float __x) { return __x; }
__UK_ANYWHERE __half __int2half_rn(int __x) { return __x; }
__UK_ANYWHERE float __half2float(__half __x) { return __x; }
__UK_ANYWHERE ushort __half_as_ushort(__half __x) { return __builtin_bit_cast(ushort, __x); }
__UK_ANYWHERE __half __ushort_as_half(ushort __x) { return __builtin_bit_cast(__half, __x); }

__UK_ANYWHERE __half2 make_half2(__half __x, __half __y) { return {__x, __y}; }
__UK_ANYWHERE __half2 __halves2half2(__half __x, __half __y) { return {__x, __y}; }
__UK_ANYWHERE __half2 __half2half2(__half __x) { return {__x, __x}; }
__UK_ANYWHERE __half2 __float2half2_rn(float __x) { return {__x, __x}; }
__UK_ANYWHERE __half2 __floats2half2_rn(float __x, float __y) { return {__x, __y}; }
__UK_ANYWHERE __half2 __float22half2_rn(float2 __pair) { return {__pair.x, __pair.y}; }
__UK_ANYWHERE float2 __half22float2(__half2 __pair) { return {__pair.x, __pair.y}; }
__UK_ANYWHERE __half __low2half(__half2 __pair) { return __pair.x; }
__UK_ANYWHERE __half __high2half(__half2 __pair) { return __pair.y; }

#endif // UKFORGE_HIP_FP16_H
