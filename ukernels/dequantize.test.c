void reference(const CODE *input, T *output, float scale, uk_i32 length, uk_i32) {
  for (uk_i32 at = 0; at < length; ++at)
    output[at] = (T)(float)(uk_value(input[at]) * scale);
}
