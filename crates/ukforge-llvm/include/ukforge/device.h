// Types and primitives for AMDGPU ukernels and kernels, in C23, C++ or HIP, on gfx9 and later.
// Needs no libc, no ROCm and no device library.

#ifndef UKFORGE_DEVICE_H
#define UKFORGE_DEVICE_H

// Clang 22 has no macro for the wave size, so the build has to say it.
#if !defined(UK_WAVE_SIZE) || (UK_WAVE_SIZE != 32 && UK_WAVE_SIZE != 64)
#error "define UK_WAVE_SIZE as the target's wave size, 32 or 64 (ukforge does this for you)"
#elif defined(__GFX9__) && UK_WAVE_SIZE != 64
#error "UK_WAVE_SIZE must be 64 on gfx9"
#endif

// Types

typedef __INT8_TYPE__ uk_i8;
typedef __INT16_TYPE__ uk_i16;
typedef __INT32_TYPE__ uk_i32;
typedef __INT64_TYPE__ uk_i64;
typedef __UINT8_TYPE__ uk_u8;
typedef __UINT16_TYPE__ uk_u16;
typedef __UINT32_TYPE__ uk_u32;
typedef __UINT64_TYPE__ uk_u64;
typedef _Float16 uk_f16;
typedef __bf16 uk_bf16;
typedef float uk_f32;
typedef double uk_f64;

/// A vector of `count` elements, aligned to its size: `typedef UK_VECTOR(uk_f16, 8) f16x8;`.
#define UK_VECTOR(element, count) element __attribute__((ext_vector_type(count)))

typedef UK_VECTOR(uk_i32, 4) uk_i32x4;
typedef UK_VECTOR(uk_u32, 2) uk_u32x2;
typedef UK_VECTOR(uk_u32, 4) uk_u32x4;
typedef UK_VECTOR(uk_f32, 4) uk_f32x4;
typedef UK_VECTOR(uk_f16, 4) uk_f16x4;
typedef UK_VECTOR(uk_bf16, 4) uk_bf16x4;

// Address spaces. A pointer without one is generic and may point into any of them.

/// Device memory.
#define UK_GLOBAL __attribute__((address_space(1)))
/// A workgroup's shared memory (LDS).
#define UK_LDS __attribute__((address_space(3)))
/// Device memory that does not change while the kernel runs.
#define UK_CONSTANT __attribute__((address_space(4)))
/// A thread's own memory: registers where possible, scratch otherwise.
#define UK_PRIVATE __attribute__((address_space(5)))

/// Declares an LDS variable, which cannot have an initial value: `UK_SHARED uk_f32 tile[256];`.
#ifdef __HIP__
#define UK_SHARED __attribute__((shared))
#else
#define UK_SHARED static __attribute__((loader_uninitialized)) UK_LDS
#endif

// Functions

/// Marks an entry point: `UK_KERNEL void scale(UK_GLOBAL uk_f32 *data) { ... }`.
#if defined(__HIP__)
#define UK_KERNEL extern "C" __attribute__((global))
#elif defined(__cplusplus)
#define UK_KERNEL extern "C" __attribute__((amdgpu_kernel, visibility("protected")))
#else
#define UK_KERNEL __attribute__((amdgpu_kernel, visibility("protected")))
#endif

/// Marks a helper: always inlined, and static, since every external function is a ukernel.
#ifdef __HIP__
#define UK_INLINE static inline __attribute__((device, always_inline, unused))
#else
#define UK_INLINE static inline __attribute__((always_inline, unused))
#endif

// Threads and workgroups

/// This thread's position in its workgroup.
UK_INLINE uk_u32 uk_thread_id_x(void) { return __builtin_amdgcn_workitem_id_x(); }
UK_INLINE uk_u32 uk_thread_id_y(void) { return __builtin_amdgcn_workitem_id_y(); }
UK_INLINE uk_u32 uk_thread_id_z(void) { return __builtin_amdgcn_workitem_id_z(); }

/// This workgroup's position in the grid.
UK_INLINE uk_u32 uk_workgroup_id_x(void) { return __builtin_amdgcn_workgroup_id_x(); }
UK_INLINE uk_u32 uk_workgroup_id_y(void) { return __builtin_amdgcn_workgroup_id_y(); }
UK_INLINE uk_u32 uk_workgroup_id_z(void) { return __builtin_amdgcn_workgroup_id_z(); }

/// This thread's position in its wave, below UK_WAVE_SIZE.
UK_INLINE uk_u32 uk_lane_id(void) {
  uk_u32 lane = __builtin_amdgcn_mbcnt_lo(~0u, 0);
#if UK_WAVE_SIZE == 64
  lane = __builtin_amdgcn_mbcnt_hi(~0u, lane);
#endif
  return lane;
}

UK_INLINE void uk_wait_for_waves_(void) {
#ifdef __gfx1250__
  // Past 256 VGPRs, LLVM 22 gives the instruction before its own barrier the wrong registers.
  __asm__ volatile("s_barrier_signal -1\ns_barrier_wait -1");
#else
  __builtin_amdgcn_s_barrier();
#endif
}

/// Waits for the whole workgroup, and makes its earlier LDS and global writes visible to it.
UK_INLINE void uk_workgroup_barrier(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  uk_wait_for_waves_();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

/// The same for LDS alone, so that global loads stay in flight across it.
UK_INLINE void uk_lds_barrier(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  uk_wait_for_waves_();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
}

/// Orders the LDS and global accesses of one wave's lanes. It does not wait for other waves.
UK_INLINE void uk_wave_barrier(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// Wide accesses, to data of any type and alignment. In global memory each is one instruction.

typedef uk_u32x2 __attribute__((may_alias, aligned(1))) uk_any_b64_;
typedef uk_u32x4 __attribute__((may_alias, aligned(1))) uk_any_b128_;

UK_INLINE uk_u32x2 uk_load_b64(const void *from) { return *(const uk_any_b64_ *)from; }
UK_INLINE uk_u32x4 uk_load_b128(const void *from) { return *(const uk_any_b128_ *)from; }
UK_INLINE void uk_store_b64(void *to, uk_u32x2 bits) { *(uk_any_b64_ *)to = bits; }
UK_INLINE void uk_store_b128(void *to, uk_u32x4 bits) { *(uk_any_b128_ *)to = bits; }

#include <ukforge/wave.h>

#endif // UKFORGE_DEVICE_H
