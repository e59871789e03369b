// uk_amdgpu_wave_sum_f32: the sum of `value` over one full wave, returned to every lane.
//
// The additions form a balanced tree over neighbouring lanes, so the result is reproducible.

#include <ukforge/device.h>

// gfx10 dropped the row broadcasts.
#ifdef __GFX9__

uk_f32 uk_amdgpu_wave_sum_f32(uk_f32 value) {
  // LLVM adds no wait states for asm, and `value` may come straight from an MFMA, which needs
  // many. With the first step (quad_perm:[1,0,3,2]) in C, the asm always follows a plain add.
  uk_i32 neighbour =
      __builtin_amdgcn_update_dpp(0, __builtin_bit_cast(uk_i32, value), 0xb1, 0xf, 0xf, true);
  value += __builtin_bit_cast(uk_f32, neighbour);

  // `s_nop N` is N + 1 wait states. DPP needs 5 after a VALU write of EXEC and 2 after one of its
  // source. The last covers the 1 that gfx942 and gfx950 need before v_readlane.
  __asm__ volatile("s_nop 4\n\t"
                   "v_add_f32_dpp %0, %0, %0 quad_perm:[2,3,0,1] row_mask:0xf bank_mask:0xf\n\t"
                   "s_nop 1\n\t"
                   "v_add_f32_dpp %0, %0, %0 row_half_mirror row_mask:0xf bank_mask:0xf\n\t"
                   "s_nop 1\n\t"
                   "v_add_f32_dpp %0, %0, %0 row_mirror row_mask:0xf bank_mask:0xf\n\t"
                   "s_nop 1\n\t"
                   "v_add_f32_dpp %0, %0, %0 row_bcast:15 row_mask:0xa bank_mask:0xf\n\t"
                   "s_nop 1\n\t"
                   "v_add_f32_dpp %0, %0, %0 row_bcast:31 row_mask:0xc bank_mask:0xf\n\t"
                   "s_nop 0"
                   : "+v"(value));
  return __builtin_bit_cast(uk_f32, uk_wave_read_u32(__builtin_bit_cast(uk_u32, value), 63));
}

#endif
