// Intrinsics for integers, casts and conversions, and arithmetic at a stated precision.

#pragma clang system_header

/// A function that constant expressions and host code can use too.
#define __UK_PURE __UK_ANYWHERE constexpr
#define __UK_PAIR(low, high) (uint64_t(uint(high)) << 32 | uint(low))

__UK_PURE uint __popc(uint __x) { return __builtin_popcount(__x); }
__UK_PURE uint __popcll(__uk_ull __x) { return __builtin_popcountll(__x); }
__UK_PURE uint __brev(uint __x) { return __builtin_bitreverse32(__x); }
__UK_PURE __uk_ull __brevll(__uk_ull __x) { return __builtin_bitreverse64(__x); }
__UK_PURE int __ffs(uint __x) { return __builtin_ffs(__x); }
__UK_PURE int __ffsll(__uk_ull __x) { return __builtin_ffsll(__x); }
__UK_PURE int __clz(int __x) { return __builtin_clzg(uint(__x), 32); }
__UK_PURE int __clzll(__uk_ll __x) { return __builtin_clzg(__uk_ull(__x), 64); }
__UK_PURE int __umul24(uint __a, uint __b) { return (__a & 0xffffff) * (__b & 0xffffff); }
__UK_PURE int __mul24(int __a, int __b) {
  return uint(int(uint(__a) << 8) >> 8) * uint(int(uint(__b) << 8) >> 8);
}
__UK_PURE int __mulhi(int __a, int __b) { return __uk_ll(__a) * __b >> 32; }
__UK_PURE uint __umulhi(uint __a, uint __b) { return __uk_ull(__a) * __b >> 32; }
__UK_PURE __uk_ll __mul64hi(__uk_ll __a, __uk_ll __b) { return __int128_t(__a) * __b >> 64; }
__UK_PURE __uk_ull __umul64hi(__uk_ull __a, __uk_ull __b) { return __uint128_t(__a) * __b >> 64; }
__UK_PURE uint __funnelshift_l(uint __low, uint __high, uint __by) {
  return __UK_PAIR(__low, __high) << (__by & 31) >> 32;
}
__UK_PURE uint __funnelshift_r(uint __low, uint __high, uint __by) {
  return __UK_PAIR(__low, __high) >> (__by & 31);
}
__UK_DEVICE uint __byte_perm(uint __low, uint __high, uint __picks) {
  uint __bytes = 0;
  for (int __at = 0; __at < 4; ++__at)
    __bytes |= uint(uchar(__UK_PAIR(__low, __high) >> 8 * (__picks >> 4 * __at & 7))) << 8 * __at;
  return __bytes;
}

#define __UK_BIT_CAST(to, name, from)                                                              \
  __UK_PURE to name(from __x) { return __builtin_bit_cast(to, __x); }
__UK_BIT_CAST(int, __float_as_int, float)
__UK_BIT_CAST(uint, __float_as_uint, float)
__UK_BIT_CAST(float, __int_as_float, int)
__UK_BIT_CAST(float, __uint_as_float, uint)
__UK_BIT_CAST(__uk_ll, __double_as_longlong, double)
__UK_BIT_CAST(double, __longlong_as_double, __uk_ll)
__UK_PURE int __double2hiint(double __x) { return __double_as_longlong(__x) >> 32; }
__UK_PURE int __double2loint(double __x) { return __double_as_longlong(__x); }
__UK_PURE double __hiloint2double(int __high, int __low) {
  return __longlong_as_double(__UK_PAIR(__low, __high));
}

// The conversions are templates, so that a source may define its own.
#define __UK_CONVERSION(to, name, from, round)                                                     \
  template <class = void> __UK_ANYWHERE to name(from __x) { return to(round(__x)); }
#define __UK_TO_INTEGER(from, short_name, to)                                                      \
  __UK_CONVERSION(to, __##from##2##short_name##_rn, from, __builtin_elementwise_rint)              \
  __UK_CONVERSION(to, __##from##2##short_name##_rd, from, __builtin_elementwise_floor)             \
  __UK_CONVERSION(to, __##from##2##short_name##_ru, from, __builtin_elementwise_ceil)              \
  __UK_CONVERSION(to, __##from##2##short_name##_rz, from, )
#define __UK_CONVERSIONS(short_name, integer)                                                      \
  __UK_TO_INTEGER(float, short_name, integer)                                                      \
  __UK_TO_INTEGER(double, short_name, integer)                                                     \
  __UK_CONVERSION(float, __##short_name##2float_rn, integer, )                                     \
  __UK_CONVERSION(double, __##short_name##2double_rn, integer, )
__UK_CONVERSIONS(int, int)
__UK_CONVERSIONS(uint, uint)
__UK_CONVERSIONS(ll, __uk_ll)
__UK_CONVERSIONS(ull, __uk_ull)
__UK_CONVERSION(float, __double2float_rn, double, )

// HIP lets the compiler fuse these with their neighbours. Here it never does, as in CUDA.
#define __UK_ROUNDED(name, op)                                                                     \
  __UK_DEVICE float __f##name##_rn(float __a, float __b) {                                         \
    _Pragma("clang fp contract(off)") return __a op __b;                                           \
  }                                                                                                \
  __UK_DEVICE double __d##name##_rn(double __a, double __b) {                                      \
    _Pragma("clang fp contract(off)") return __a op __b;                                           \
  }
__UK_ROUNDED(add, +)
__UK_ROUNDED(sub, -)
__UK_ROUNDED(mul, *)
__UK_ROUNDED(div, /)

__UK_DEVICE float __expf(float __x) { return __builtin_amdgcn_exp2f(0x1.715476p0f * __x); }
__UK_DEVICE float __exp10f(float __x) { return __builtin_amdgcn_exp2f(0x1.a934f0p1f * __x); }
__UK_DEVICE float __log2f(float __x) { return __builtin_amdgcn_logf(__x); }
__UK_DEVICE float __logf(float __x) { return __builtin_logf(__x); }
__UK_DEVICE float __log10f(float __x) { return __builtin_log10f(__x); }
__UK_DEVICE float __sinf(float __x) { return __builtin_sinf(__x); }
__UK_DEVICE float __cosf(float __x) { return __builtin_cosf(__x); }
__UK_DEVICE float __fdividef(float __a, float __b) { return __a / __b; }
__UK_DEVICE float __frcp_rn(float __x) { return 1 / __x; }
__UK_DEVICE float __fsqrt_rn(float __x) { return __builtin_sqrtf(__x); }
__UK_DEVICE float __fmaf_rn(float __a, float __b, float __c) {
  return __builtin_fmaf(__a, __b, __c);
}
__UK_DEVICE float __saturatef(float __x) { return __x < 0 ? 0 : __x > 1 ? 1 : __x; }

#ifdef __UK_PLAIN
/// HIP's is `powf`, which needs a device library.
__UK_DEVICE float __powf(float __x, float __y) {
  float __size = __builtin_amdgcn_exp2f(__y * __log2f(__builtin_fabsf(__x)));
  if (__y == 0 || __x == 1)
    return 1;
  if (__builtin_truncf(__y) != __y)
    return __x < 0 ? __builtin_nanf("") : __size;
  return __builtin_truncf(__y / 2) == __y / 2 ? __size : __builtin_copysignf(__size, __x);
}
#else
__device__ float __powf(float, float) __asm__("__ocml_pow_f32");
__UK_DEVICE float __tanf(float __x) { return __sinf(__x) * __builtin_amdgcn_rcpf(__cosf(__x)); }
__UK_DEVICE void __sincosf(float __x, float *__sine, float *__cosine) {
  *__sine = __sinf(__x), *__cosine = __cosf(__x);
}
__UK_DEVICE float __frsqrt_rn(float __x) { return __builtin_amdgcn_rsqf(__x); }
__UK_DEVICE double __drcp_rn(double __x) { return 1 / __x; }
__UK_DEVICE double __dsqrt_rn(double __x) { return __builtin_sqrt(__x); }
__UK_DEVICE double __fma_rn(double __a, double __b, double __c) {
  return __builtin_fma(__a, __b, __c);
}

__UK_PURE uint __funnelshift_lc(uint __low, uint __high, uint __by) {
  return __by < 32 ? __funnelshift_l(__low, __high, __by) : __low;
}
__UK_PURE uint __funnelshift_rc(uint __low, uint __high, uint __by) {
  return __by < 32 ? __funnelshift_r(__low, __high, __by) : __high;
}
__UK_PURE uint __sad(int __a, int __b, uint __sum) {
  return __sum + (__a > __b ? uint(__a) - __b : uint(__b) - __a);
}
#define __UK_BIT_FIELDS(type, bits)                                                                \
  __UK_PURE type __bitextract_u##bits(type __x, uint __first, uint __count) {                      \
    __first %= bits, __count %= bits;                                                              \
    return __count ? __x << (bits - __first - __count) % bits >> (bits - __count) : 0;             \
  }                                                                                                \
  __UK_PURE type __bitinsert_u##bits(type __x, type __field, uint __first, uint __count) {         \
    type __mask = ((type(1) << __count % bits) - 1) << __first % bits;                             \
    return (__x & ~__mask) | (__field << __first % bits & __mask);                                 \
  }
__UK_BIT_FIELDS(uint, 32)
__UK_BIT_FIELDS(uint64_t, 64)
// As in HIP, these two lose the carry of the sum.
__UK_PURE uint __uhadd(uint __a, uint __b) { return (__a + __b) / 2; }
__UK_PURE uint __urhadd(uint __a, uint __b) { return (__a + __b + 1) / 2; }
/// Without this, integers would be added as halves.
__device__ uint __hadd(int, int) __attribute__((unavailable("HIP 6.3's gives only 0 or 1")));

#define __UK_DIRECTED(to, name, from, types)                                                       \
  __device__ to name##_rd(from) __asm__("__ocml_cvtrtn_" #types);                                  \
  __device__ to name##_ru(from) __asm__("__ocml_cvtrtp_" #types);                                  \
  __device__ to name##_rz(from) __asm__("__ocml_cvtrtz_" #types);
__UK_DIRECTED(float, __double2float, double, f32_f64)
__UK_DIRECTED(float, __int2float, int, f32_s32)
__UK_DIRECTED(float, __uint2float, uint, f32_u32)
__UK_DIRECTED(float, __ll2float, __uk_ll, f32_s64)
__UK_DIRECTED(float, __ull2float, __uk_ull, f32_u64)
__UK_DIRECTED(double, __ll2double, __uk_ll, f64_s64)
__UK_DIRECTED(double, __ull2double, __uk_ull, f64_u64)
#endif
