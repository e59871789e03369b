// What the kernels of the hipRTC benchmark share.
#pragma once

struct Sum {
  template <class T> __device__ T operator()(T a, T b) const { return a + b; }
};

struct Max {
  template <class T> __device__ T operator()(T a, T b) const { return max(a, b); }
};

__device__ inline int globalIndex() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <class T, class Combine> __device__ T waveReduce(T value, Combine combine) {
  for (int distance = warpSize / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor(value, distance));
  return value;
}
