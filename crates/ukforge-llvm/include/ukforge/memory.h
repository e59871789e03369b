// Buffer resources, and copies into LDS that pass through no register.

#ifndef UKFORGE_MEMORY_H
#define UKFORGE_MEMORY_H

#include <ukforge/device.h>
#include <ukforge/isa.h>

// Buffer resources

/// Global memory with bounds. A word that is past them reads as zero, and is not written.
typedef struct {
  uk_u32x4 words_;
} uk_buffer;

/// `start` and `bytes` should be the same in every lane, and multiples of 4.
UK_INLINE uk_buffer uk_make_buffer(const void *start, uk_u32 bytes) {
  const uk_u32 low = (uk_u32)(uk_u64)start, high = (uk_u32)((uk_u64)start >> 32);
  // The last word has the format, and how the bounds are checked.
#if defined(UK_ISA_GFX1250_)
  const uk_buffer buffer = {{low, high | bytes << 25, bytes >> 7, 0}};
#elif defined(__GFX9__)
  const uk_buffer buffer = {{low, high & 0xffff, bytes, 0x00020000}};
#elif defined(__GFX10__)
  const uk_buffer buffer = {{low, high & 0xffff, bytes, 0x31014000}};
#else
  const uk_buffer buffer = {{low, high & 0xffff, bytes, 0x31004000}};
#endif
  return buffer;
}

#ifdef __HIP__
#define UK_INTRINSIC_ __attribute__((device))
#else
#define UK_INTRINSIC_
#endif

// These intrinsics are the same in every LLVM, and clang's builtins for them are not.
#define UK_DEFINE_BUFFER_ACCESS_(width, type, suffix)                                              \
  UK_INTRINSIC_ type uk_raw_load_##width##_(uk_u32x4, uk_u32, uk_u32, uk_u32) __asm__(             \
      "llvm.amdgcn.raw.buffer.load." suffix);                                                      \
  UK_INTRINSIC_ void uk_raw_store_##width##_(type, uk_u32x4, uk_u32, uk_u32, uk_u32) __asm__(      \
      "llvm.amdgcn.raw.buffer.store." suffix);                                                     \
  UK_INLINE type uk_buffer_load_##width(uk_buffer from, uk_u32 offset) {                           \
    return uk_raw_load_##width##_(from.words_, offset, 0, 0);                                      \
  }                                                                                                \
  UK_INLINE void uk_buffer_store_##width(uk_buffer to, uk_u32 offset, type bits) {                 \
    uk_raw_store_##width##_(bits, to.words_, offset, 0, 0);                                        \
  }

// uk_buffer_{load,store}_{b32,b64,b128}, at an offset in bytes that is a multiple of 4.
UK_DEFINE_BUFFER_ACCESS_(b32, uk_u32, "i32")
UK_DEFINE_BUFFER_ACCESS_(b64, uk_u32x2, "v2i32")
UK_DEFINE_BUFFER_ACCESS_(b128, uk_u32x4, "v4i32")

#undef UK_INTRINSIC_
#undef UK_DEFINE_BUFFER_ACCESS_

// Copies into LDS. Each lane names its own source, in global memory. `to` is the same in every
// lane, and the lanes' bytes follow each other there. A copy has arrived for its wave after
// UK_WAIT_FOR_COPIES, and for the other waves after a barrier that follows that. Without the
// instruction, it goes through registers.

#if defined(UK_ISA_GFX1250_)
/// The most bytes that a lane copies with no register; 0, 4 or 16.
#define UK_DIRECT_COPY_BYTES 16
#define UK_WAIT_(left) "s_wait_asynccnt " #left
#elif defined(UK_ISA_GFX950_)
#define UK_DIRECT_COPY_BYTES 16
#define UK_WAIT_(left) "s_waitcnt vmcnt(" #left ")"
#elif defined(UK_ISA_GFX90A_) || defined(UK_ISA_GFX942_)
#define UK_DIRECT_COPY_BYTES 4
#define UK_WAIT_(left) "s_waitcnt vmcnt(" #left ")"
#else
#define UK_DIRECT_COPY_BYTES 0
#define UK_WAIT_(left) ""
#endif

/// Waits until at most the last `left` copies are under way. `left` is a literal, below 64.
#define UK_WAIT_FOR_COPIES(left)                                                                   \
  do {                                                                                             \
    __asm__ volatile(UK_WAIT_(left)::: "memory");                                                  \
    uk_wave_barrier();                                                                             \
  } while (0)

// After its own builtin, LLVM would wait for every copy before any read of LDS.
#define UK_COPY_(instruction)                                                                      \
  __asm__ volatile("s_nop 0\n" instruction                                                         \
                   :                                                                               \
                   : "v"(from),                                                                    \
                     "{m0}"(__builtin_amdgcn_readfirstlane((uk_i32)(uk_u64)(UK_LDS void *)to))     \
                   : "memory")

UK_INLINE void uk_copy_to_lds_b32(const void *from, void *to) {
#if defined(UK_ISA_GFX1250_)
  __builtin_amdgcn_global_load_async_to_lds_b32((UK_GLOBAL int *)from,
                                                (UK_LDS int *)to + uk_lane_id(), 0, 0);
#elif defined(UK_ISA_GFX90A_)
  UK_COPY_("global_load_dword %0, off lds");
#elif UK_DIRECT_COPY_BYTES
  UK_COPY_("global_load_lds_dword %0, off");
#else
  __builtin_memcpy((uk_u32 *)to + uk_lane_id(), (const uk_u32 *)from, 4);
#endif
}

/// `to` is aligned to 16 bytes.
UK_INLINE void uk_copy_to_lds_b128(const void *from, void *to) {
#if defined(UK_ISA_GFX1250_)
  typedef int __attribute__((vector_size(16))) Words;
  __builtin_amdgcn_global_load_async_to_lds_b128((UK_GLOBAL Words *)from,
                                                 (UK_LDS Words *)to + uk_lane_id(), 0, 0);
#elif UK_DIRECT_COPY_BYTES == 16
  UK_COPY_("global_load_lds_dwordx4 %0, off");
#else
  typedef uk_u32x4 __attribute__((may_alias)) Words;
  ((Words *)to)[uk_lane_id()] = uk_load_b128(from);
  // A later wait takes this for a copy that is under way, so none before it may still be.
  UK_WAIT_FOR_COPIES(0);
#endif
}

#undef UK_COPY_

#endif // UKFORGE_MEMORY_H
