// Operations between the lanes of a wave. <ukforge/device.h> includes this.
//
// Votes count the active lanes. For all else, every lane of a full wave must make the call.

#include <ukforge/device.h>

#ifndef UKFORGE_WAVE_H
#define UKFORGE_WAVE_H

// Votes

/// A bit for each active lane in which `condition` holds.
UK_INLINE uk_u64 uk_wave_ballot(bool condition) {
#if UK_WAVE_SIZE == 64
  return __builtin_amdgcn_ballot_w64(condition);
#else
  return __builtin_amdgcn_ballot_w32(condition);
#endif
}

UK_INLINE bool uk_wave_any(bool condition) { return uk_wave_ballot(condition) != 0; }
UK_INLINE bool uk_wave_all(bool condition) { return uk_wave_ballot(!condition) == 0; }

// Shuffles

/// The `value` of lane `lane`, which must be the same number in every lane.
UK_INLINE uk_u32 uk_wave_read_u32(uk_u32 value, uk_u32 lane) {
  return (uk_u32)__builtin_amdgcn_readlane((uk_i32)value, (uk_i32)lane);
}

/// The `value` of lane `lane % UK_WAVE_SIZE`, where each lane may name another.
UK_INLINE uk_u32 uk_wave_shuffle_u32(uk_u32 value, uk_u32 lane) {
#if UK_WAVE_SIZE == 64 && defined(__GFX10__)
  // ds_bpermute stays within half of this wave, and nothing swaps the halves.
  uk_u32 found = 0;
  for (uk_u32 from = 0; from < 64; ++from) {
    uk_u32 offered = uk_wave_read_u32(value, from);
    found = from == lane % 64 ? offered : found;
  }
  return found;
#else
  uk_u32 found = (uk_u32)__builtin_amdgcn_ds_bpermute((uk_i32)(lane * 4), (uk_i32)value);
#if UK_WAVE_SIZE == 64 && defined(__GFX11__)
  // ds_bpermute stays within half of this wave.
  uk_i32 swapped = (uk_i32)__builtin_amdgcn_permlane64(value);
  uk_u32 across = (uk_u32)__builtin_amdgcn_ds_bpermute((uk_i32)(lane * 4), swapped);
  found = (lane ^ uk_lane_id()) & 32 ? across : found;
#endif
  return found;
#endif
}

#define UK_DEFINE_SHUFFLE_(name, type)                                                             \
  UK_INLINE uk_##type uk_wave_##name##_##type(uk_##type value, uk_u32 lane) {                      \
    uk_u32 bits = uk_wave_##name##_u32(__builtin_bit_cast(uk_u32, value), lane);                   \
    return __builtin_bit_cast(uk_##type, bits);                                                    \
  }

UK_DEFINE_SHUFFLE_(read, i32)
UK_DEFINE_SHUFFLE_(read, f32)
UK_DEFINE_SHUFFLE_(shuffle, i32)
UK_DEFINE_SHUFFLE_(shuffle, f32)

// Reductions and scans use DPP within rows of 16 lanes, and scalar reads across them: unlike row
// broadcasts and ds_bpermute, these mean the same on every arch and wave size.

/// `value` from the lane that `control` names, or zero where that is outside the row.
#define UK_DPP_(type, value, control)                                                              \
  __builtin_bit_cast(uk_##type, (uk_i32)__builtin_amdgcn_update_dpp(                               \
                                    0, __builtin_bit_cast(uk_i32, value), control, 15, 15, true))
#define UK_ADD_(a, b) ((a) + (b))

#define UK_DEFINE_REDUCTION_(name, type, combine)                                                  \
  UK_INLINE uk_##type uk_wave_##name##_##type(uk_##type value) {                                   \
    value = combine(value, UK_DPP_(type, value, 0xb1));  /* quad_perm:[1,0,3,2] */                 \
    value = combine(value, UK_DPP_(type, value, 0x4e));  /* quad_perm:[2,3,0,1] */                 \
    value = combine(value, UK_DPP_(type, value, 0x141)); /* row_half_mirror */                     \
    value = combine(value, UK_DPP_(type, value, 0x140)); /* row_mirror */                          \
    uk_##type total = uk_wave_read_##type(value, 0);                                               \
    for (uk_u32 lane = 16; lane < UK_WAVE_SIZE; lane += 16)                                        \
      total = combine(total, uk_wave_read_##type(value, lane));                                    \
    return total;                                                                                  \
  }

// uk_wave_{sum,min,max}_{u32,i32,f32} give every lane the result. A minimum or maximum skips NaN.
UK_DEFINE_REDUCTION_(sum, u32, UK_ADD_)
UK_DEFINE_REDUCTION_(sum, f32, UK_ADD_)
UK_DEFINE_REDUCTION_(min, u32, __builtin_elementwise_min)
UK_DEFINE_REDUCTION_(min, i32, __builtin_elementwise_min)
UK_DEFINE_REDUCTION_(min, f32, __builtin_fminf)
UK_DEFINE_REDUCTION_(max, u32, __builtin_elementwise_max)
UK_DEFINE_REDUCTION_(max, i32, __builtin_elementwise_max)
UK_DEFINE_REDUCTION_(max, f32, __builtin_fmaxf)

UK_INLINE uk_i32 uk_wave_sum_i32(uk_i32 value) { return (uk_i32)uk_wave_sum_u32((uk_u32)value); }

#define UK_DEFINE_SCAN_(type)                                                                      \
  UK_INLINE uk_##type uk_wave_inclusive_sum_##type(uk_##type value) {                              \
    value += UK_DPP_(type, value, 0x111); /* row_shr:1 */                                          \
    value += UK_DPP_(type, value, 0x112);                                                          \
    value += UK_DPP_(type, value, 0x114);                                                          \
    value += UK_DPP_(type, value, 0x118);                                                          \
    uk_##type sum = value;                                                                         \
    for (uk_u32 last = 15; last + 1 < UK_WAVE_SIZE; last += 16) {                                  \
      uk_##type row = uk_wave_read_##type(value, last);                                            \
      sum += uk_lane_id() > last ? row : 0;                                                        \
    }                                                                                              \
    return sum;                                                                                    \
  }

// uk_wave_inclusive_sum_{u32,f32} sum the lanes up to this one, and the exclusive ones those below.
UK_DEFINE_SCAN_(u32)
UK_DEFINE_SCAN_(f32)

UK_INLINE uk_u32 uk_wave_exclusive_sum_u32(uk_u32 value) {
  return uk_wave_inclusive_sum_u32(value) - value;
}

UK_INLINE uk_f32 uk_wave_exclusive_sum_f32(uk_f32 value) {
  uk_f32 below = uk_wave_shuffle_f32(uk_wave_inclusive_sum_f32(value), uk_lane_id() - 1);
  return uk_lane_id() == 0 ? 0 : below;
}

#undef UK_DEFINE_SHUFFLE_
#undef UK_DEFINE_REDUCTION_
#undef UK_DEFINE_SCAN_
#undef UK_DPP_
#undef UK_ADD_

#endif // UKFORGE_WAVE_H
