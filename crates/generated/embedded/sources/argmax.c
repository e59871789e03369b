// uk_amdgpu_argmax_{f32,f16,bf16}{i32,i64}: NumPy's argmax of one row, computed by one full wave.
//
// The answer is the first NaN if there is one, and otherwise the first maximum. Lane 0 writes it.
// An empty row (length <= 0) has no answer: nothing is read or written.

#include <ukforge/device.h>

// Elements are handled as bits, so the answer does not depend on the kernel's denormal mode or
// fast-math flags. Once inlined, these accesses must still alias the caller's float accesses.
typedef uk_u16 __attribute__((may_alias)) Bits16;
typedef uk_u32 __attribute__((may_alias)) Bits32;

// An unsigned number that orders as argmax does: both zeros tie, and all NaNs tie at the top.
// It is never 0, which is left for lanes that have no element.
UK_INLINE uk_u32 rank_of(uk_u32 bits, uk_u32 sign_bit, uk_u32 infinity) {
  uk_u32 magnitude = bits & (sign_bit - 1);
  if (magnitude > infinity)
    return ~0u;
  return bits & sign_bit ? sign_bit - magnitude : sign_bit + magnitude;
}

// Positions are unsigned so that the step past the end of the longest row cannot overflow.
#define DEFINE_ARGMAX(element, element_width, infinity, index_width)                               \
  void uk_amdgpu_argmax_##element##i##index_width(                                                 \
      const uk_##element *input, uk_i64 input_offset, uk_##element *value, uk_i64 value_offset,    \
      uk_i##index_width *index, uk_i64 index_offset, uk_i64 length, bool write_value) {            \
    typedef Bits##element_width Bits;                                                              \
    typedef uk_u##index_width Position;                                                            \
    if (length <= 0)                                                                               \
      return;                                                                                      \
    const Bits *row = (const Bits *)(input + input_offset);                                        \
    uk_u32 lane = uk_lane_id();                                                                    \
    uk_u32 best_rank = 0;                                                                          \
    Position best = 0;                                                                             \
    _Pragma("nounroll") for (Position at = lane; at < (Position)length; at += UK_WAVE_SIZE) {      \
      uk_u32 rank = rank_of(row[at], 1u << (element_width - 1), infinity);                         \
      if (rank > best_rank) {                                                                      \
        best_rank = rank;                                                                          \
        best = at;                                                                                 \
      }                                                                                            \
    }                                                                                              \
    bool holds_maximum = best_rank == uk_wave_max_u32(best_rank);                                  \
    Position first = uk_wave_min_u##index_width(holds_maximum ? best : ~(Position)0);              \
    if (lane != 0)                                                                                 \
      return;                                                                                      \
    if (write_value)                                                                               \
      *(Bits *)(value + value_offset) = row[first];                                                \
    index[index_offset] = (uk_i##index_width)first;                                                \
  }

DEFINE_ARGMAX(f32, 32, 0x7f800000, 32)
DEFINE_ARGMAX(f32, 32, 0x7f800000, 64)
DEFINE_ARGMAX(f16, 16, 0x7c00, 32)
DEFINE_ARGMAX(f16, 16, 0x7c00, 64)
DEFINE_ARGMAX(bf16, 16, 0x7f80, 32)
DEFINE_ARGMAX(bf16, 16, 0x7f80, 64)
