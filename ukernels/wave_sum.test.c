// The sum as a balanced tree. The inputs round at each addition, so another order gives other bits.

static uk_f32 tree_sum(const uk_f32 *values, uk_i64 count) {
  if (count == 1)
    return *values;
  return tree_sum(values, count / 2) + tree_sum(values + count / 2, count / 2);
}

void reference(const uk_f32 *value, uk_f32 *sum) {
  const uk_i64 lanes = uk_test.wave_size;
  for (uk_i64 thread = 0; thread < uk_test.waves * lanes; ++thread)
    sum[thread] = tree_sum(value + thread / lanes * lanes, lanes);
}

static void fill_inexact(uk_f32 *value, uk_i64 count) {
  for (uk_i64 thread = 0; thread < count; ++thread)
    value[thread] = (uk_i32)uk_random() / 1000.0f;
}
