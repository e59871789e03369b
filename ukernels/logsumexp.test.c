// The definition itself, since no power of these rows is too large for a double.

#include "row.test.c"

void reference(const T *input, uk_i32 length, uk_i32 waves, float *result) {
  double sum = 0;
  for (uk_i32 at = 0; at < length; ++at)
    sum += exp(uk_value(input[at]));
  for (uk_i32 thread = 0; thread < waves * uk_test.wave_size; ++thread)
    result[thread] = log(sum);
}
