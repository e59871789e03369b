#include <ukforge/device.h>

// Divides by 2 to the power of `shift`, rounds halves up, and clamps to the range of an i8.
uk_i32 demo_requantize(uk_i32 value, uk_i32 shift) {
  uk_i64 rounded = ((uk_i64)value + ((uk_i64)1 << shift >> 1)) >> shift;
  return rounded < -128 ? -128 : rounded > 127 ? 127 : rounded;
}
