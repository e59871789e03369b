// Threads, blocks, barriers and fences.

#pragma clang system_header

struct dim3 {
  uint32_t x, y, z;
  constexpr dim3(uint32_t __x = 1, uint32_t __y = 1, uint32_t __z = 1) : x(__x), y(__y), z(__z) {}
};

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

// The hidden kernel arguments start with three 32-bit counts of whole blocks, three 16-bit block
// sizes, and three 16-bit sizes of a last, partial block.
#define __UK_HIDDEN(type, at)                                                                      \
  ((const __attribute__((address_space(4))) type *)__builtin_amdgcn_implicitarg_ptr())[at]
#define __UK_THREAD(axis, at) __builtin_amdgcn_workitem_id_##axis()
#define __UK_BLOCK(axis, at) __builtin_amdgcn_workgroup_id_##axis()
#define __UK_THREADS(axis, at) __UK_HIDDEN(uint16_t, 6 + at)
#define __UK_BLOCKS(axis, at) __UK_HIDDEN(uint32_t, at) + (__UK_HIDDEN(uint16_t, 9 + at) != 0)
#define __UK_AXIS(read, axis, at)                                                                  \
  static __UK_DEVICE uint32_t __##axis() { return read(axis, at); }                                \
  __declspec(property(get = __##axis)) uint32_t axis
#define __UK_COORDINATES(name, read)                                                               \
  constexpr struct __uk_##name {                                                                   \
    __UK_AXIS(read, x, 0);                                                                         \
    __UK_AXIS(read, y, 1);                                                                         \
    __UK_AXIS(read, z, 2);                                                                         \
    template <class _T, class = decltype(_T::z)> __UK_DEVICE operator _T() const {                 \
      return {__x(), __y(), __z()};                                                                \
    }                                                                                              \
  } name = {};
__UK_COORDINATES(threadIdx, __UK_THREAD)
__UK_COORDINATES(blockIdx, __UK_BLOCK)
__UK_COORDINATES(blockDim, __UK_THREADS)
__UK_COORDINATES(gridDim, __UK_BLOCKS)

constexpr int warpSize = UK_WAVE_SIZE;

__UK_DEVICE void __threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
__UK_DEVICE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
__UK_DEVICE void __threadfence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }
#define __UK_BARRIER(scope, wait)                                                                  \
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, scope), __builtin_amdgcn_##wait(),                      \
      __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, scope)
__UK_DEVICE void __syncthreads() { __UK_BARRIER("workgroup", s_barrier); }
/// This is from HIP 7. It is a template, so that a source may define its own.
template <class... _Mask> __UK_DEVICE void __syncwarp(_Mask...) {
  __UK_BARRIER("wavefront", wave_barrier);
}

__device__ int __uk_block_sum(int) __asm__("__ockl_wgred_add_i32");
__UK_DEVICE int __syncthreads_count(int __vote) { return __uk_block_sum(__vote != 0); }
__UK_DEVICE int __syncthreads_or(int __vote) { return __syncthreads_count(__vote) != 0; }
__UK_DEVICE int __syncthreads_and(int __vote) { return !__syncthreads_count(!__vote); }
