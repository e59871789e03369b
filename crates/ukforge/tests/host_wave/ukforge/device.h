// Stands in for the device header on the host. It models the AMDGPU builtins and then includes the
// real header, so that the wave operations written on top of them are tested too.

#pragma once

#include "../wave.h"

#include <string.h>

#pragma clang diagnostic ignored "-Wbuiltin-macro-redefined"
#undef __has_builtin
#define __has_builtin(builtin) 1

#define UNMODELLED() (fail("%s is not modelled", __func__), 0u)
#define __builtin_amdgcn_workitem_id_x UNMODELLED
#define __builtin_amdgcn_workitem_id_y UNMODELLED
#define __builtin_amdgcn_workitem_id_z UNMODELLED
#define __builtin_amdgcn_workgroup_id_x UNMODELLED
#define __builtin_amdgcn_workgroup_id_y UNMODELLED
#define __builtin_amdgcn_workgroup_id_z UNMODELLED
#define __builtin_amdgcn_s_barrier() (void)UNMODELLED()
#define __builtin_amdgcn_fence(order, scope) (void)UNMODELLED()

static inline uint32_t count_lanes_below(uint64_t mask) {
  return __builtin_popcountll(mask & ((1ull << wave_lane()) - 1));
}
#define __builtin_amdgcn_mbcnt_lo(mask, base) (count_lanes_below(mask) + (base))
#define __builtin_amdgcn_mbcnt_hi(mask, base) (count_lanes_below((uint64_t)(mask) << 32) + (base))

#define __builtin_amdgcn_readlane(value, lane) wave_exchange(value)[lane]

static inline int32_t __builtin_amdgcn_update_dpp(int32_t, int32_t value, int control, int row_mask,
                                                  int bank_mask, bool) {
  const uint64_t *values = wave_exchange((uint32_t)value);
  int lane = wave_lane();
  if (row_mask == 0xf && bank_mask == 0xf) {
    if (control <= 0xff) // quad_perm
      return (int32_t)values[lane / 4 * 4 + (control >> lane % 4 * 2 & 3)];
    if (control == 0x140) // row_mirror
      return (int32_t)values[lane / 16 * 16 + 15 - lane % 16];
    if (control == 0x141) // row_half_mirror
      return (int32_t)values[lane / 8 * 8 + 7 - lane % 8];
  }
  fail("DPP control %#x with masks %#x and %#x is not modelled", control, row_mask, bank_mask);
}

#include_next <ukforge/device.h>

// The layout is that of AMD's matrix instruction calculator: A[i][k] and B[k][i] are byte k % 8 of
// lane 16 * (k / 8) + i, and C[row][column] is element row % 4 of lane 16 * (row / 4) + column.
static inline uk_i32x4 __builtin_amdgcn_mfma_i32_16x16x32_i8(int64_t a, int64_t b, uk_i32x4 c,
                                                             int cbsz, int abid, int blgp) {
  if (cbsz || abid || blgp)
    fail("MFMA modifiers are not modelled");
  int8_t a_bytes[UK_WAVE_SIZE][8], b_bytes[UK_WAVE_SIZE][8];
  memcpy(a_bytes, wave_exchange(a), sizeof a_bytes);
  memcpy(b_bytes, wave_exchange(b), sizeof b_bytes);
  int column = wave_lane() % 16;
  for (int element = 0; element < 4; ++element) {
    int row = wave_lane() / 16 * 4 + element;
    for (int k = 0; k < 32; ++k)
      c[element] += a_bytes[k / 8 * 16 + row][k % 8] * b_bytes[k / 8 * 16 + column][k % 8];
  }
  return c;
}
