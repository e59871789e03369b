#include "common.h"

template <class T> __global__ void softmax(const T *x, T *y, int n) {
  x += blockIdx.x * n, y += blockIdx.x * n;
  float top = -__builtin_inff(), sum = 0;
  for (int i = threadIdx.x; i < n; i += warpSize)
    top = fmaxf(top, x[i]);
  top = waveReduce(top, Max());
  for (int i = threadIdx.x; i < n; i += warpSize)
    sum += expf(x[i] - top);
  sum = waveReduce(sum, Sum());
  for (int i = threadIdx.x; i < n; i += warpSize)
    y[i] = expf(x[i] - top) / sum;
}

template __global__ void softmax(const float *, float *, int);
