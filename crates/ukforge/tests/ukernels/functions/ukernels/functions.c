#include <ukforge/convert.h>
#include <ukforge/math.h>
#include <ukforge/memory.h>

#define FOR_OWN(at, count) for (uk_u32 at = uk_lane_id(); at < (count); at += UK_WAVE_SIZE)

#define MATH(name)                                                                                 \
  void math_##name(const float *x, float *y, uk_u32 n) { FOR_OWN(at, n) y[at] = uk_##name(x[at]); }
MATH(exp)
MATH(log)
MATH(rsqrt)
MATH(sigmoid)
MATH(tanh)
MATH(erf)
MATH(sin)
MATH(cos)

#define SCALAR(name)                                                                               \
  void scalar_##name(const float *x, uk_u8 *codes, float *values, uk_u32 n) {                      \
    FOR_OWN(at, n) codes[at] = uk_to_##name(x[at]), values[at] = uk_from_##name(at);               \
  }
#define WORD(name, count)                                                                          \
  SCALAR(name)                                                                                     \
  void word_##name(const float *x, uk_u8 *codes, float *values, uk_u32 n) {                        \
    const uk_u32 bits = 32 / count, mask = (1 << bits) - 1;                                        \
    FOR_OWN(word, n / count) {                                                                     \
      uk_u32 packed = uk_to_##name##_x##count(((const uk_f32x##count *)x)[word]), rising = 0;      \
      for (uk_u32 at = 0; at < count; ++at) {                                                      \
        codes[word * count + at] = packed >> at * bits & mask;                                     \
        rising |= ((word * count + at) & mask) << at * bits;                                       \
      }                                                                                            \
      ((uk_f32x##count *)values)[word] = uk_from_##name##_x##count(rising);                        \
    }                                                                                              \
  }
WORD(f8e4m3fn, 4)
WORD(f8e5m2, 4)
WORD(f8e4m3fnuz, 4)
WORD(f8e5m2fnuz, 4)
SCALAR(f6e2m3fn)
SCALAR(f6e3m2fn)
WORD(f4e2m1fn, 8)

// Each lane moves 7 words, with an access of each width.
void through_buffers(const uk_u32 *from, uk_u32 *to, uk_u32 readable, uk_u32 writable) {
  uk_buffer source = uk_make_buffer(from, 4 * readable), target = uk_make_buffer(to, 4 * writable);
  uk_u32 at = 28 * uk_lane_id();
  uk_buffer_store_b32(target, at, uk_buffer_load_b32(source, at));
  uk_buffer_store_b64(target, at + 4, uk_buffer_load_b64(source, at + 4));
  uk_buffer_store_b128(target, at + 12, uk_buffer_load_b128(source, at + 12));
}

// Each lane reads what another copied, and the first copy while the second is under way.
void through_lds(const uk_u32 *from, uk_u32 *to, uk_u32, uk_u32) {
  UK_SHARED uk_u32 lds[7 * UK_WAVE_SIZE] __attribute__((aligned(16)));
  const uk_u32 lane = uk_lane_id();
  uk_copy_to_lds_b128(from + 4 * lane, (void *)lds);
  for (uk_u32 part = 4; part < 7; ++part)
    uk_copy_to_lds_b32(from + part * UK_WAVE_SIZE + lane, (void *)(lds + part * UK_WAVE_SIZE));
  UK_WAIT_FOR_COPIES(3);
  uk_u32 first = lds[lane ^ 5];
  UK_WAIT_FOR_COPIES(0);
  to[lane ^ 5] = first;
  for (uk_u32 part = 1; part < 7; ++part)
    to[part * UK_WAVE_SIZE + (lane ^ 5)] = lds[part * UK_WAVE_SIZE + (lane ^ 5)];
}
