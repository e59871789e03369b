#include "../../../../../../ukernels/nearest.test.c"

DEFINE_NEAREST(nearest, CODE, SIGN)

void reference(const float *x, uk_u8 *codes, float *values, uk_u32 n) {
  for (uk_u32 at = 0; at < n; ++at) {
    codes[at] = nearest(x[at]).bits;
    values[at] = uk_value((CODE){at % (2 * SIGN)});
  }
}

// Numbers of every size. Half have so few bits that many are ties.
static void spread(float *x, uk_i64 n) {
  for (uk_i64 at = 0; at < n; ++at)
    x[at] = ldexp(at % 2 ? x[at] : round(32 * x[at]) / 32, (int)(uk_random() % 40) - 20);
}
