// What random programs are made of. Each macro has a defined result for all arguments, given
// -fwrapv. A program puts its sizes before this, and its three phases after it.

typedef __INT8_TYPE__ i8;
typedef __INT16_TYPE__ i16;
typedef __INT32_TYPE__ i32;
typedef __INT64_TYPE__ i64;
typedef __UINT8_TYPE__ u8;
typedef __UINT16_TYPE__ u16;
typedef __UINT32_TYPE__ u32;
typedef __UINT64_TYPE__ u64;
typedef _Float16 f16;
typedef __bf16 bf16;
typedef float f32;
typedef double f64;
#define VECTOR(T, count) __typeof__(T __attribute__((ext_vector_type(count))))
#define BITS(T) (8 * (int)sizeof(T))
#define CAST(T, x) __builtin_bit_cast(T, x)
#define INLINE static inline __attribute__((always_inline))

#ifdef __AMDGCN__
#define GLOBAL UK_GLOBAL
#define LDS UK_LDS
#define EITHER(gpu, host) gpu
#else
#define GLOBAL
#define LDS
#define EITHER(gpu, host) host
#endif

#define WITH1(T, first, result)                                                                    \
  ({                                                                                               \
    T a = (first);                                                                                 \
    result;                                                                                        \
  })
#define WITH2(T, first, second, result)                                                            \
  ({                                                                                               \
    T a = (first), b = (second);                                                                   \
    result;                                                                                        \
  })

#define DIVIDE(T, x, op, y) WITH2(T, x, y, b == 0 || b == (T)(-1) ? a : a op b)
#define ROTATE(U, x, by) WITH2(U, x, (by) & (BITS(U) - 1), a << b | a >> (-b & (BITS(U) - 1)))
#define OVERFLOW(T, op, x, y) WITH2(T, x, y, __builtin_##op##_overflow(a, b, &b) ? ~b : b)
// Two elements, since some versions of clang promote a narrow scalar to `int`.
#define SATURATE(T, op, x, y) WITH2(VECTOR(T, 2), x, y, __builtin_elementwise_##op##_sat(a, b)[0])
#define MIN(T, x, y) WITH2(T, x, y, a < b ? a : b)
#define MAX(T, x, y) WITH2(T, x, y, a > b ? a : b)
#define TO_SIGNED(T, F, x) WITH1(F, x, __builtin_fabs(a) < 2.0 * (1ull << BITS(T) - 2) ? (T)a : 1)
#define TO_UNSIGNED(T, F, x) WITH1(F, x, a > -1 && a < 2.0 * (1ull << BITS(T) - 1) ? (T)a : 1)
// C leaves open which NaN and which zero come out, so these keep that from other results.
#define NOT_NAN(T, x) WITH1(T, x, a == a ? a : (T)3)
#define PLUS_ZERO(T, x) ((x) + (T)0)
// Flushing is allowed, not promised, so a program that allows it does it too.
#if FLUSHES
#define FLUSH(T, U, x)                                                                             \
  WITH1(U, CAST(U, x), CAST(T, (U)(a >> BITS(U) - 9 & 255 ? a : a & 1u << BITS(U) - 1)))
#else
#define FLUSH(T, U, x) (x)
#endif

// The host has no such instructions, so it goes by their definitions.
#define FMA_f16(x, y, z) EITHER(__builtin_fmaf16, (f16)__builtin_fma)(x, y, z)
#define FMA_f32 __builtin_fmaf
#define FMA_f64 __builtin_fma
#define LDEXP_f16(x, by) EITHER(__builtin_ldexpf16, (f16)__builtin_ldexp)(x, by)
#define LDEXP_f32 __builtin_ldexpf
#define LDEXP_f64 __builtin_ldexp
#if defined(__AMDGCN__) && __has_builtin(__builtin_elementwise_maximum)
#define MAXIMUM(T, x, y) __builtin_elementwise_maximum(x, y)
#else
#define MAXIMUM(T, x, y)                                                                           \
  WITH2(T, x, y, a != a || a > b || (a == b && __builtin_signbit((f64)b)) ? a : b)
#endif

#define ALL_THREADS (GROUPS * THREADS)
typedef struct {
  u64 rows[4][THREADS], cells[CELLS];
} Shared;

#define AT(space, T, place) (*(space T *)&(place))
#define IN(T, column, at) AT(const GLOBAL, T, in[(column) * ALL_THREADS + (at)])
#define OUT(T, slot) AT(GLOBAL, T, out[CELLS + (slot) * ALL_THREADS + id])
#define ATOMIC(op, place, x) __atomic_fetch_##op(&place, x, __ATOMIC_RELAXED)
#define ARGUMENTS u32 t, u32 g, u32 id, const GLOBAL u64 *restrict in

// A barrier is between the phases. `t` is the thread in the workgroup `g`, and `id` in the grid.
INLINE void fill(ARGUMENTS, LDS Shared *shared);
INLINE void work(ARGUMENTS, GLOBAL u64 *restrict out, LDS Shared *shared);
INLINE void report(ARGUMENTS, GLOBAL u64 *restrict out, LDS Shared *shared);

#ifdef __AMDGCN__
// A small workgroup may use all the registers. Older versions of clang refuse to be told so in C.
#if __clang_major__ >= 22
#define HAS_ALL_REGISTERS
__attribute__((amdgpu_flat_work_group_size(1, 256)))
#endif
UK_KERNEL void k(const GLOBAL u64 *restrict in, GLOBAL u64 *restrict out) {
  UK_SHARED Shared shared;
  u32 t = uk_thread_id_x(), g = uk_workgroup_id_x();
  fill(t, g, g * THREADS + t, in, &shared);
  uk_workgroup_barrier();
  work(t, g, g * THREADS + t, in, out, &shared);
  uk_workgroup_barrier();
  report(t, g, g * THREADS + t, in, out, &shared);
}
#else
#include <stdio.h>

// Older runtime libraries lack these two.
bf16 __truncsfbf2(f32 x) {
  u32 bits = CAST(u32, x);
  return CAST(bf16, (u16)(x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16));
}

bf16 __truncdfbf2(f64 x) {
  int exponent;
  __builtin_frexp(x, &exponent);
  f64 unit = __builtin_ldexp(1, (exponent < -125 ? -125 : exponent) - 8);
  return __truncsfbf2(__builtin_rint(x / unit) * unit);
}

int main(void) {
  static u64 in[COLUMNS * ALL_THREADS], out[CELLS + SLOTS * ALL_THREADS];
  static Shared shared;
  if (fread(in, sizeof in, 1, stdin) != 1)
    return 1;
  for (u32 g = 0; g < GROUPS; ++g) {
    for (u32 t = 0; t < THREADS; ++t)
      fill(t, g, g * THREADS + t, in, &shared);
    for (u32 t = 0; t < THREADS; ++t)
      work(t, g, g * THREADS + t, in, out, &shared);
    for (u32 t = 0; t < THREADS; ++t)
      report(t, g, g * THREADS + t, in, out, &shared);
  }
  return fwrite(out, sizeof out, 1, stdout) != 1;
}
#endif
