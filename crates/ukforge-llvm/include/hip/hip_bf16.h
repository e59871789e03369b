// HIP's bfloat16 types, on the compiler's `__bf16`.

#ifndef UKFORGE_HIP_BF16_H
#define UKFORGE_HIP_BF16_H
#pragma clang system_header

#include "hip_runtime.h"

#define __UK_ONE __hip_bfloat16
#define __UK_TWO __hip_bfloat162
#define __UK_NATIVE __bf16
#include "narrow_float.h"

__UK_ANYWHERE __hip_bfloat16 __float2bfloat16(float __x) { return __x; }
__UK_ANYWHERE float __bfloat162float(__hip_bfloat16 __x) { return __x; }
__UK_ANYWHERE ushort __bfloat16_as_ushort(__hip_bfloat16 __x) {
  return __builtin_bit_cast(ushort, __x);
}
__UK_ANYWHERE __hip_bfloat16 __ushort_as_bfloat16(ushort __x) {
  return __builtin_bit_cast(__hip_bfloat16, __x);
}

__UK_ANYWHERE __hip_bfloat162 __halves2bfloat162(__hip_bfloat16 __x, __hip_bfloat16 __y) {
  return {__x, __y};
}
__UK_ANYWHERE __hip_bfloat162 __bfloat162bfloat162(__hip_bfloat16 __x) { return {__x, __x}; }
__UK_ANYWHERE __hip_bfloat162 __float22bfloat162_rn(float2 __pair) { return {__pair.x, __pair.y}; }
__UK_ANYWHERE float2 __bfloat1622float2(__hip_bfloat162 __pair) { return {__pair.x, __pair.y}; }
__UK_ANYWHERE __hip_bfloat16 __low2bfloat16(__hip_bfloat162 __pair) { return __pair.x; }
__UK_ANYWHERE __hip_bfloat16 __high2bfloat16(__hip_bfloat162 __pair) { return __pair.y; }

#endif // UKFORGE_HIP_BF16_H
