// Kernels that share what HIP adds to C. Each is launched once, in this order.

__device__ int total = 5;
__constant__ int weights[2] = {20, 30};

inline __device__ int &calls() {
  static int count;
  return count;
}
template <class T> __device__ __attribute__((noinline)) T through_lds(T value) {
  __shared__ T tile[64];
  tile[threadIdx.x] = value;
  __syncthreads();
  return ((volatile T *)tile)[threadIdx.x];
}

extern "C" __global__ void k0(int *p) {
  total += weights[*p], calls()++;
  *p = through_lds(total);
}
extern "C" __global__ void k1(int *p) {
  extern __shared__ volatile int sized_at_launch[];
  sized_at_launch[0] = ++calls();
  *p = through_lds(total) + sized_at_launch[0];
}
extern "C" __global__ void k2(int *p) { *p = int(cbrtf(*p * 1000.0f) + 0.5f) + calls(); }
template <int N> __global__ void scaled(int *p) { *p = N * total; }
static __global__ void local(int *p) { *p = total + weights[0]; }
