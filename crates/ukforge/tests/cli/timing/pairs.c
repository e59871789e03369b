// Pairs of kernels whose order is known. With SLOW=1, each is the worse of its pair.
#include <ukforge/device.h>

#define STEPS 32
#define MFMA(x, sum) __builtin_amdgcn_mfma_f32_16x16x16f16(x, x, sum, 0, 0, 0)

#ifdef __gfx942__
UK_KERNEL void prefetch(const UK_GLOBAL uk_f16x4 *in, UK_GLOBAL uk_f32x4 *out) {
  int lane = uk_lane_id();
  uk_f32x4 sum = {};
  uk_f16x4 next = in[lane];
#pragma nounroll
  for (int step = 0; step < STEPS; ++step) {
    uk_f16x4 now = SLOW ? in[step * 64 + lane] : next;
    if (!SLOW)
      next = in[(step + 1) * 64 + lane];
    __builtin_amdgcn_sched_barrier(0);
    for (int i = 0; i < 32; ++i)
      sum = MFMA(now, sum);
    __builtin_amdgcn_sched_barrier(0);
  }
  out[lane] = sum;
}

// Each product is an operand of the next, or of none.
UK_KERNEL void dependence(const UK_GLOBAL uk_f16x4 *in, UK_GLOBAL uk_f32x4 *out) {
  uk_f16x4 x = in[uk_lane_id()];
  uk_f32x4 sums[4] = {{1}, {2}, {3}, {4}};
#pragma nounroll
  for (int step = 0; step < 8 * STEPS; ++step) {
    for (int i = 0; i < 4; ++i) {
      sums[i] = MFMA(x, sums[i]);
      if (SLOW)
        x = __builtin_bit_cast(uk_f16x4, sums[i].xy);
    }
  }
  out[uk_lane_id()] = sums[0] + sums[1] + sums[2] + sums[3];
}
#endif

UK_KERNEL void coalescing(const UK_GLOBAL float *in, UK_GLOBAL float *out) {
  int thread = uk_thread_id_x();
  float sum = 0;
#pragma unroll
  for (int step = 0; step < STEPS; ++step)
    sum += in[SLOW ? thread * 1024 + step * 32 : step * 256 + thread];
  out[thread] = sum;
}

UK_KERNEL void banks(const UK_GLOBAL float *in, UK_GLOBAL float *out) {
  UK_SHARED float lds[64 * 65];
  int thread = uk_thread_id_x();
  for (int at = thread; at < 64 * 65; at += 256)
    lds[at] = at;
  uk_workgroup_barrier();
  float sum = 0;
#pragma nounroll
  for (int round = 0; round < STEPS; ++round) {
#pragma unroll
    for (int i = 0; i < 16; ++i)
      sum += lds[thread % 64 * (SLOW ? 64 : 65) + round + 2 * i];
  }
  out[thread] = sum;
}

// Each load needs the one before it, so only other waves can hide it. Unused LDS keeps them out.
UK_KERNEL void occupancy(const UK_GLOBAL int *in, UK_GLOBAL int *out) {
  UK_SHARED volatile int lds[SLOW ? 16000 : 256];
  int thread = uk_thread_id_x(), at = thread;
  for (int step = 0; step < 8; ++step)
    at += 256 + in[at];
  lds[thread] = at;
  if (at < 0)
    out[thread] = lds[thread];
}

// Its values outnumber the registers that the slow form may have.
__attribute__((amdgpu_num_vgpr(SLOW ? 24 : 128))) UK_KERNEL void spills(const UK_GLOBAL float *in,
                                                                        UK_GLOBAL float *out) {
  int thread = uk_thread_id_x();
  float values[96];
#pragma unroll
  for (int i = 0; i < 96; ++i)
    values[i] = in[thread + 256 * i];
#pragma nounroll
  for (int step = 0; step < STEPS; ++step) {
#pragma unroll
    for (int i = 0; i < 96; ++i)
      values[i] = __builtin_fmaf(values[i], values[(i + 47) % 96], 1);
  }
#pragma unroll
  for (int i = 0; i < 96; ++i)
    out[thread + 256 * i] = values[i];
}
