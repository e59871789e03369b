// uk_amdgpu_rms_norm_<type> and uk_amdgpu_layer_norm_<type>, of one row.
//
// The variance is taken around the mean, in a pass of its own. In f32, that pass also finds what
// rounding took from the mean, which matters where the mean is large.

#include "row.h"
#include <ukforge/math.h>

// A null `weight` stands for ones, and a null `bias` for zeros.
typedef struct {
  const void *input, *weight, *bias;
  void *output;
  uk_f32 epsilon;
  bool is_centred;
} Norm;

UK_INLINE void load_or(Row row, const void *from, uk_u32 start, uk_f32 absent, Chunk *chunk) {
  row.body = from ? row.body : 0;
  load_chunk(row, from, start, absent, chunk);
}

UK_INLINE void normalise(Row row, UK_LDS uk_u32 *lds, Norm norm) {
  Chunk x, weight, bias;
  uk_f32 tail = load_tail(row, norm.input, 0), share = 1.0f / row.length, mean = 0;
  uk_f32 tail_weight = norm.weight ? load_tail(row, norm.weight, 1) : 1;
  uk_f32 tail_bias = norm.bias ? load_tail(row, norm.bias, 0) : 0;
  load_chunk(row, norm.input, 0, 0, &x);
  // These then arrive during the sums.
  load_or(row, norm.weight, 0, 1, &weight);
  load_or(row, norm.bias, 0, 0, &bias);

  if (norm.is_centred) {
    uk_f32 total = tail;
    FOR_CHUNKS(start, row) {
      if (start)
        load_chunk(row, norm.input, start, 0, &x);
      uk_f32 sum = 0;
      FOR_SLOTS(slot, row, start)
        FOR_ELEMENTS(at, row, slot)
          sum += element(row, &x, at);
      total += sum;
    }
    mean = sum_of_row(row, lds, total) / row.length;
  }

  uk_f32 rest = has_tail(row) ? tail - mean : 0, squares = rest * rest;
  FOR_CHUNKS(start, row) {
    if (start || norm.is_centred)
      reload_chunk(row, norm.input, start, 0, &x);
    FOR_SLOTS(slot, row, start) {
      uk_f32 sum = 0, sum_of_squares = 0;
      FOR_ELEMENTS(at, row, slot) {
        uk_f32 centred = element(row, &x, at) - mean;
        sum += centred;
        sum_of_squares += centred * centred;
      }
      bool counts = !norm.is_centred || has_vector(row, start, slot);
      rest += counts ? sum : 0;
      squares += counts ? sum_of_squares : 0;
    }
  }
  uk_f32 variance = sum_of_row(row, lds, squares) * share, correction = 0;
  if (norm.is_centred && row.type == TYPE_f32) {
    correction = sum_of_row(row, lds, rest) / row.length;
    variance = __builtin_fmaxf(variance - correction * correction, 0);
  }
  uk_f32 scale = uk_rsqrt(variance + norm.epsilon);

  FOR_CHUNKS(start, row) {
    reload_chunk(row, norm.input, start, 0, &x);
    if (start) {
      load_or(row, norm.weight, start, 1, &weight);
      load_or(row, norm.bias, start, 0, &bias);
    }
    uk_f32 values[CHUNK];
    FOR_SLOTS(slot, row, start) {
      FOR_ELEMENTS(at, row, slot) {
        uk_f32 normal = (element(row, &x, at) - mean - correction) * scale;
        uk_f32 factor = element(row, &weight, at);
        values[at] = norm.is_centred ? normal * factor + element(row, &bias, at) : normal * factor;
      }
      store_vector(row, norm.output, start, slot, values);
    }
  }
  uk_f32 normal = (tail - mean - correction) * scale;
  store_tail(row, norm.output,
             norm.is_centred ? normal * tail_weight + tail_bias : normal * tail_weight);
}

#define DEFINE(type)                                                                               \
  void uk_amdgpu_rms_norm_##type(const uk_##type *input, const uk_##type *weight,                  \
                                 uk_##type *output, uk_f32 epsilon, uk_i32 length, uk_i32 waves) { \
    DECLARE_EXCHANGE(lds, 1);                                                                      \
    WITH_ROW(normalise, TYPE_##type, length, waves, 2, lds,                                        \
             (Norm){input, weight, nullptr, output, epsilon, false});                              \
  }                                                                                                \
                                                                                                   \
  void uk_amdgpu_layer_norm_##type(const uk_##type *input, const uk_##type *weight,                \
                                   const uk_##type *bias, uk_##type *output, uk_f32 epsilon,       \
                                   uk_i32 length, uk_i32 waves) {                                  \
    DECLARE_EXCHANGE(lds, 1);                                                                      \
    WITH_ROW(normalise, TYPE_##type, length, waves, 2, lds,                                        \
             (Norm){input, weight, bias, output, epsilon, true});                                  \
  }

FOR_EACH_TYPE(DEFINE)
