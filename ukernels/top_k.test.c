// Picks the first maximum of what is left, k times. A NaN is above every number.

#include "row.test.c"

static bool is_above(double x, double y) { return !isnan(y) && (isnan(x) || x > y); }

void reference(const T *input, T *values, uk_i32 *indices, uk_i32 k, uk_i32 length, uk_i32) {
  for (uk_i32 place = 0; k <= 16 && place < k && place < length; ++place) {
    uk_i32 best = -1;
    for (uk_i32 at = 0; at < length; ++at) {
      bool is_taken = false;
      for (uk_i32 before = 0; before < place; ++before)
        is_taken |= indices[before] == at;
      if (!is_taken && (best < 0 || is_above(uk_value(input[at]), uk_value(input[best]))))
        best = at;
    }
    indices[place] = best;
    values[place] = input[best];
  }
}
