// NumPy's argmax, and the rows on which a ukernel is most likely to differ from it.

void reference(const T *input, uk_i64 input_offset, T *value, uk_i64 value_offset, INDEX *index,
               uk_i64 index_offset, uk_i64 length, bool write_value) {
  if (length <= 0)
    return;
  const T *row = input + input_offset;
  uk_i64 best = 0;
  for (uk_i64 at = 1; at < length && !__builtin_isnan(uk_value(row[best])); ++at)
    if (__builtin_isnan(uk_value(row[at])) || uk_value(row[at]) > uk_value(row[best]))
      best = at;
  index[index_offset] = (INDEX)best;
  if (write_value)
    __builtin_memcpy(&value[value_offset], &row[best], sizeof(T));
}

enum Row {
  TIES,
  FINITE,
  NEGATIVE,
  ANY_BITS,
  ALL_NAN,
  FEW_NANS,
  ALL_MINUS_INFINITY,
  MASKED,
  FEW_INFINITIES,
  SIGNED_ZEROS,
  SUBNORMALS,
  MAXIMUM_AT_AN_END,
  LATE_NANS,
  LATE_TIES,
  NEGATIVE_TIES,
  NEGATIVE_PREFIX,
  ZEROS_THEN_POSITIVE,
};

static BITS bits_of(float value) { return __builtin_bit_cast(BITS, (T)value); }

static BITS element(uk_i64 at, uk_i64 length) {
  const BITS infinity = bits_of(__builtin_inff()), minus = bits_of(-0.0f);
  const BITS sign = uk_random() & minus, finite = uk_random() % infinity;
  // Quiet or signalling, with any sign and payload.
  const BITS nan = sign | (infinity + 1 + uk_random() % (minus - infinity - 1));
  const bool is_rare = uk_random() % length < 2, is_common = uk_random() % length < 16;
  const bool is_late = at >= length * 3 / 5;
  switch ((enum Row)uk_test.row) {
  case TIES:
    return bits_of(is_rare ? 3 : uk_random() % 3);
  case FINITE:
    return sign | finite;
  case NEGATIVE:
    return minus | finite;
  case ANY_BITS:
    return uk_random();
  case ALL_NAN:
    return nan;
  case FEW_NANS:
    return is_rare ? nan : sign | (at % 7 ? finite : infinity);
  case ALL_MINUS_INFINITY:
    return minus | infinity;
  case MASKED:
    return is_rare ? sign | finite : minus | infinity;
  case FEW_INFINITIES:
    return is_rare ? infinity : sign | (at % 7 ? finite : infinity - 1);
  case SIGNED_ZEROS:
    return is_rare ? sign : at % 7 || at < length / 2 ? minus | finite | 1 : sign;
  case SUBNORMALS:
    return is_rare ? 2 + finite % 3 : sign | finite % 2;
  case MAXIMUM_AT_AN_END:
    return at == (length % 3 ? length - 1 : 0) ? infinity - 1 : sign | finite / 2;
  case LATE_NANS:
    return at == length - 1 || (is_late && is_common) ? nan : sign | finite;
  case LATE_TIES:
    return is_late && is_common ? infinity - 1 : sign | finite / 2;
  case NEGATIVE_TIES:
    return minus | (is_common ? 1 : finite | 2);
  case NEGATIVE_PREFIX:
    return (is_late ? sign : minus) | finite;
  case ZEROS_THEN_POSITIVE:
    return is_late && is_common ? 1 : sign;
  }
  __builtin_trap();
}

static void fill_row(T *input, uk_i64 count) {
  for (uk_i64 at = -uk_test.offset; at < count - uk_test.offset; ++at) {
    // What lies before the row would win if it were read.
    BITS bits = at < 0 ? bits_of(__builtin_nanf("")) : element(at, uk_test.length);
    __builtin_memcpy(&input[uk_test.offset + at], &bits, sizeof bits);
  }
}
