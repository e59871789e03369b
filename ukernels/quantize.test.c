// One scale for the row. The product is rounded to a float, as a quantiser in PyTorch does.

#include "nearest.test.c"
#include "row.test.c"

DEFINE_NEAREST(nearest, CODE, 0x80)

void reference(const T *input, CODE *output, uk_i32 length, uk_i32 waves, float *scale) {
  double largest = 0x1p-100;
  for (uk_i32 at = 0; at < length && !isnan(largest); ++at)
    largest = fabs(uk_value(input[at])) <= largest ? largest : fabs(uk_value(input[at]));
  for (uk_i32 at = 0; at < length; ++at)
    output[at] = nearest((float)(uk_value(input[at]) * (float)(TOP / largest)));
  for (uk_i32 thread = 0; thread < waves * uk_test.wave_size; ++thread)
    scale[thread] = largest / TOP;
}
