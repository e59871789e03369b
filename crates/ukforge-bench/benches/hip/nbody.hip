#include "common.h"

template <class Vector> __global__ void accelerate(const Vector *bodies, Vector *result, int n) {
  Vector own = bodies[globalIndex()], sum = {0, 0, 0, 0};
  for (int i = 0; i < n; ++i) {
    Vector d = bodies[i] - own;
    auto inverse = rsqrt(d.x * d.x + d.y * d.y + d.z * d.z + 1e-9f);
    sum += d * (bodies[i].w * inverse * inverse * inverse);
  }
  result[globalIndex()] = sum;
}

template __global__ void accelerate(const double4 *, double4 *, int);
