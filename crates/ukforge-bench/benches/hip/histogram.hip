#include "common.h"

template <int Bins> __global__ void histogram(const float *x, int n, unsigned *counts) {
  __shared__ unsigned own[Bins];
  for (int bin = threadIdx.x; bin < Bins; bin += blockDim.x)
    own[bin] = 0;
  __syncthreads();
  for (int i = globalIndex(); i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&own[min(max(int(floorf(x[i] * Bins)), 0), Bins - 1)], 1u);
  __syncthreads();
  for (int bin = threadIdx.x; bin < Bins; bin += blockDim.x)
    atomicAdd(&counts[bin], own[bin]);
}

template __global__ void histogram<256>(const float *, int, unsigned *);
