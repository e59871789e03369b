// A kernel for each part of <ukforge/device.h>. It is C, C++ and HIP at once.

#include <ukforge/convert.h>
#include <ukforge/math.h>
#include <ukforge/memory.h>
#include <ukforge/scaled_matrix.h>

#define BITS(value) __builtin_bit_cast(uk_u32, value)

// Each thread writes a row of results, in the order of `headers.rs`.
UK_KERNEL void lanes(const uk_u32 *numbers, const uk_f32 *reals, uk_u32 *out, uk_u32 chosen) {
  const uk_u32 number = numbers[uk_thread_id_x()];
  const uk_i32 signed_number = (uk_i32)number;
  const uk_f32 real = reals[uk_thread_id_x()], holed = number % 4 ? real : __builtin_nanf("");
  const uk_u64 ballot = uk_wave_ballot(number & 1);
  uk_u64 partial = 0;
  if (number & 2)
    partial = uk_wave_ballot(number & 1) ^ uk_wave_all(number & 2) ^ 2u * uk_wave_any(~number & 2);
  const uk_u32 results[] = {
      uk_lane_id(),
      (uk_u32)ballot,
      (uk_u32)(ballot >> 32),
      (uk_u32)partial,
      (uk_u32)(partial >> 32),
      uk_wave_any(uk_thread_id_x() == UK_WAVE_SIZE - 1),
      uk_wave_all(uk_thread_id_x() != UK_WAVE_SIZE - 1),
      uk_wave_read_u32(number, chosen),
      BITS(uk_wave_read_i32(signed_number, chosen)),
      BITS(uk_wave_read_f32(real, chosen)),
      uk_wave_shuffle_u32(number, number >> 8),
      BITS(uk_wave_shuffle_i32(signed_number, number >> 16)),
      BITS(uk_wave_shuffle_f32(real, ~uk_lane_id())),
      uk_wave_sum_u32(number),
      BITS(uk_wave_sum_i32(signed_number)),
      BITS(uk_wave_sum_f32(real)),
      uk_wave_min_u32(number),
      BITS(uk_wave_min_i32(signed_number)),
      BITS(uk_wave_min_f32(holed)),
      uk_wave_max_u32(number),
      BITS(uk_wave_max_i32(signed_number)),
      BITS(uk_wave_max_f32(holed)),
      uk_wave_inclusive_sum_u32(number),
      BITS(uk_wave_inclusive_sum_f32(real)),
      uk_wave_exclusive_sum_u32(number),
      BITS(uk_wave_exclusive_sum_f32(real)),
  };
  __builtin_memcpy(out + uk_thread_id_x() * (sizeof results / 4), results, sizeof results);
}

// For groups of 2 x 3 x 4 threads, in a grid of as many.
UK_KERNEL void positions(uk_u32 *out) {
  uk_u32 group = uk_workgroup_id_x() + 2 * (uk_workgroup_id_y() + 3 * uk_workgroup_id_z());
  uk_u32 at = uk_thread_id_x() + 2 * (uk_thread_id_y() + 3 * uk_thread_id_z()) + 24 * group;
  out[at] = at + 1;
}

// For 128 threads, which swap values with a partner three times.
UK_KERNEL void barriers(uk_u32 *out) {
  UK_SHARED uk_u32 first[128], second[128], third[128];
  const uk_u32 thread = uk_thread_id_x();
  first[thread] = thread;
  uk_workgroup_barrier();
  second[thread] = first[thread ^ 64];
  uk_lds_barrier();
  third[thread] = second[thread ^ 96];
  uk_wave_barrier();
  out[thread] = third[thread ^ 1];
}

// Copies 24 bytes a thread.
UK_KERNEL void wide(const uk_u8 *from, uk_u8 *to) {
  const uk_u32 at = 24 * uk_thread_id_x();
  uk_store_b128(to + at, uk_load_b128(from + at));
  uk_store_b64(to + at + 16, uk_load_b64(from + at + 16));
}

#ifdef __HIP__
UK_KERNEL void hip_shuffles(const uk_u32 *numbers, uk_u32 *out) {
  const uk_u32 number = numbers[threadIdx.x], lane = __lane_id();
  out += 5 * threadIdx.x;
  out[0] = __shfl(number, number >> 8);
  out[1] = __shfl_up(number, 17);
  out[2] = __shfl_down(number, 17);
  out[3] = __shfl_xor(number, 1);
  // The lanes half a wave from these are off.
  if (lane == 1 || lane == warpSize - 2)
    out[4] = __shfl(number, warpSize - 1 - (int)lane);
}
#endif
