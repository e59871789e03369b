#include "common.h"

template <class T, class Combine> __global__ void scan(const T *x, T *y) {
  __shared__ T totals[32];
  Combine combine;
  int lane = threadIdx.x % warpSize, wave = threadIdx.x / warpSize;
  T value = x[globalIndex()];
  for (int distance = 1; distance < warpSize; distance *= 2) {
    T before = __shfl_up(value, distance);
    value = lane >= distance ? combine(before, value) : value;
  }
  if (lane == warpSize - 1)
    totals[wave] = value;
  __syncthreads();
  for (int earlier = 0; earlier < wave; ++earlier)
    value = combine(totals[earlier], value);
  y[globalIndex()] = value;
}

template __global__ void scan<int, Sum>(const int *, int *);
