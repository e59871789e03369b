void reference(const T *row, uk_i64 row_offset, T *value, uk_i64 value_offset, INDEX *index,
               uk_i64 index_offset, uk_i64 length, bool has_value) {
  uk_i64 best = 0;
  for (uk_i64 at = 1; at < length; ++at)
    if (uk_value(row[row_offset + at]) > uk_value(row[row_offset + best]))
      best = at;
  index[index_offset] = (INDEX)best;
  if (has_value)
    value[value_offset] = row[row_offset + best];
}

static void fill_row(T *row, uk_i64 count) {
  for (uk_i64 at = 0; at < count; ++at)
    row[at] = (T)(float)((uk_i64)(uk_random() % (6 * uk_test.spread)) - 3 * uk_test.spread);
}
