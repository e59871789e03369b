// PyTorch's rms_norm and layer_norm, in doubles.

#include "row.test.c"

void reference(T *input, const T *weight, const T *bias, T *output, uk_i32 way, uk_i32 length,
               uk_i32) {
  double mean = 0, variance = 0;
  for (uk_i32 at = 0; CENTRED && at < length; ++at)
    mean += uk_value(input[at]) / length;
  for (uk_i32 at = 0; at < length; ++at)
    variance += pow(uk_value(input[at]) - mean, 2) / length;
  for (uk_i32 at = 0; at < length; ++at) {
    double y = (uk_value(input[at]) - mean) / sqrt(variance + 1e-5f);
    if (way != 1)
      y = y * uk_value(weight[at]) + (CENTRED ? uk_value(bias[at]) : 0);
    (way == 2 ? input : output)[at] = (T)(float)y;
  }
}
