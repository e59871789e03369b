// uk_amdgpu_softmax_<type> and uk_amdgpu_logsumexp_<type>, of one row.
//
// Each thread sums its powers relative to its own maximum, so the row needs one exchange, and an
// element that stays in a register needs one exponential.

#include "row.h"
#include <ukforge/math.h>

// The sum of exp(x - peak) over some elements.
typedef struct {
  uk_f32 peak, sum;
} Powers;

UK_INLINE uk_f32 power(uk_f32 x, uk_f32 peak) {
  uk_f32 exponent = (x - peak) * 0x1.715476p0f;
#ifdef __gfx1250__
  // LLVM 22 lets a dual-issue instruction overwrite the operand too early.
  __asm__("v_exp_f32 %0, %0\nv_nop" : "+v"(exponent));
  return exponent;
#else
  return __builtin_amdgcn_exp2f(exponent);
#endif
}

// A finite peak keeps an infinite element from giving NaN.
UK_INLINE uk_f32 finite(uk_f32 peak) {
  return __builtin_fminf(__builtin_fmaxf(peak, -__FLT_MAX__), __FLT_MAX__);
}

UK_INLINE Powers powers_of_wave(Powers own) {
  uk_f32 peak = max_of_wave(own.peak);
  return (Powers){peak, uk_wave_sum_f32(own.sum * power(own.peak, peak))};
}

UK_INLINE Powers powers_of_row(Row row, UK_LDS uk_u32 *lds, Powers own) {
  union {
    Powers powers;
    uk_u32 words[2];
  } wave = {powers_of_wave(own)}, none = {{-__FLT_MAX__, 0}};
  if (waves_of(row) == 1)
    return wave.powers;
  exchange(row, lds, 2, wave.words, none.words);
  return powers_of_wave(wave.powers);
}

// Leaves the powers of the last chunk in `powers`.
UK_INLINE Powers powers_of_thread(Row row, const void *input, uk_f32 tail, uk_f32 *powers) {
  Powers own = {-__FLT_MAX__, 0};
  FOR_CHUNKS(start, row) {
    Chunk chunk;
    load_chunk(row, input, start, -INFINITY, &chunk);
    uk_f32 peak = __builtin_fmaxf(own.peak, tail);
    FOR_SLOTS(slot, row, start)
      FOR_ELEMENTS(at, row, slot)
        peak = __builtin_fmaxf(peak, element(row, &chunk, at));
    peak = finite(peak);
    own = (Powers){peak, start ? own.sum * power(own.peak, peak) : 0};
    // A sum for each chunk keeps the rounding of a long row small.
    uk_f32 sum = 0;
    FOR_SLOTS(slot, row, start)
      FOR_ELEMENTS(at, row, slot)
        sum += powers[at] = power(element(row, &chunk, at), peak);
    own.sum += sum;
  }
  if (row.length != row.body)
    own.sum += power(tail, own.peak);
  return own;
}

UK_INLINE void softmax(Row row, UK_LDS uk_u32 *lds, const void *input, void *output) {
  uk_f32 values[CHUNK] = {}, tail = load_tail(row, input, -INFINITY);
  Powers own = powers_of_thread(row, input, tail, values), all = powers_of_row(row, lds, own);
  // The product with zero makes NaN of an infinite sum.
  uk_f32 scale = power(own.peak, all.peak) * (__builtin_amdgcn_rcpf(all.sum) + all.sum * 0);
  FOR_CHUNKS(start, row) {
    Chunk chunk;
    reload_chunk(row, input, start, 0, &chunk);
    FOR_SLOTS(slot, row, start) {
      FOR_ELEMENTS(at, row, slot)
        values[at] =
            scale * (is_one_chunk(row) ? values[at] : power(element(row, &chunk, at), own.peak));
      store_vector(row, output, start, slot, values);
    }
  }
  store_tail(row, output, scale * power(tail, own.peak));
}

UK_INLINE uk_f32 logsumexp(Row row, UK_LDS uk_u32 *lds, const void *input) {
  uk_f32 unused[CHUNK], tail = load_tail(row, input, -INFINITY);
  Powers all = powers_of_row(row, lds, powers_of_thread(row, input, tail, unused));
  return all.peak + uk_log(all.sum);
}

#define DEFINE(type)                                                                               \
  void uk_amdgpu_softmax_##type(const uk_##type *input, uk_##type *output, uk_i32 length,          \
                                uk_i32 waves) {                                                    \
    DECLARE_EXCHANGE(lds, 2);                                                                      \
    WITH_ROW(softmax, TYPE_##type, length, waves, 2, lds, input, output);                          \
  }                                                                                                \
                                                                                                   \
  uk_f32 uk_amdgpu_logsumexp_##type(const uk_##type *input, uk_i32 length, uk_i32 waves) {         \
    DECLARE_EXCHANGE(lds, 2);                                                                      \
    return WITH_ROW(logsumexp, TYPE_##type, length, waves, 2, lds, input);                         \
  }

FOR_EACH_TYPE(DEFINE)
