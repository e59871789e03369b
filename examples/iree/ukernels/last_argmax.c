// Takes the place of IREE's argmax. Of equal elements, it picks the last.

#include <ukforge/device.h>

void iree_uk_amdgpu_argmax_f32i32(const uk_f32 *input, uk_i64 input_offset, uk_f32 *value,
                                  uk_i64 value_offset, uk_i32 *index, uk_i64 index_offset,
                                  uk_i64 length, bool write_value) {
  // A whole wave makes the call. For brevity, one lane does the work.
  if (uk_thread_id_x() != 0 || length <= 0)
    return;
  const uk_f32 *row = input + input_offset;
  uk_i64 best = 0;
  for (uk_i64 at = 1; at < length; ++at)
    best = row[at] >= row[best] ? at : best;
  index[index_offset] = best;
  if (write_value)
    value[value_offset] = row[best];
}
