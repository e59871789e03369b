#include "common.h"

template <int Pairs> __global__ void rope(__half2 *x, const int *positions, float base) {
  int i = globalIndex();
  float sine, cosine;
  sincosf(positions[i / Pairs] * powf(base, -float(i % Pairs) / Pairs), &sine, &cosine);
  float2 pair = __half22float2(x[i]);
  x[i] = __floats2half2_rn(pair.x * cosine - pair.y * sine, pair.x * sine + pair.y * cosine);
}

template __global__ void rope<64>(__half2 *, const int *, float);
