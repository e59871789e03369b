// Helpers that each call the next four times, and are all inlined. -DTOP=mixN, up to mix10, gives
// 4 to the power N copies of the smallest.
#include <ukforge/device.h>
#define INLINE static inline __attribute__((always_inline))
#define LEVEL(name, f)                                                                             \
  INLINE uk_u32 name(uk_u32 x, uk_u32 key) { return f(f(f(f(x, key), key), key), key); }

INLINE uk_u32 mix0(uk_u32 x, uk_u32 key) {
  x = (x ^ (x >> 15)) * key;
  x = (x ^ (x >> 13)) * key;
  return (x ^ (x >> 16)) + key;
}
LEVEL(mix1, mix0)
LEVEL(mix2, mix1)
LEVEL(mix3, mix2)
LEVEL(mix4, mix3)
LEVEL(mix5, mix4)
LEVEL(mix6, mix5)
LEVEL(mix7, mix6)
LEVEL(mix8, mix7)
LEVEL(mix9, mix8)
LEVEL(mix10, mix9)

UK_KERNEL void hash(UK_GLOBAL uk_u32 *words, uk_u32 key) {
  words[uk_thread_id_x()] = TOP(words[uk_thread_id_x()], key);
}
