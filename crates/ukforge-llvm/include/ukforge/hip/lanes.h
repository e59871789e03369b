// Votes and shuffles among the lanes of a wave.

#pragma clang system_header

#if UK_WAVE_SIZE == 64
__UK_DEVICE uint __lane_id() {
  return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
}
__UK_DEVICE __uk_ull __ballot(int __vote) { return __builtin_amdgcn_ballot_w64(__vote != 0); }
#else
__UK_DEVICE uint __lane_id() { return __builtin_amdgcn_mbcnt_lo(~0u, 0); }
__UK_DEVICE __uk_ull __ballot(int __vote) { return __builtin_amdgcn_ballot_w32(__vote != 0); }
#endif
__UK_DEVICE int __any(int __vote) { return __ballot(__vote) != 0; }
__UK_DEVICE int __all(int __vote) { return !__ballot(!__vote); }
template <class = void> __UK_DEVICE __uk_ull __activemask() { return __ballot(1); }

#if UK_WAVE_SIZE == 64 && (defined(__GFX10__) || defined(__GFX11__))
// ds_bpermute stays within half of this wave. Unlike swapping halves, this works with lanes off.
__UK_DEVICE int __uk_permute(unsigned __address, int __word) {
  int __found = __builtin_amdgcn_ds_bpermute(__address, __word);
  if (__any((__address / 4 ^ __lane_id()) & 32))
    for (__uk_ull __rest = __activemask(); __rest; __rest &= __rest - 1) {
      unsigned __from = __builtin_ctzll(__rest);
      int __offered = __builtin_amdgcn_readlane(__word, __from);
      __found = __from == __address / 4 % 64 ? __offered : __found;
    }
  return __found;
}
#else
#define __uk_permute __builtin_amdgcn_ds_bpermute
#endif

template <class _T> __UK_DEVICE _T __uk_read_lane(_T __value, unsigned __lane) {
  int __words[(sizeof(_T) + 3) / 4] = {};
  __builtin_memcpy(__words, &__value, sizeof(_T));
  for (int &__word : __words)
    __word = __uk_permute(__lane * 4, __word);
  __builtin_memcpy(&__value, __words, sizeof(_T));
  return __value;
}

// `__width` lanes form a group, which starts at lane `__first`.
#define __UK_SHUFFLE(type, name, by_type, source)                                                  \
  __UK_DEVICE type name(type __attribute__((maybe_undef)) __value, by_type __by,                   \
                        int __width = warpSize) {                                                  \
    int __lane = __lane_id(), __first = __lane & -__width;                                         \
    return __uk_read_lane(__value, source);                                                        \
  }
// clang-format off
#define __UK_SHUFFLES(start, type)                                                                 \
  start __UK_SHUFFLE(type, __shfl, int, __first + (__by & (__width - 1)))                          \
  start __UK_SHUFFLE(type, __shfl_up, uint, int(__lane - __by) < __first ? __lane : __lane - __by) \
  start __UK_SHUFFLE(type, __shfl_down, uint,                                                      \
                     int(__lane - __first + __by) < __width ? __lane + __by : __lane)              \
  start __UK_SHUFFLE(type, __shfl_xor, int,                                                        \
                     (__lane ^ __by) < __first + __width ? __lane ^ __by : __lane)
#ifdef __UK_PLAIN
__UK_SHUFFLES(template <class _T>, _T)
#else
__UK_SHUFFLES(, int) __UK_SHUFFLES(, uint) __UK_SHUFFLES(, long) __UK_SHUFFLES(, ulong)
__UK_SHUFFLES(, __uk_ll) __UK_SHUFFLES(, __uk_ull) __UK_SHUFFLES(, float) __UK_SHUFFLES(, double)
#endif
// clang-format on

// A wave's lanes run in step, so a mask only selects whose votes count. HIP 6.3 has these forms
// only with the macro below. The packs make a source's own templates the better match.
#ifdef HIP_ENABLE_WARP_SYNC_BUILTINS
#define __UK_CHECK_MASK(is_used) static_assert(sizeof(_Mask) == 8, "HIP's masks have 64 bits")
#else
#define __UK_CHECK_MASK(is_used)                                                                   \
  static_assert(!is_used || 8 * sizeof(_Mask) >= warpSize, "the mask must have a bit for each "    \
                                                           "lane")
#endif
#define __UK_SYNC_VOTE(result, name, value)                                                        \
  template <class _Mask, class... _None>                                                           \
  __UK_DEVICE result name(_Mask __mask, int __vote, _None...) {                                    \
    __UK_CHECK_MASK(true);                                                                         \
    return value;                                                                                  \
  }
#define __UK_SYNC_SHUFFLE(name)                                                                    \
  template <class _Mask, class _T, class... _Rest>                                                 \
  __UK_DEVICE _T name##_sync(_Mask, _T __value, _Rest... __rest) {                                 \
    __UK_CHECK_MASK(false);                                                                        \
    return name(__value, __rest...);                                                               \
  }
__UK_SYNC_VOTE(__uk_ull, __ballot_sync, __ballot(__vote) & __mask)
__UK_SYNC_VOTE(int, __any_sync, (__ballot(__vote) & __mask) != 0)
__UK_SYNC_VOTE(int, __all_sync, !(__ballot(!__vote) & __mask))
__UK_SYNC_SHUFFLE(__shfl)
__UK_SYNC_SHUFFLE(__shfl_up)
__UK_SYNC_SHUFFLE(__shfl_down)
__UK_SYNC_SHUFFLE(__shfl_xor)

#ifndef __UK_PLAIN
__UK_DEVICE __uk_ull __ballot64(int __vote) { return __ballot(__vote); }
__UK_DEVICE uint64_t __lanemask_eq() { return 1ull << __lane_id(); }
__UK_DEVICE uint64_t __lanemask_lt() { return __ballot(1) & (__lanemask_eq() - 1); }
__UK_DEVICE uint __hip_ds_bpermute(int __address, uint __word) {
  return __builtin_amdgcn_ds_bpermute(__address, __word);
}
__UK_DEVICE float __hip_ds_bpermutef(int __address, float __word) {
  return __uint_as_float(__hip_ds_bpermute(__address, __float_as_uint(__word)));
}
#endif
