// Rounding to a narrow float, by a search of its codes.

#include <math.h>

// `sign` is the sign bit. Ties go to the even code, and what is too large to the largest number.
#define DEFINE_NEAREST(name, Code, sign)                                                           \
  static Code name(double x) {                                                                     \
    uk_u8 best = 0;                                                                                \
    for (uk_u8 bits = 1; bits < (sign); ++bits) {                                                  \
      double value = uk_value((Code){bits}), middle = (value + uk_value((Code){best})) / 2;        \
      if (isfinite(value) && (fabs(x) > middle || (fabs(x) == middle && bits % 2 == 0)))           \
        best = bits;                                                                               \
    }                                                                                              \
    Code negative = {best | (sign)}, nan = {isnan(uk_value((Code){sign})) ? (sign) : (sign) - 1};  \
    return isnan(x) ? nan : signbit(x) && !isnan(uk_value(negative)) ? negative : (Code){best};    \
  }
