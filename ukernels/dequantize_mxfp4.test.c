void reference(const uk_fp4 *input, const uk_e8m0 *scales, T *output, uk_i32 length, uk_i32) {
  for (uk_i32 at = 0; at < length; ++at)
    output[at] = (T)(float)(uk_value(input[at]) * uk_value(scales[at / 32]));
}
