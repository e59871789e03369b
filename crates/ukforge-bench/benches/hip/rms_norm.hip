#include "common.h"

template <class T> __global__ void rmsNorm(const T *x, const T *weight, T *y, int n, float epsilon) {
  x += blockIdx.x * n, y += blockIdx.x * n;
  float squares = 0;
  for (int i = threadIdx.x; i < n; i += warpSize)
    squares += float(x[i]) * float(x[i]);
  float scale = rsqrtf(waveReduce(squares, Sum()) / n + epsilon);
  for (int i = threadIdx.x; i < n; i += warpSize)
    y[i] = T(float(x[i]) * scale) * weight[i];
}

template __global__ void rmsNorm(const __half *, const __half *, __half *, int, float);
