// The device side of HIP 6.3, with no ROCm and no libc. Every HIP source includes it implicitly.
//
// What it offers has the types, overloads and values of hipRTC 6.3, its oddities too; the test
// `differential` holds it to that. Its own names are reserved ones, since -D flags come first.
//
// A source that does not compile is tried again with __UK_PLAIN. That leaves names to the source,
// makes vectors plain structs, and takes more types of operand, as ukforge 0.1 did.

#ifndef __UK_HIP_RUNTIME_H
#define __UK_HIP_RUNTIME_H
#pragma clang system_header

#define __HIPCC_RTC__ 1
#define __HIP_PLATFORM_AMD__ 1
#define HIP_VERSION_MAJOR 6
#define HIP_VERSION_MINOR 3
#define HIP_VERSION_PATCH 42134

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

// Each part may use those before it.
// clang-format off
#include "types.h"
#include "traits.h"
#include "vectors.h"
#include "threads.h"
#include "intrinsics.h"
#include "lanes.h"
#include "atomics.h"
#include "math.h"
#ifndef __UK_PLAIN
#include "half.h"
#include "bfloat16.h"
#include "complex.h"
#endif
// clang-format on

template <class _T> __UK_DEVICE _T __ldg(const _T *__at) { return *__at; }
__UK_DEVICE long long clock64() { return __builtin_readcyclecounter(); }
__UK_DEVICE void *memcpy(void *__to, const void *__from, size_t __bytes) {
  return __builtin_memcpy(__to, __from, __bytes);
}
__UK_DEVICE void *memset(void *__to, int __byte, size_t __bytes) {
  return __builtin_memset(__to, __byte, __bytes);
}
/// Clang turns this into calls to ROCm's device library.
extern "C" __device__ int printf(const char *, ...);

#ifndef __UK_PLAIN
__UK_DEVICE long long clock() { return clock64(); }
__UK_DEVICE long long __clock64() { return clock64(); }
__UK_DEVICE long long __clock() { return clock64(); }
__UK_DEVICE long long wall_clock64() { return __builtin_readsteadycounter(); }
extern "C" __UK_DEVICE void abort() { __builtin_trap(); }
#endif

// HIP 6.3 lacks these, so a source may define its own.
template <class = void> __UK_DEVICE __attribute__((noreturn)) void __trap() { __builtin_trap(); }
#ifdef NDEBUG
#define assert(...) void()
#else
#define assert(...) ((__VA_ARGS__) ? void() : __builtin_trap())
#endif

#endif // __UK_HIP_RUNTIME_H
