// The first largest element of a row with no NaN. Define NAME, VALUE, INDEX and WAVE_MIN first.

#include "gpu/builtins/base.h"

[[clang::always_inline]] void NAME(const VALUE *row, i64 row_offset, VALUE *value, i64 value_offset,
                                   INDEX *index, i64 index_offset, i64 length, bool has_value) {
  const INDEX none = __INT32_MAX__;
  const i32 lane = __builtin_amdgcn_workitem_id_x();
  float largest = -__builtin_inff();
  INDEX first = none;
  for (INDEX at = lane; at < length; at += __builtin_amdgcn_wavefrontsize()) {
    if (first == none || row[row_offset + at] > largest) {
      largest = row[row_offset + at];
      first = at;
    }
  }
  const float overall = __ockl_wfred_max_f32(largest);
  first = WAVE_MIN(largest == overall ? first : none);
  if (lane != 0)
    return;
  index[index_offset] = first;
  if (has_value)
    value[value_offset] = overall;
}
