// uk_amdgpu_quantize_<type>_<format> and uk_amdgpu_dequantize_<format>_<type>, of one row.
//
// In an 8-bit format, the row has one scale, which takes its largest magnitude to the format's. In
// MXFP4, each block of 32 has a power of two, as the OCP's specification chooses it.

#include "row.h"
#include <ukforge/convert.h>

// As integers, magnitudes keep their order, and a NaN is above them all.
UK_INLINE uk_u32 magnitude(uk_f32 value) { return __builtin_bit_cast(uk_u32, value) & ~(1u << 31); }

UK_INLINE uk_u32 largest_of_vector(Row row, const Chunk *chunk, uk_u32 slot) {
  typedef UK_VECTOR(uk_u16, 2) Pair;
  uk_u32 whole = 0;
  Pair halves = {};
  FOR(word, vector_words(row)) {
    uk_u32 bits = chunk->words[slot * vector_words(row) + word];
    whole = __builtin_elementwise_max(whole, bits & 0x7fffffff);
    halves = __builtin_elementwise_max(halves, __builtin_bit_cast(Pair, bits & 0x7fff7fff));
  }
  return row.type == TYPE_f32
             ? whole
             : magnitude(widen(row.type, __builtin_elementwise_max(halves.x, halves.y)));
}

// 8 bits

typedef enum { FORMAT_f8e4m3fn, FORMAT_f8e4m3fnuz } Format;

UK_INLINE uk_u32 encode(Format format, uk_f32x4 values) {
  return format == FORMAT_f8e4m3fn ? uk_to_f8e4m3fn_x4(values) : uk_to_f8e4m3fnuz_x4(values);
}

UK_INLINE uk_f32x4 decode(Format format, uk_u32 word) {
  return format == FORMAT_f8e4m3fn ? uk_from_f8e4m3fn_x4(word) : uk_from_f8e4m3fnuz_x4(word);
}

// For a row with a NaN or an infinity, which is rare enough to take an element at a time.
UK_INLINE void encode_elements(Row row, Format format, const void *input, uk_f32 factor,
                               uk_u8 *output) {
#pragma nounroll
  for (uk_u32 at = row.thread; at < row.length; at += row.threads)
    output[at] = encode(format, (uk_f32x4){load_element(row.type, input, at) * factor});
}

UK_INLINE uk_f32 quantize(Row row, UK_LDS uk_u32 *lds, Format format, const void *input,
                          uk_u8 *output) {
  Chunk chunk;
  uk_f32 tail = load_tail(row, input, 0);
  // The floor keeps the factor finite for a row of zeros.
  uk_u32 largest = __builtin_elementwise_max(magnitude(tail), magnitude(0x1p-100f));
  FOR_CHUNKS(start, row) {
    load_chunk(row, input, start, 0, &chunk);
    FOR_SLOTS(slot, row, start)
      largest = __builtin_elementwise_max(largest, largest_of_vector(row, &chunk, slot));
  }
  largest = uk_wave_max_u32(largest);
  if (waves_of(row) > 1) {
    exchange(row, lds, 1, &largest, &(uk_u32){0});
    largest = uk_wave_max_u32(largest);
  }
  const uk_f32 top = format == FORMAT_f8e4m3fn ? 448 : 240,
               size = __builtin_bit_cast(uk_f32, largest);
  const uk_f32 factor = top / size;
  if (!__builtin_isfinite(size)) {
    encode_elements(row, format, input, factor, output);
    return size;
  }
  FOR_CHUNKS(start, row) {
    reload_chunk(row, input, start, 0, &chunk);
    FOR(slot, slots_of(row))
      if (has_vector(row, start, slot))
        FOR(word, row.vector / 4) {
          uk_f32x4 values;
          FOR(at, 4) {
            uk_f32 value = element(row, &chunk, slot * row.vector + 4 * word + at) * factor;
            // This saves two of an element's five instructions.
            __builtin_assume(value == value);
            values[at] = value;
          }
          ((AnyWord *)(output + position_of(row, start, slot)))[word] = encode(format, values);
        }
  }
  if (has_tail(row))
    output[tail_position(row)] = encode(format, (uk_f32x4){tail * factor});
  return size / top;
}

UK_INLINE void dequantize(Row row, Format format, const uk_u8 *input, void *output, uk_f32 scale) {
  uk_u32 tail = has_tail(row) ? input[tail_position(row)] : 0;
  FOR_CHUNKS(start, row) {
    uk_u32 words[CHUNK / 4] = {};
    FOR(slot, slots_of(row))
      if (has_vector(row, start, slot))
        FOR(word, row.vector / 4)
          words[slot * row.vector / 4 + word] =
              ((const AnyWord *)(input + position_of(row, start, slot)))[word];
    uk_f32 values[CHUNK];
    FOR_SLOTS(slot, row, start) {
      FOR_ELEMENTS(at, row, slot)
        values[at] = decode(format, words[at / 4])[at % 4] * scale;
      store_vector(row, output, start, slot, values);
    }
  }
  store_tail(row, output, decode(format, tail).x * scale);
}

// MXFP4. A vector is one word of it, so four neighbouring lanes have a block.

enum : uk_u32 { BLOCK = 32, NAN_SCALE = 0xff };

UK_INLINE Row row_of_blocks(Type type, uk_i32 length, uk_u32 waves) {
  return row_in_granules(type, length, waves, 8, BLOCK);
}

// The largest magnitude lands in [4, 8), of which E2M1 has up to 6.
UK_INLINE uk_u32 scale_for(uk_u32 largest) {
  return largest >> 23 == 0xff ? NAN_SCALE : __builtin_elementwise_sub_sat(largest >> 23, 2u);
}

UK_INLINE uk_u32 encode_block(uk_f32x8 values, uk_u32 scale) {
  uk_f32 inverse = __builtin_bit_cast(uk_f32, (254 - scale) << 23);
  return scale == NAN_SCALE ? 0 : uk_to_f4e2m1fn_x8(values * inverse);
}

// The largest over the lanes that DPP's `control` pairs.
#define WITH_LANE(largest, control)                                                                \
  __builtin_elementwise_max(                                                                       \
      largest, (uk_u32)__builtin_amdgcn_update_dpp(0, (uk_i32)largest, control, 15, 15, true))

UK_INLINE void quantize_blocks(Row row, const void *input, uk_u8 *output, uk_u8 *scales) {
  uk_f32 tail = load_tail(row, input, 0);
  FOR_CHUNKS(start, row) {
    Chunk chunk;
    load_chunk(row, input, start, 0, &chunk);
    FOR_SLOTS(slot, row, start) {
      uk_u32 largest = largest_of_vector(row, &chunk, slot),
             position = position_of(row, start, slot);
      largest = WITH_LANE(largest, 0xb1);                 // quad_perm:[1,0,3,2]
      uk_u32 scale = scale_for(WITH_LANE(largest, 0x4e)); // quad_perm:[2,3,0,1]
      uk_f32x8 values;
      FOR(at, 8)
        values[at] = element(row, &chunk, 8 * slot + at);
      if (has_vector(row, start, slot))
        *(AnyWord *)(output + position / 2) = encode_block(values, scale);
      if (has_vector(row, start, slot) && row.thread % 4 == 0)
        scales[position / BLOCK] = scale;
    }
  }
  if (row.length != row.body && row.thread < UK_WAVE_SIZE) {
    uk_u32 scale = scale_for(uk_wave_max_u32(magnitude(tail)));
    uk_f32 next = uk_wave_shuffle_f32(tail, uk_lane_id() + 1);
    if (has_tail(row) && row.thread % 2 == 0)
      output[tail_position(row) / 2] = encode_block((uk_f32x8){tail, next}, scale);
    if (row.thread == 0)
      scales[row.body / BLOCK] = scale;
  }
}

UK_INLINE void dequantize_blocks(Row row, const uk_u8 *input, const uk_u8 *scales, void *output) {
  FOR_CHUNKS(start, row) {
    uk_u32 words[CHUNK / 8] = {}, codes[CHUNK / 8] = {};
    FOR(slot, CHUNK / 8)
      if (has_vector(row, start, slot)) {
        words[slot] = *(const AnyWord *)(input + position_of(row, start, slot) / 2);
        codes[slot] = scales[position_of(row, start, slot) / BLOCK];
      }
    uk_f32 values[CHUNK];
    FOR_SLOTS(slot, row, start) {
      uk_f32x8 own = uk_from_f4e2m1fn_x8(words[slot]) * uk_from_f8e8m0fnu(codes[slot]);
      FOR(at, 8)
        values[8 * slot + at] = own[at];
      store_vector(row, output, start, slot, values);
    }
  }
  if (has_tail(row)) {
    uk_f32 value = uk_from_f4e2m1fn(input[tail_position(row) / 2] >> row.thread % 2 * 4);
    store_tail(row, output, value * uk_from_f8e8m0fnu(scales[row.body / BLOCK]));
  }
}

#define DEFINE_8_BITS(type, format)                                                                \
  uk_f32 uk_amdgpu_quantize_##type##_##format(const uk_##type *input, uk_u8 *output,               \
                                              uk_i32 length, uk_i32 waves) {                       \
    DECLARE_EXCHANGE(lds, 1);                                                                      \
    return WITH_ROW(quantize, TYPE_##type, length, waves, 4, lds, FORMAT_##format, input, output); \
  }                                                                                                \
                                                                                                   \
  void uk_amdgpu_dequantize_##format##_##type(const uk_u8 *input, uk_##type *output, uk_f32 scale, \
                                              uk_i32 length, uk_i32 waves) {                       \
    WITH_ROW(dequantize, TYPE_##type, length, waves, 4, FORMAT_##format, input, output, scale);    \
  }

#define DEFINE(type)                                                                               \
  DEFINE_8_BITS(type, f8e4m3fn)                                                                    \
  DEFINE_8_BITS(type, f8e4m3fnuz)                                                                  \
                                                                                                   \
  void uk_amdgpu_quantize_##type##_mxfp4(const uk_##type *input, uk_u8 *output, uk_u8 *scales,     \
                                         uk_i32 length, uk_i32 waves) {                            \
    quantize_blocks(row_of_blocks(TYPE_##type, length, waves), input, output, scales);             \
  }                                                                                                \
                                                                                                   \
  void uk_amdgpu_dequantize_mxfp4_##type(const uk_u8 *input, const uk_u8 *scales,                  \
                                         uk_##type *output, uk_i32 length, uk_i32 waves) {         \
    dequantize_blocks(row_of_blocks(TYPE_##type, length, waves), input, scales, output);           \
  }

FOR_EACH_TYPE(DEFINE)
