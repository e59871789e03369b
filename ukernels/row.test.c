// The rows that the row ukernels are tested on. Each family's reference includes this.

#include <math.h>

// All but REAL change the declaration's seeded numbers.
enum Row {
  REAL,
  MASKED,
  ONE_NAN,
  ONE_INFINITY,
  ALL_MINUS_INFINITY,
  ZEROS,
  TIES,
  RISING,
  OFFSET,
  FAR
};

[[maybe_unused]] static void fill_row(T *row, uk_i64 length) {
  const uk_i64 chosen = length && uk_random() % 2 ? uk_random() % length : length - 1;
  for (uk_i64 at = 0; at < length; ++at) {
    const double x = uk_value(row[at]);
    const double kinds[] = {
        [REAL] = x,
        [MASKED] = at == chosen || uk_random() % 8 == 0 ? x : -INFINITY,
        [ONE_NAN] = at == chosen ? copysign(NAN, x) : x,
        [ONE_INFINITY] = at == chosen ? INFINITY : x,
        [ALL_MINUS_INFINITY] = -INFINITY,
        [ZEROS] = copysign(0, x),
        [TIES] = round(x),
        [RISING] = 8.0 * at / length - 9,
        [OFFSET] = x + 100,
        [FAR] = (sizeof(T) == 4 ? x / 64 : x * 8) + 1000.1,
    };
    row[at] = (T)(float)kinds[uk_test.row];
  }
}
