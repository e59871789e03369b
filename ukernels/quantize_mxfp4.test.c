// The conversion in section 6.3 of the OCP's Microscaling Formats specification.

#include "nearest.test.c"
#include "row.test.c"

DEFINE_NEAREST(nearest, uk_fp4, 0x8)

void reference(const T *input, uk_fp4 *output, uk_e8m0 *scales, uk_i32 length, uk_i32) {
  for (uk_i32 start = 0; start < length; start += 32) {
    const uk_i32 end = fmin(start + 32, length);
    double largest = 0;
    for (uk_i32 at = start; at < end; ++at)
      largest = fmax(largest, isnan(uk_value(input[at])) ? INFINITY : fabs(uk_value(input[at])));
    const double exponent = fmax(floor(log2(largest)) - 2, -127);
    scales[start / 32].bits = isinf(largest) ? 0xff : exponent + 127;
    for (uk_i32 at = start; at < end; ++at)
      output[at] = nearest(isinf(largest) ? 0 : uk_value(input[at]) / exp2(exponent));
  }
  if (length > 0 && length % 2)
    output[length].bits = 0;
}

// Each block has a size of its own, from subnormal to nearly the type's largest.
static void fill_blocks(T *row, uk_i64 length) {
  fill_row(row, length);
  const int least = _Generic((T){}, uk_f16: -24, default: -135), most = least == -24 ? 8 : 119;
  for (uk_i64 at = 0, exponent = 0; at < length; ++at) {
    exponent = at % 32 ? exponent : least + (int)(uk_random() % (most - least));
    row[at] = (T)(float)ldexp(uk_value(row[at]), exponent);
  }
}
