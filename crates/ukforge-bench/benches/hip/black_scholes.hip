#include "common.h"

template <class T> __device__ T normal(T x) { return erfc(-x * T(0.70710678118)) / 2; }

template <class T>
__global__ void price(const T *spot, const T *strike, const T *years, T rate, T sigma, T *call) {
  int i = globalIndex();
  T spread = sigma * sqrt(years[i]);
  T d = (log(spot[i] / strike[i]) + (rate + sigma * sigma / 2) * years[i]) / spread;
  call[i] = spot[i] * normal(d) - strike[i] * exp(-rate * years[i]) * normal(d - spread);
}

template __global__ void price(const float *, const float *, const float *, float, float, float *);
