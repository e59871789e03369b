// What the row ukernels share: a row of floats that is dealt out to one wave, or to a workgroup.
//
// A row's body is whole vectors, which the threads take in turn. Each holds 32 elements at a time,
// a chunk, so a row of one chunk is read only once. The few elements after the body are the tail,
// and go to a thread each. No element is touched by two threads, so a row may be changed in place.
//
// A short row has narrower vectors, since whole ones would leave most lanes idle.

#pragma once

#include "unroll.h"
#include <ukforge/device.h>

#define INFINITY __builtin_inff()
#define FOR_EACH_TYPE(X) X(f32) X(f16) X(bf16)

typedef enum { TYPE_f32, TYPE_f16, TYPE_bf16 } Type;
enum : uk_u32 { CHUNK = 32, SHORT_CHUNK = 4, MAX_WAVES = 32 };

// Once inlined, these accesses must still alias the caller's.
typedef uk_u16 __attribute__((may_alias)) Bits16;
typedef uk_u32 __attribute__((may_alias)) Bits32;
typedef uk_u32 __attribute__((may_alias, aligned(1))) AnyWord;

typedef struct {
  Type type;
  // The elements of a vector, of the body, and of the whole row.
  uk_u32 vector, body, length;
  uk_u32 threads, thread;
  bool is_short;
} Row;

UK_INLINE uk_u32 bytes_of(Type type) { return type == TYPE_f32 ? 4 : 2; }

// The body is a multiple of `granule` elements, which is at most a wave's size.
UK_INLINE Row row_in_granules(Type type, uk_i32 length, uk_u32 waves, uk_u32 vector,
                              uk_u32 granule) {
  uk_u32 count = length > 0 ? length : 0, threads = waves * UK_WAVE_SIZE;
  // With the remainder, LLVM knows which vectors are there for all threads.
  uk_u32 thread = uk_thread_id_x() % threads;
  return (Row){type, vector, count / granule * granule, count, threads, thread, false};
}

UK_INLINE Row row_of(Type type, uk_i32 length, uk_u32 waves) {
  return row_in_granules(type, length, waves, 16 / bytes_of(type), 16 / bytes_of(type));
}

UK_INLINE Row short_row_of(Type type, uk_i32 length, uk_u32 waves, uk_u32 vector) {
  Row row = row_in_granules(type, length, waves, vector, vector);
  row.is_short = true;
  return row;
}

// Calls `function(row, ...)`. A short row gets vectors of `vector` elements.
#define WITH_ROW(function, type, length, waves, vector, ...)                                       \
  (length <= (uk_i32)SHORT_CHUNK * waves * UK_WAVE_SIZE                                            \
       ? function(short_row_of(type, length, waves, vector), __VA_ARGS__)                          \
       : function(row_of(type, length, waves), __VA_ARGS__))

// The elements of a chunk that one thread holds.
UK_INLINE uk_u32 held_of(Row row) { return row.is_short ? SHORT_CHUNK : CHUNK; }
UK_INLINE uk_u32 slots_of(Row row) { return held_of(row) / row.vector; }
UK_INLINE uk_u32 chunk_length(Row row) { return row.threads * held_of(row); }
UK_INLINE bool is_one_chunk(Row row) { return row.is_short || row.body <= chunk_length(row); }
UK_INLINE bool has_tail(Row row) { return row.thread < row.length - row.body; }
UK_INLINE uk_u32 tail_position(Row row) { return row.body + row.thread; }

// Where this thread's vector number `slot` of the chunk at `start` is.
UK_INLINE uk_u32 position_of(Row row, uk_u32 start, uk_u32 slot) {
  return start + (slot * row.threads + row.thread) * row.vector;
}

UK_INLINE bool has_vector(Row row, uk_u32 start, uk_u32 slot) {
  return position_of(row, start, slot) < row.body;
}

// An empty body has one chunk too, with no slots.
#define FOR_CHUNKS(start, row)                                                                     \
  _Pragma("nounroll") for (uk_u32 start = 0; start == 0 || start < row.body;                       \
                           start += chunk_length(row))

// The slots of a chunk in which any thread has a vector, and the places of one's elements.
#define FOR_SLOTS(slot, row, start)                                                                \
  FOR(slot, slots_of(row))                                                                         \
    if (start + slot * row.threads * row.vector < row.body)
#define FOR_ELEMENTS(at, row, slot)                                                                \
  _Pragma("clang loop unroll(full)") for (uk_u32 at = slot * row.vector;                           \
                                          at < (slot + 1) * row.vector; ++at)

// Elements

UK_INLINE uk_f32 widen(Type type, uk_u32 bits) {
  if (type == TYPE_f16)
    return __builtin_bit_cast(uk_f16, (uk_u16)bits);
  return __builtin_bit_cast(uk_f32, type == TYPE_bf16 ? bits << 16 : bits);
}

UK_INLINE uk_u32 narrow(Type type, uk_f32 value) {
  return type == TYPE_f32   ? __builtin_bit_cast(uk_u32, value)
         : type == TYPE_f16 ? __builtin_bit_cast(uk_u16, (uk_f16)value)
                            : __builtin_bit_cast(uk_u16, (uk_bf16)value);
}

UK_INLINE uk_u32 narrow_pair(Type type, uk_f32 low, uk_f32 high) {
  typedef UK_VECTOR(uk_f16, 2) Halves;
  typedef UK_VECTOR(uk_bf16, 2) Bfloats;
  return type == TYPE_f16 ? __builtin_bit_cast(uk_u32, (Halves){(uk_f16)low, (uk_f16)high})
                          : __builtin_bit_cast(uk_u32, (Bfloats){(uk_bf16)low, (uk_bf16)high});
}

UK_INLINE uk_f32 load_element(Type type, const void *from, uk_u32 at) {
  return widen(type, type == TYPE_f32 ? ((const Bits32 *)from)[at] : ((const Bits16 *)from)[at]);
}

// This thread's element of the tail, or `absent`.
UK_INLINE uk_f32 load_tail(Row row, const void *from, uk_f32 absent) {
  return has_tail(row) ? load_element(row.type, from, tail_position(row)) : absent;
}

UK_INLINE void store_tail(Row row, void *to, uk_f32 value) {
  if (has_tail(row) && row.type == TYPE_f32)
    ((Bits32 *)to)[tail_position(row)] = narrow(row.type, value);
  else if (has_tail(row))
    ((Bits16 *)to)[tail_position(row)] = narrow(row.type, value);
}

// Chunks

// A thread's part of a chunk, as it is in memory.
typedef struct {
  uk_u32 words[CHUNK];
} Chunk;

UK_INLINE uk_u32 vector_words(Row row) { return row.vector * bytes_of(row.type) / 4; }

UK_INLINE uk_f32 element(Row row, const Chunk *chunk, uk_u32 at) {
  return widen(row.type,
               row.type == TYPE_f32 ? chunk->words[at] : chunk->words[at / 2] >> at % 2 * 16);
}

// A vector has one or two words, or a multiple of four.
UK_INLINE void load_words(const uk_u8 *from, uk_u32 count, uk_u32 *words) {
  FOR(part, count / 4) {
    uk_u32x4 own = uk_load_b128(from + 16 * part);
    FOR(word, 4)
      words[4 * part + word] = own[word];
  }
  FOR(word, count % 4)
    words[word] = ((const AnyWord *)from)[word];
}

UK_INLINE void store_words(uk_u8 *to, uk_u32 count, const uk_u32 *words) {
  FOR(part, count / 4) {
    const uk_u32 *own = words + 4 * part;
    uk_store_b128(to + 16 * part, (uk_u32x4){own[0], own[1], own[2], own[3]});
  }
  FOR(word, count % 4)
    ((AnyWord *)to)[word] = words[word];
}

// Starts all loads of a chunk. What this thread does not have is `absent`.
UK_INLINE void load_chunk(Row row, const void *from, uk_u32 start, uk_f32 absent, Chunk *chunk) {
  FOR(word, held_of(row) * bytes_of(row.type) / 4)
    chunk->words[word] = narrow(row.type, absent) * (row.type == TYPE_f32 ? 1 : 0x10001);
  FOR(slot, slots_of(row))
    if (has_vector(row, start, slot))
      load_words((const uk_u8 *)from + position_of(row, start, slot) * bytes_of(row.type),
                 vector_words(row), chunk->words + slot * vector_words(row));
}

// For a later pass over the row, which has the chunk still if there is only one.
UK_INLINE void reload_chunk(Row row, const void *from, uk_u32 start, uk_f32 absent, Chunk *chunk) {
  if (!is_one_chunk(row))
    load_chunk(row, from, start, absent, chunk);
}

// `values` are those of the whole chunk.
UK_INLINE void store_vector(Row row, void *to, uk_u32 start, uk_u32 slot, const uk_f32 *values) {
  if (!has_vector(row, start, slot))
    return;
  const uk_f32 *own = values + slot * row.vector;
  uk_u32 words[8];
  FOR(word, vector_words(row))
    words[word] = row.type == TYPE_f32 ? narrow(row.type, own[word])
                                       : narrow_pair(row.type, own[2 * word], own[2 * word + 1]);
  store_words((uk_u8 *)to + position_of(row, start, slot) * bytes_of(row.type), vector_words(row),
              words);
}

// Between lanes

// No lane may have a NaN. On integers, a step takes one instruction where floats need three.
UK_INLINE uk_f32 max_of_wave(uk_f32 own) {
  uk_i32 bits = __builtin_bit_cast(uk_i32, own);
  uk_i32 rank = uk_wave_max_i32(bits ^ (bits >> 31 & __INT_MAX__));
  return __builtin_bit_cast(uk_f32, rank ^ (rank >> 31 & __INT_MAX__));
}

// Between waves

// Each ukernel has its own, which is dropped where one wave has the row.
#define DECLARE_EXCHANGE(name, words) UK_SHARED uk_u32 name[(words) * MAX_WAVES]

UK_INLINE uk_u32 waves_of(Row row) { return row.threads / UK_WAVE_SIZE; }

// Gives lane `n` of each wave the `values` of wave `n`, and leaves `absent` in the other lanes.
UK_INLINE void exchange(Row row, UK_LDS uk_u32 *lds, uk_u32 count, uk_u32 *values,
                        const uk_u32 *absent) {
  if (uk_lane_id() == 0)
    FOR(at, count)
      lds[row.thread / UK_WAVE_SIZE * count + at] = values[at];
  uk_lds_barrier();
  FOR(at, count)
    values[at] = uk_lane_id() < waves_of(row) ? lds[uk_lane_id() * count + at] : absent[at];
  uk_lds_barrier();
}

UK_INLINE uk_f32 sum_of_row(Row row, UK_LDS uk_u32 *lds, uk_f32 own) {
  uk_u32 bits = __builtin_bit_cast(uk_u32, uk_wave_sum_f32(own));
  if (waves_of(row) == 1)
    return __builtin_bit_cast(uk_f32, bits);
  exchange(row, lds, 1, &bits, &(uk_u32){0});
  return uk_wave_sum_f32(__builtin_bit_cast(uk_f32, bits));
}
