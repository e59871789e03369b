// What has no constant result, and needs no device library.

#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

__constant__ float scale[2] = {1, 2};

extern "C" __global__ void __launch_bounds__(128, 2) tiled(float *out) {
  __shared__ __align__(16) float tile[100];
  HIP_DYNAMIC_SHARED(float, more)
  tile[threadIdx.x] = more[threadIdx.y] = out[hipThreadIdx_z] * scale[blockIdx.y];
  __syncthreads();
  dim3 grid = gridDim;
  uint3 block = blockDim;
  out[blockIdx.x * block.x] = tile[grid.y] + more[grid.z];
}

extern "C" __global__ __launch_bounds__(64) void lanes(double *d, half *h, unsigned long long *m) {
  d += threadIdx.x;
  *d = __shfl(*d, 3) + __shfl_up(*d, 1, 16) + __shfl_down_sync(~0ull, *d, 2);
  h[threadIdx.x] = __shfl_xor(h[threadIdx.x], 1);
  __syncwarp();
  *m = __ballot(*d > 0) + __any(*d > 1) + __all_sync(*m, *d > 2) + __activemask() + __lane_id();
  assert(*m != 7);
}

extern "C" __global__ void atomics(int *i, unsigned *u, float *f, double *d, uint64_t *l, half *h,
                                   __hip_bfloat16 *b) {
  atomicAdd(i, 1), atomicSub(u, 1), atomicMin(i, 2), atomicMax(u, 3), atomicAdd_system(l, 1);
  atomicAnd(u, 5), atomicOr(l, 6), atomicXor(i, 7), atomicInc(u, 8), atomicDec(u, 9);
  __threadfence_block(), __threadfence(), __threadfence_system();
  atomicAdd(f, 1), atomicMin(d, 2), atomicExch(f, 3), atomicCAS(l, 4, 5), atomicCAS(f, 4, 5);
  atomicAdd(h, h[1]), atomicAdd(b, __hfma(b[1], b[2], b[3]) / b[4]);
}

extern "C" __global__ void math(float *f, double *d, half2 *h, int *i) {
  float x = __ldg(f);
  *f++ = expf(x) + exp2f(x) + exp10f(x) + logf(x) + log2f(x) + log10f(x) + sqrtf(x) + rsqrtf(x);
  *f++ = __expf(x) + __exp10f(x) + __logf(x) + __log10f(x) + __powf(x, x) + __sinf(x) + __cosf(x);
  *f++ = __fdividef(1, x) + __frcp_rn(x) + frexpf(x, i) + nearbyint(x) + clock64();
  *d = sqrt(*d) + rsqrt(*d) + round(*d) + ldexp(*d, i[1]) + frexp(*d, i + 2) + fmin(*d, 1);
  *h = *h * h[1] + __half2half2(hexp(h->x));
  memcpy(f, d, i[3]), memset(d, 0, i[4]);
}
