#include "common.h"

struct Gelu {
  __device__ float operator()(float x) const {
    return 0.5f * x * (1 + tanhf(0.7978846f * (x + 0.044715f * x * x * x)));
  }
};

template <class Function> __global__ void map4(const float4 *x, float4 *y, int n) {
  int i = globalIndex();
  Function f;
  if (i < n)
    y[i] = make_float4(f(x[i].x), f(x[i].y), f(x[i].z), f(x[i].w));
}

template __global__ void map4<Gelu>(const float4 *, float4 *, int);
