// The device side of HIP, with no ROCm and no libc. Every HIP source includes it implicitly.
//
// It is parsed on every cache miss, so each thing takes its cheapest form: a macro if the name is
// reserved, else a bare declaration, else a template. Other names are reserved ones, because the
// user's -D flags come first. The dearest parts are skipped if ukforge sees that a source cannot
// name anything in them, so a name added to one must be added to `hip_parts.rs` too.

#ifndef UKFORGE_HIP_RUNTIME_H
#define UKFORGE_HIP_RUNTIME_H
#pragma clang system_header

// Another header has included this one, and ukforge has not seen what that one uses.
#if __INCLUDE_LEVEL__ > 1
#undef __UK_SKIP_VECTORS
#undef __UK_SKIP_ATOMICS
#undef __UK_SKIP_MATH
#endif

#define __HIPCC_RTC__ 1
#define __HIP_PLATFORM_AMD__ 1

// Qualifiers

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];

/// The most threads in a block and, optionally, the fewest waves that a SIMD must have room for.
#define __launch_bounds__(...) __UK_BOUNDS(__VA_ARGS__, 1, )
#define __UK_BOUNDS(threads, waves, ...)                                                           \
  __attribute__((amdgpu_flat_work_group_size(1, threads), amdgpu_waves_per_eu(waves)))

#define __UK_DEVICE inline __attribute__((device, always_inline))
#define __UK_ANYWHERE inline __attribute__((host, device, always_inline))

// Types

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef __INTPTR_TYPE__ intptr_t;
typedef __UINTPTR_TYPE__ uintptr_t;
typedef __INT8_TYPE__ int8_t;
typedef __INT16_TYPE__ int16_t;
typedef __INT32_TYPE__ int32_t;
typedef __INT64_TYPE__ int64_t;
typedef __UINT8_TYPE__ uint8_t;
typedef __UINT16_TYPE__ uint16_t;
typedef __UINT32_TYPE__ uint32_t;
typedef __UINT64_TYPE__ uint64_t;
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;
typedef long long __uk_ll;
typedef unsigned long long __uk_ull;

#ifndef NULL
#define NULL __null
#endif

template <bool, class _T> struct __uk_if;
template <class _T> struct __uk_if<true, _T> {
  typedef _T __type;
};
/// A parameter that converts to `type`, and has no say in deducing it.
#define __UK_AS(type) typename __uk_if<true, type>::__type

#ifndef __UK_SKIP_VECTORS
// The template has the name that HIP gives it, so that kernels get the same symbols.
template <class _T, unsigned _N> struct HIP_vector_type;
template <class _T> struct HIP_vector_type<_T, 1> {
  _T x;
};
template <class _T> struct alignas(2 * sizeof(_T)) HIP_vector_type<_T, 2> {
  _T x, y;
};
template <class _T> struct HIP_vector_type<_T, 3> {
  _T x, y, z;
};
template <class _T> struct alignas(4 * sizeof(_T)) HIP_vector_type<_T, 4> {
  _T x, y, z, w;
};

#define __UK_VECTOR(name, type, count, parameters, ...)                                            \
  typedef HIP_vector_type<type, count> name##count;                                                \
  template <class _T = type> constexpr HIP_vector_type<_T, count> make_##name##count parameters {  \
    return {__VA_ARGS__};                                                                          \
  }
#define __UK_VECTORS(name, type)                                                                   \
  __UK_VECTOR(name, type, 1, (type __x), __x)                                                      \
  __UK_VECTOR(name, type, 2, (type __x, type __y), __x, __y)                                       \
  __UK_VECTOR(name, type, 3, (type __x, type __y, type __z), __x, __y, __z)                        \
  __UK_VECTOR(name, type, 4, (type __x, type __y, type __z, type __w), __x, __y, __z, __w)
// clang-format off
__UK_VECTORS(char, char) __UK_VECTORS(uchar, uchar)
__UK_VECTORS(short, short) __UK_VECTORS(ushort, ushort)
__UK_VECTORS(int, int) __UK_VECTORS(uint, uint)
__UK_VECTORS(long, long) __UK_VECTORS(ulong, ulong)
__UK_VECTORS(longlong, __uk_ll) __UK_VECTORS(ulonglong, __uk_ull)
__UK_VECTORS(float, float) __UK_VECTORS(double, double);
// clang-format on

#define __UK_V HIP_vector_type<_T, _N>
#define __UK_ON_VECTORS template <class _T, unsigned _N> __UK_ANYWHERE
__UK_ON_VECTORS __UK_V __uk_spread(__UK_V __vector, __UK_AS(_T) __scalar) {
  for (unsigned __at = 0; __at < _N; ++__at)
    ((_T *)&__vector)[__at] = __scalar;
  return __vector;
}
#define __UK_OPERATOR(op, assign)                                                                  \
  __UK_ON_VECTORS __UK_V operator op(__UK_V __a, __UK_V __b) {                                     \
    for (unsigned __at = 0; __at < _N; ++__at)                                                     \
      ((_T *)&__a)[__at] assign((_T *)&__b)[__at];                                                 \
    return __a;                                                                                    \
  }                                                                                                \
  __UK_ON_VECTORS __UK_V operator op(__UK_V __a, __UK_AS(_T) __b) {                                \
    return __a op __uk_spread(__a, __b);                                                           \
  }                                                                                                \
  __UK_ON_VECTORS __UK_V operator op(__UK_AS(_T) __a, __UK_V __b) {                                \
    return __uk_spread(__b, __a) op __b;                                                           \
  }                                                                                                \
  template <class _T, unsigned _N, class _B>                                                       \
  __UK_ANYWHERE __UK_V &operator assign(__UK_V &__a, _B __b) {                                     \
    return __a = __a op __b;                                                                       \
  }
__UK_OPERATOR(+, +=)
__UK_OPERATOR(-, -=)
__UK_OPERATOR(*, *=)
__UK_OPERATOR(/, /=)
__UK_ON_VECTORS bool operator==(__UK_V __a, __UK_V __b) {
  for (unsigned __at = 0; __at < _N; ++__at)
    if (((_T *)&__a)[__at] != ((_T *)&__b)[__at])
      return false;
  return true;
}
__UK_ON_VECTORS bool operator!=(__UK_V __a, __UK_V __b) { return !(__a == __b); }
__UK_ON_VECTORS __UK_V operator-(__UK_V __a) { return __a * _T(-1); }
#endif // __UK_SKIP_VECTORS

struct dim3 {
  uint32_t x, y, z;
  constexpr dim3(uint32_t __x = 1, uint32_t __y = 1, uint32_t __z = 1) : x(__x), y(__y), z(__z) {}
};

// Threads and blocks

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

// The hidden kernel arguments start with three 32-bit counts of whole blocks, three 16-bit block
// sizes, and three 16-bit sizes of a last, partial block.
#define __UK_HIDDEN(type, at)                                                                      \
  ((const __attribute__((address_space(4))) type *)__builtin_amdgcn_implicitarg_ptr())[at]
#define __UK_THREAD(axis, at) __builtin_amdgcn_workitem_id_##axis()
#define __UK_BLOCK(axis, at) __builtin_amdgcn_workgroup_id_##axis()
#define __UK_THREADS(axis, at) __UK_HIDDEN(uint16_t, 6 + at)
#define __UK_BLOCKS(axis, at) __UK_HIDDEN(uint32_t, at) + (__UK_HIDDEN(uint16_t, 9 + at) != 0)
#define __UK_AXIS(read, axis, at)                                                                  \
  static __UK_DEVICE uint32_t __##axis() { return read(axis, at); }                                \
  __declspec(property(get = __##axis)) uint32_t axis
#define __UK_COORDINATES(name, read)                                                               \
  constexpr struct __uk_##name {                                                                   \
    __UK_AXIS(read, x, 0);                                                                         \
    __UK_AXIS(read, y, 1);                                                                         \
    __UK_AXIS(read, z, 2);                                                                         \
    template <class _T, class = decltype(_T::z)> __UK_DEVICE operator _T() const {                 \
      return {__x(), __y(), __z()};                                                                \
    }                                                                                              \
  } name = {};
__UK_COORDINATES(threadIdx, __UK_THREAD)
__UK_COORDINATES(blockIdx, __UK_BLOCK)
__UK_COORDINATES(blockDim, __UK_THREADS)
__UK_COORDINATES(gridDim, __UK_BLOCKS)

constexpr int warpSize = UK_WAVE_SIZE;

// Barriers and fences

#define __threadfence_block() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup")
#define __threadfence() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent")
#define __threadfence_system() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "")
#define __UK_BARRIER(scope, wait)                                                                  \
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, scope), __builtin_amdgcn_##wait(),                      \
      __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, scope)
__UK_DEVICE void __syncthreads() { __UK_BARRIER("workgroup", s_barrier); }
#define __syncwarp(...) (__UK_BARRIER("wavefront", wave_barrier))

__device__ int __uk_block_sum(int) __asm__("__ockl_wgred_add_i32");
#define __syncthreads_count(...) __uk_block_sum(bool(__VA_ARGS__))
#define __syncthreads_or(...) int(__syncthreads_count(__VA_ARGS__) != 0)
#define __syncthreads_and(...) int(!__syncthreads_count(!(__VA_ARGS__)))

// Votes and shuffles. A wave's lanes run in step, so a `_sync` mask only selects whose votes count.

#if UK_WAVE_SIZE == 64
#define __lane_id() __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0))
#define __ballot(...) __uk_ull(__builtin_amdgcn_ballot_w64(bool(__VA_ARGS__)))
#else
#define __lane_id() __builtin_amdgcn_mbcnt_lo(~0u, 0)
#define __ballot(...) __uk_ull(__builtin_amdgcn_ballot_w32(bool(__VA_ARGS__)))
#endif
#define __activemask() __ballot(true)
#define __any(...) int(__ballot(__VA_ARGS__) != 0)
#define __all(...) int(!__ballot(!(__VA_ARGS__)))
#define __ballot_sync(mask, ...) (__ballot(__VA_ARGS__) & (mask))
#define __any_sync(mask, ...) int(__ballot_sync(mask, __VA_ARGS__) != 0)
#define __all_sync(mask, ...) int(!__ballot_sync(mask, !(__VA_ARGS__)))

#if UK_WAVE_SIZE == 64 && (defined(__GFX10__) || defined(__GFX11__))
// ds_bpermute stays within half of this wave. Unlike swapping halves, this works with lanes off.
__UK_DEVICE int __uk_permute(unsigned __address, int __word) {
  int __found = __builtin_amdgcn_ds_bpermute(__address, __word);
  if (__any((__address / 4 ^ __lane_id()) & 32))
    for (__uk_ull __rest = __activemask(); __rest; __rest &= __rest - 1) {
      unsigned __from = __builtin_ctzll(__rest);
      int __offered = __builtin_amdgcn_readlane(__word, __from);
      __found = __from == __address / 4 % 64 ? __offered : __found;
    }
  return __found;
}
#else
#define __uk_permute __builtin_amdgcn_ds_bpermute
#endif

template <class _T> __UK_DEVICE _T __uk_read_lane(_T __value, unsigned __lane) {
  int __words[(sizeof(_T) + 3) / 4] = {};
  __builtin_memcpy(__words, &__value, sizeof(_T));
  for (int &__word : __words)
    __word = __uk_permute(__lane * 4, __word);
  __builtin_memcpy(&__value, __words, sizeof(_T));
  return __value;
}

// `__width` lanes form a group, in which this lane is number `__own`.
#define __UK_SHUFFLE(name, source)                                                                 \
  template <class _T>                                                                              \
  __UK_DEVICE _T name(_T __value, unsigned __by, unsigned __width = warpSize) {                    \
    unsigned __lane = __lane_id(), __own = __lane & (__width - 1);                                 \
    return __uk_read_lane(__value, source);                                                        \
  }
__UK_SHUFFLE(__shfl, __lane - __own + (__by & (__width - 1)))
__UK_SHUFFLE(__shfl_up, __by <= __own ? __lane - __by : __lane)
__UK_SHUFFLE(__shfl_down, __by < __width - __own ? __lane + __by : __lane)
__UK_SHUFFLE(__shfl_xor, (__lane ^ __by) < __lane - __own + __width ? __lane ^ __by : __lane)
#define __shfl_sync(mask, ...) ((void)(mask), __shfl(__VA_ARGS__))
#define __shfl_up_sync(mask, ...) ((void)(mask), __shfl_up(__VA_ARGS__))
#define __shfl_down_sync(mask, ...) ((void)(mask), __shfl_down(__VA_ARGS__))
#define __shfl_xor_sync(mask, ...) ((void)(mask), __shfl_xor(__VA_ARGS__))

// Atomics. All are relaxed, and return the old value.

#ifndef __UK_SKIP_ATOMICS
#define __UK_SCOPED template <int _Scope = __HIP_MEMORY_SCOPE_AGENT, class _T> __UK_DEVICE _T
#define __UK_ATOMIC(name, builtin)                                                                 \
  __UK_SCOPED name(_T *__at, __UK_AS(_T) __value) {                                                \
    return __hip_atomic_##builtin(__at, __value, __ATOMIC_RELAXED, _Scope);                        \
  }
__UK_ATOMIC(atomicAdd, fetch_add)
__UK_ATOMIC(atomicSub, fetch_sub)
__UK_ATOMIC(atomicMin, fetch_min)
__UK_ATOMIC(atomicMax, fetch_max)
__UK_ATOMIC(atomicAnd, fetch_and)
__UK_ATOMIC(atomicOr, fetch_or)
__UK_ATOMIC(atomicXor, fetch_xor)
__UK_ATOMIC(atomicExch, exchange)
__UK_SCOPED atomicCAS(_T *__at, __UK_AS(_T) __old, __UK_AS(_T) __value) {
  __hip_atomic_compare_exchange_strong(__at, &__old, __value, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                       _Scope);
  return __old;
}
__UK_DEVICE unsigned atomicInc(unsigned *__at, unsigned __limit) {
  return __builtin_amdgcn_atomic_inc32(__at, __limit, __ATOMIC_RELAXED, "agent");
}
__UK_DEVICE unsigned atomicDec(unsigned *__at, unsigned __limit) {
  return __builtin_amdgcn_atomic_dec32(__at, __limit, __ATOMIC_RELAXED, "agent");
}
#define atomicAdd_system atomicAdd<__HIP_MEMORY_SCOPE_SYSTEM>
#define atomicSub_system atomicSub<__HIP_MEMORY_SCOPE_SYSTEM>
#define atomicMin_system atomicMin<__HIP_MEMORY_SCOPE_SYSTEM>
#define atomicMax_system atomicMax<__HIP_MEMORY_SCOPE_SYSTEM>
#define atomicAnd_system atomicAnd<__HIP_MEMORY_SCOPE_SYSTEM>
#define atomicOr_system atomicOr<__HIP_MEMORY_SCOPE_SYSTEM>
#define atomicXor_system atomicXor<__HIP_MEMORY_SCOPE_SYSTEM>
#define atomicExch_system atomicExch<__HIP_MEMORY_SCOPE_SYSTEM>
#define atomicCAS_system atomicCAS<__HIP_MEMORY_SCOPE_SYSTEM>
#endif // __UK_SKIP_ATOMICS

// Integer intrinsics

#define __popc __builtin_popcount
#define __popcll __builtin_popcountll
#define __brev __builtin_bitreverse32
#define __brevll __builtin_bitreverse64
#define __ffs __builtin_ffs
#define __ffsll __builtin_ffsll
#define __clz(...) __builtin_clzg(uint32_t(__VA_ARGS__), 32)
#define __clzll(...) __builtin_clzg(uint64_t(__VA_ARGS__), 64)
#define __umul24(a, b) ((uint32_t(a) & 0xffffff) * (uint32_t(b) & 0xffffff))
#define __mul24(a, b) int(int64_t(int(uint32_t(a) << 8) >> 8) * (int(uint32_t(b) << 8) >> 8))
#define __mulhi(a, b) int(int64_t(int(a)) * int(b) >> 32)
#define __umulhi(a, b) uint32_t(uint64_t(uint32_t(a)) * uint32_t(b) >> 32)
#define __mul64hi(a, b) __uk_ll(__int128_t(int64_t(a)) * int64_t(b) >> 64)
#define __umul64hi(a, b) __uk_ull(__uint128_t(uint64_t(a)) * uint64_t(b) >> 64)
#define __UK_PAIR(low, high) (uint64_t(uint32_t(high)) << 32 | uint32_t(low))
#define __funnelshift_l(low, high, by) uint32_t(__UK_PAIR(low, high) << ((by) & 31) >> 32)
#define __funnelshift_r(low, high, by) uint32_t(__UK_PAIR(low, high) >> ((by) & 31))
__UK_DEVICE unsigned __byte_perm(unsigned __low, unsigned __high, unsigned __picks) {
  unsigned __bytes = 0;
  for (int __at = 0; __at < 4; ++__at)
    __bytes |= unsigned(uint8_t(__UK_PAIR(__low, __high) >> 8 * (__picks >> 4 * __at & 7)))
               << 8 * __at;
  return __bytes;
}

// Casts

#define __float_as_int(...) __builtin_bit_cast(int, float(__VA_ARGS__))
#define __float_as_uint(...) __builtin_bit_cast(unsigned, float(__VA_ARGS__))
#define __int_as_float(...) __builtin_bit_cast(float, int(__VA_ARGS__))
#define __uint_as_float(...) __builtin_bit_cast(float, unsigned(__VA_ARGS__))
#define __double_as_longlong(...) __builtin_bit_cast(long long, double(__VA_ARGS__))
#define __longlong_as_double(...) __builtin_bit_cast(double, __uk_ll(__VA_ARGS__))
#define __double2hiint(...) int(__double_as_longlong(__VA_ARGS__) >> 32)
#define __double2loint(...) int(__double_as_longlong(__VA_ARGS__))
#define __hiloint2double(high, low) __longlong_as_double(__UK_PAIR(low, high))
#define __float2int_rn(...) int(__builtin_rintf(__VA_ARGS__))
#define __float2int_rz(...) int(__builtin_truncf(__VA_ARGS__))
#define __float2int_rd(...) int(__builtin_floorf(__VA_ARGS__))
#define __float2int_ru(...) int(__builtin_ceilf(__VA_ARGS__))
#define __float2uint_rn(...) unsigned(__builtin_rintf(__VA_ARGS__))
#define __float2uint_rz(...) unsigned(__builtin_truncf(__VA_ARGS__))
#define __float2ll_rn(...) __uk_ll(__builtin_rintf(__VA_ARGS__))
#define __float2ll_rz(...) __uk_ll(__builtin_truncf(__VA_ARGS__))
#define __double2int_rn(...) int(__builtin_rint(__VA_ARGS__))
#define __double2int_rz(...) int(__builtin_trunc(__VA_ARGS__))
#define __double2int_rd(...) int(__builtin_floor(__VA_ARGS__))
#define __double2int_ru(...) int(__builtin_ceil(__VA_ARGS__))
#define __double2uint_rn(...) unsigned(__builtin_rint(__VA_ARGS__))
#define __double2uint_rz(...) unsigned(__builtin_trunc(__VA_ARGS__))
#define __double2ll_rn(...) __uk_ll(__builtin_rint(__VA_ARGS__))
#define __double2ll_rz(...) __uk_ll(__builtin_trunc(__VA_ARGS__))
#define __int2float_rn(...) float(int(__VA_ARGS__))
#define __uint2float_rn(...) float(unsigned(__VA_ARGS__))
#define __ll2float_rn(...) float(__uk_ll(__VA_ARGS__))
#define __int2double_rn(...) double(int(__VA_ARGS__))
#define __double2float_rn(...) float(double(__VA_ARGS__))

// Arithmetic that is rounded on its own, and so never becomes part of an FMA

#define __UK_ROUNDED(name, op)                                                                     \
  template <class _T> __UK_DEVICE _T __uk_##name(_T __a, _T __b) {                                 \
    _Pragma("clang fp contract(off)") return __a op __b;                                           \
  }
__UK_ROUNDED(add, +)
__UK_ROUNDED(sub, -)
__UK_ROUNDED(mul, *)
__UK_ROUNDED(div, /)
#define __fadd_rn __uk_add<float>
#define __fsub_rn __uk_sub<float>
#define __fmul_rn __uk_mul<float>
#define __fdiv_rn __uk_div<float>
#define __dadd_rn __uk_add<double>
#define __dsub_rn __uk_sub<double>
#define __dmul_rn __uk_mul<double>
#define __ddiv_rn __uk_div<double>

// Fast math, at the hardware's precision

#define __expf(...) __builtin_amdgcn_exp2f(0x1.715476p0f * float(__VA_ARGS__))
#define __exp10f(...) __builtin_amdgcn_exp2f(0x1.a934f0p1f * float(__VA_ARGS__))
#define __log2f __builtin_amdgcn_logf
#define __logf(...) (0x1.62e430p-1f * __log2f(__VA_ARGS__))
#define __log10f(...) (0x1.344136p-2f * __log2f(__VA_ARGS__))
#define __powf(a, b) __builtin_amdgcn_exp2f(float(b) * __log2f(a))
#define __sinf __builtin_sinf
#define __cosf __builtin_cosf
#define __fdividef(a, b) (float(a) * __builtin_amdgcn_rcpf(b))
#define __frcp_rn(...) (1 / float(__VA_ARGS__))
#define __fsqrt_rn __builtin_sqrtf
#define __fmaf_rn __builtin_fmaf
#define __saturatef(...) __builtin_fminf(__builtin_fmaxf(__VA_ARGS__, 0), 1)

// Math. As in C++, a name without `f` gives a float for floats, and a double for anything else.

#ifndef __UK_SKIP_MATH
template <class _A, class _B> __UK_ANYWHERE auto min(_A __a, _B __b) -> decltype(__a + __b) {
  typedef decltype(__a + __b) _T;
  return _T(__b) < _T(__a) || __a != __a ? _T(__b) : _T(__a);
}
template <class _A, class _B> __UK_ANYWHERE auto max(_A __a, _B __b) -> decltype(__a + __b) {
  typedef decltype(__a + __b) _T;
  return _T(__a) < _T(__b) || __a != __a ? _T(__b) : _T(__a);
}
// One instruction, which the comparisons above are not.
__UK_DEVICE float min(float __a, float __b) { return __builtin_fminf(__a, __b); }
__UK_DEVICE float max(float __a, float __b) { return __builtin_fmaxf(__a, __b); }
template <class _T> __UK_DEVICE auto abs(_T __x) -> decltype(+__x) {
  return __builtin_elementwise_abs(+__x);
}

#define __UK_FOR_FLOATS(name)                                                                      \
  template <class _T, class... _A>                                                                 \
  __UK_DEVICE typename __uk_if<__is_same(_T, float), _T>::__type name(_T __x, _T __y, _A... __z) { \
    return name##f(__x, __y, __z...);                                                              \
  }
// This wins the tie between the two overloads for an integer.
#define __UK_PREFERRED __attribute__((enable_if(true, "")))

// What LLVM does alone: in both precisions, and then for floats only.
#define __UK_FLOAT(name)                                                                           \
  __UK_DEVICE float name##f(float __x) { return __builtin_##name##f(__x); }                        \
  __UK_DEVICE float name(float __x) { return __builtin_##name##f(__x); }
#define __UK_UNARY(name)                                                                           \
  __UK_FLOAT(name)                                                                                 \
  __UK_DEVICE double name(double __x) __UK_PREFERRED { return __builtin_##name(__x); }
#define __UK_BINARY(name)                                                                          \
  __UK_DEVICE float name##f(float __x, float __y) { return __builtin_##name##f(__x, __y); }        \
  __UK_DEVICE double name(double __x, double __y) { return __builtin_##name(__x, __y); }           \
  __UK_FOR_FLOATS(name)
#define __UK_OCML_DOUBLE(name)                                                                     \
  __device__ double name(double) __asm__("__ocml_" #name "_f64") __UK_PREFERRED;
#define __UK_FLOAT_ONLY(name) __UK_FLOAT(name) __UK_OCML_DOUBLE(name)

// What ROCm's device library does.
#define __UK_OCML(name)                                                                            \
  __device__ float name##f(float) __asm__("__ocml_" #name "_f32");                                 \
  __device__ float name(float) __asm__("__ocml_" #name "_f32");                                    \
  __UK_OCML_DOUBLE(name)
#define __UK_OCML_BINARY(name)                                                                     \
  __device__ float name##f(float, float) __asm__("__ocml_" #name "_f32");                          \
  __device__ double name(double, double) __asm__("__ocml_" #name "_f64");                          \
  __UK_FOR_FLOATS(name)

// clang-format off
__UK_UNARY(fabs) __UK_UNARY(sqrt) __UK_UNARY(floor) __UK_UNARY(ceil) __UK_UNARY(trunc)
__UK_UNARY(rint) __UK_UNARY(nearbyint) __UK_UNARY(round)
__UK_BINARY(fmin) __UK_BINARY(fmax) __UK_BINARY(copysign)
__UK_FLOAT_ONLY(exp) __UK_FLOAT_ONLY(exp2) __UK_FLOAT_ONLY(exp10)
__UK_FLOAT_ONLY(log) __UK_FLOAT_ONLY(log2) __UK_FLOAT_ONLY(log10)
__UK_OCML(sin) __UK_OCML(cos) __UK_OCML(tan) __UK_OCML(asin) __UK_OCML(acos) __UK_OCML(atan)
__UK_OCML(sinh) __UK_OCML(cosh) __UK_OCML(tanh) __UK_OCML(asinh) __UK_OCML(acosh) __UK_OCML(atanh)
__UK_OCML(sinpi) __UK_OCML(cospi) __UK_OCML(expm1) __UK_OCML(log1p) __UK_OCML(cbrt)
__UK_OCML(erf) __UK_OCML(erfc) __UK_OCML(erfinv) __UK_OCML(lgamma) __UK_OCML(tgamma)
__UK_OCML_BINARY(pow) __UK_OCML_BINARY(atan2) __UK_OCML_BINARY(hypot) __UK_OCML_BINARY(fmod)
__UK_OCML_BINARY(remainder) __UK_OCML_BINARY(nextafter)

__UK_DEVICE float fmaf(float __x, float __y, float __z) { return __builtin_fmaf(__x, __y, __z); }
// clang-format on
__UK_DEVICE double fma(double __x, double __y, double __z) { return __builtin_fma(__x, __y, __z); }
__UK_FOR_FLOATS(fma)
__UK_DEVICE float ldexpf(float __x, int __by) { return __builtin_ldexpf(__x, __by); }
__UK_DEVICE double ldexp(double __x, int __by) { return __builtin_ldexp(__x, __by); }
__UK_DEVICE float frexpf(float __x, int *__by) { return __builtin_frexpf(__x, __by); }
__UK_DEVICE double frexp(double __x, int *__by) { return __builtin_frexp(__x, __by); }
__UK_DEVICE float rsqrtf(float __x) {
  // The instruction takes a denormal for zero.
  bool __is_tiny = __x < 0x1p-126f;
  return __builtin_amdgcn_rsqf(__is_tiny ? __x * 0x1p24f : __x) * (__is_tiny ? 0x1p12f : 1);
}
__UK_DEVICE float rsqrt(float __x) { return rsqrtf(__x); }
__UK_DEVICE double rsqrt(double __x) __UK_PREFERRED { return 1 / __builtin_sqrt(__x); }
template <class _T> __UK_DEVICE void sincos(__UK_AS(_T) __x, _T *__sine, _T *__cosine) {
  *__sine = sin(__x), *__cosine = cos(__x);
}
#define sincosf sincos<float>
template <class _T> __UK_DEVICE bool isnan(_T __x) { return __builtin_isnan(__x); }
template <class _T> __UK_DEVICE bool isinf(_T __x) { return __builtin_isinf(__x); }
template <class _T> __UK_DEVICE bool isfinite(_T __x) { return __builtin_isfinite(__x); }
template <class _T> __UK_DEVICE bool signbit(_T __x) { return __builtin_signbit(__x); }
#endif // __UK_SKIP_MATH

#ifndef INFINITY
#define INFINITY (__builtin_inff())
#endif
#ifndef NAN
#define NAN (__builtin_nanf(""))
#endif

// The rest

template <class _T> __UK_DEVICE _T __ldg(const _T *__at) { return *__at; }
#define clock64() __uk_ll(__builtin_readcyclecounter())
#define __trap __builtin_trap
__UK_DEVICE void *memcpy(void *__to, const void *__from, size_t __bytes) {
  return __builtin_memcpy(__to, __from, __bytes);
}
__UK_DEVICE void *memset(void *__to, int __byte, size_t __bytes) {
  return __builtin_memset(__to, __byte, __bytes);
}
/// Clang turns this into calls to ROCm's device library.
extern "C" __device__ int printf(const char *, ...);

#ifdef NDEBUG
#define assert(...) void()
#else
#define assert(...) ((__VA_ARGS__) ? void() : __builtin_trap())
#endif

#endif // UKFORGE_HIP_RUNTIME_H
