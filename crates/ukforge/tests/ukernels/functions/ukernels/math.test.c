#include <math.h>

void reference(const float *xs, float *y, uk_u32 n) {
  for (uk_u32 at = 0; at < n; ++at) {
    double x = xs[at];
    y[at] = EXACT;
  }
}

// Any bits; then numbers up to 1, 4, 110 and 2^31; then the floats nearest to multiples of pi / 2.
static void spread(float *x, uk_i64 n) {
  for (uk_i64 at = 0; at < n; ++at) {
    const float kinds[] = {__builtin_bit_cast(float, (uk_u32)uk_random()),
                           x[at],
                           4 * x[at],
                           110 * x[at],
                           ldexp(x[at], uk_random() % 32),
                           (uk_random() % 40000) * M_PI_2};
    x[at] = kinds[at % 6];
  }
}
