// PyTorch's softmax, in doubles.

#include "row.test.c"

void reference(const T *input, T *output, uk_i32 length, uk_i32) {
  double peak = -INFINITY, sum = 0;
  for (uk_i32 at = 0; at < length; ++at)
    peak = fmax(peak, uk_value(input[at]));
  for (uk_i32 at = 0; at < length; ++at)
    sum += exp(uk_value(input[at]) - peak);
  for (uk_i32 at = 0; at < length; ++at)
    output[at] = (T)(float)(exp(uk_value(input[at]) - peak) / sum);
}
