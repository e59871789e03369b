// uk_amdgpu_top_k_<type>: the k largest elements of one row, in order, and their positions.
//
// A wave keeps its best so far as a sorted list, with an entry in each of its first 16 lanes. Most
// elements are below the list's last, and cost one comparison. So that this holds from the start,
// the k-th largest of the lanes' maxima is the first threshold.

#include "row.h"

enum : uk_u32 { MAX_K = 16, SIGN = 1u << 31 };

// A rank and then an inverted position, so that the larger key is the better element. None is 0.
typedef uk_u64 Key;

// As in argmax, both zeros tie, and all NaNs tie at the top.
UK_INLINE Key key_of(uk_f32 value, uk_u32 position) {
  uk_u32 bits = __builtin_bit_cast(uk_u32, value);
  uk_u32 rank = value != value ? ~0u : bits & SIGN ? -bits : bits | SIGN;
  return (Key)rank << 32 | ~position;
}

UK_INLINE uk_f32 value_of(Key key) {
  uk_u32 rank = key >> 32;
  return __builtin_bit_cast(uk_f32, rank & SIGN ? rank ^ SIGN : -rank);
}

typedef struct {
  uk_u32 k;
  // This lane's entry, and the k-th.
  Key own, last;
  // No element below this can be among the best.
  uk_f32 threshold;
} List;

UK_INLINE Key read_key(Key key, uk_u32 lane) {
  return (Key)uk_wave_read_u32(key >> 32, lane) << 32 | uk_wave_read_u32(key, lane);
}

// The entry of the lane before, and for the first lane the largest key. This is row_shr:1.
UK_INLINE Key entry_before(Key own) {
  uk_u32 high = __builtin_amdgcn_update_dpp(-1, (uk_i32)(own >> 32), 0x111, 15, 15, false);
  return (Key)high << 32 |
         (uk_u32)__builtin_amdgcn_update_dpp(-1, (uk_i32)own, 0x111, 15, 15, false);
}

// Inserts each lane's `key` that is better than the last entry.
UK_INLINE void offer_keys(List *list, Key key) {
  for (uk_u64 lanes = uk_wave_ballot(key > list->last); lanes;) {
    Key offered = read_key(key, __builtin_ctzll(lanes)), before = entry_before(list->own);
    list->own = offered > before ? before : offered > list->own ? offered : list->own;
    list->last = read_key(list->own, list->k - 1);
    lanes &= (lanes - 1) & uk_wave_ballot(key > list->last);
  }
}

UK_INLINE void offer(List *list, uk_f32 value, uk_u32 position, bool is_there) {
  // A NaN is not below anything.
  if (uk_wave_any(!(value < list->threshold)))
    offer_keys(list, is_there && !(value < list->threshold) ? key_of(value, position) : 0);
}

UK_INLINE uk_f32 kth_largest_of_lanes(uk_f32 own, uk_u32 k) {
  uk_f32 found = -INFINITY;
#pragma nounroll
  for (uk_u32 round = 0; round < k; ++round) {
    found = max_of_wave(own);
    // Taking out equal ones together only lowers the result.
    own = own == found ? -INFINITY : own;
  }
  return found;
}

UK_INLINE List best_of_wave(Row row, const void *input, uk_u32 k) {
  List list = {.k = k};
  uk_f32 tail = load_tail(row, input, -INFINITY);
  FOR_CHUNKS(start, row) {
    Chunk chunk;
    load_chunk(row, input, start, -INFINITY, &chunk);
    if (start == 0) {
      uk_f32 peak = -INFINITY;
      FOR_SLOTS(slot, row, start)
        FOR_ELEMENTS(at, row, slot)
          peak = __builtin_fmaxf(peak, element(row, &chunk, at));
      list.threshold = kth_largest_of_lanes(peak, k);
    } else if (list.last) {
      list.threshold = __builtin_fmaxf(list.threshold, value_of(list.last));
    }
    FOR_SLOTS(slot, row, start)
      FOR_ELEMENTS(at, row, slot)
        offer(&list, element(row, &chunk, at), position_of(row, start, slot) + at % row.vector,
              has_vector(row, start, slot));
  }
  if (row.length != row.body)
    offer(&list, tail, tail_position(row), has_tail(row));
  return list;
}

UK_INLINE void top_k(Row row, UK_LDS Key *lds, const void *input, void *values, uk_i32 *indices,
                     uk_i32 k) {
  if (k <= 0 || k > (uk_i32)MAX_K)
    return;
  List list = best_of_wave(row, input, k);
  const uk_u32 lane = uk_lane_id(), wave = row.thread / UK_WAVE_SIZE, waves = waves_of(row);
  if (waves > 1) {
    // The waves' best entries come first, so that few of the others get in.
    if (lane < list.k)
      lds[lane * waves + wave] = wave ? list.own : 0;
    uk_lds_barrier();
    for (uk_u32 first = 0; wave == 0 && first < list.k * waves; first += UK_WAVE_SIZE)
      offer_keys(&list, first + lane < list.k * waves ? lds[first + lane] : 0);
    uk_lds_barrier();
  }
  if (row.thread < list.k && list.own) {
    indices[row.thread] = ~(uk_u32)list.own;
    store_tail((Row){row.type, .length = list.k, .thread = row.thread}, values, value_of(list.own));
  }
}

#define DEFINE(type)                                                                               \
  void uk_amdgpu_top_k_##type(const uk_##type *input, uk_##type *values, uk_i32 *indices,          \
                              uk_i32 k, uk_i32 length, uk_i32 waves) {                             \
    UK_SHARED Key lds[MAX_K * MAX_WAVES];                                                          \
    WITH_ROW(top_k, TYPE_##type, length, waves, 2, lds, input, values, indices, k);                \
  }

FOR_EACH_TYPE(DEFINE)
