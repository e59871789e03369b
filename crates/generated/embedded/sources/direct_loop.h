// A K loop for multi_mma that copies from global memory straight into LDS, several steps ahead.
//
// With no registers to pass through, a large tile can have enough loads in flight to hide their
// latency. LDS is a ring of stages. Each has one step's A and B, and then each wave's own scales.

#pragma once

#include "multi_mma.h"
#include <ukforge/memory.h>

enum : uk_u32 { MAX_STAGES = 4, ALL_LDS_BYTES = 160 * 1024 };

// A word for each lane is one copy.
UK_INLINE uk_u32 scale_copies(Intrinsic op, Tile tile) {
  return scale_words(op, tile.intrinsics_m * tile.intrinsics_k) +
         scale_words(op, tile.intrinsics_n * tile.intrinsics_k);
}

UK_INLINE uk_u32 stage_bytes(Intrinsic op, Tile tile) {
  uk_u32 threads = tile.subgroups_m * tile.subgroups_n * UK_WAVE_SIZE;
  return query_lds_bytes(op, tile) + threads * scale_copies(op, tile) * sizeof(Word);
}

// How many stages fit in `bytes`; none unless both A and B are shared. A query has no minimum.
UK_INLINE uk_u32 stages_in(Intrinsic op, Tile tile, uk_u32 bytes) {
  uk_u32 one = stage_bytes(op, tile);
  bool shares_both = lds_bytes_of_a(op, tile) && lds_bytes_of_b(op, tile);
  return shares_both *
         ((bytes >= one) + (bytes >= 2 * one) + (bytes >= 3 * one) + (bytes >= MAX_STAGES * one));
}

UK_INLINE uk_u32 query_direct_lds_bytes(Intrinsic op, Tile tile) {
  uk_u32 stages = stages_in(op, tile, ALL_LDS_BYTES);
  return stages >= 2 ? stages * stage_bytes(op, tile) : query_lds_bytes(op, tile);
}

// The instruction takes a literal, and a smaller one only waits for longer.
UK_INLINE void wait_for_copies(uk_u32 left) {
  // clang-format off
#define TRY(count) if (left >= count) UK_WAIT_FOR_COPIES(count); else
  TRY(24) TRY(20) TRY(16) TRY(14) TRY(12) TRY(10) TRY(8) TRY(7) TRY(6) TRY(4) TRY(2)
  UK_WAIT_FOR_COPIES(0);
#undef TRY
  // clang-format on
}

UK_INLINE uk_u32 copies_of(Operand x) { return own_strips(x) * x.strip_words / CHUNK_WORDS; }

// `x` as it is in the stage that starts `offset` bytes into the ring.
UK_INLINE Operand in_stage(Operand x, uk_u32 offset) {
  x.lds += offset / sizeof(Chunk);
  return x;
}

// The first lane's place in LDS is where a wave's copy starts.
UK_INLINE void copy_operand(Operand *x, uk_u32 offset, bool has_more) {
  const uk_u32 strip_chunks = x->strip_words / CHUNK_WORDS;
  uk_u32 start = __builtin_amdgcn_readfirstlane((uk_u32)(uk_u64)own_lds(*x));
  FOR(chunk, copies_of(*x)) {
    const Word *from =
        x->next + chunk / strip_chunks * strip_stride(*x) + chunk % strip_chunks * CHUNK_WORDS;
    uk_copy_to_lds_b128(from,
                        (void *)((UK_LDS Chunk *)(uk_u64)(start + offset) + chunk * UK_WAVE_SIZE));
  }
  x->next += has_more ? step_stride(*x) : 0;
}

UK_INLINE void copy_scales(Operand *x, UK_LDS Word *to, bool has_more) {
  FOR(word, x->strip_words)
    uk_copy_to_lds_b32(x->next + word, (void *)(to + word * UK_WAVE_SIZE));
  x->next += has_more ? step_stride(*x) : 0;
}

UK_INLINE void read_scales(Operand x, const UK_LDS Word *from, Fragments *current) {
  FOR(word, x.strip_words)
    current->words[word] = from[word * UK_WAVE_SIZE + uk_lane_id()];
}

// It has the quarters of `pipelined_loop`, and one barrier for each step.
UK_INLINE bool direct_loop(Intrinsic op, Tile tile, Problem p, uk_u32 lds_bytes, Sums *sums) {
  const uk_u32 stages = stages_in(op, tile, lds_bytes), one = stage_bytes(op, tile);
  if (stages < 2)
    return false;
  const uk_u32 copies = copies_of(p.a) + copies_of(p.b) + scale_copies(op, tile);
  uk_u32 wave = __builtin_amdgcn_readfirstlane(uk_thread_id_x() / UK_WAVE_SIZE);
  UK_LDS Word *own_a_scales = (UK_LDS Word *)(p.lds + query_lds_bytes(op, tile)) +
                              wave * scale_copies(op, tile) * UK_WAVE_SIZE;
  UK_LDS Word *own_b_scales = own_a_scales + p.a_scales.strip_words * UK_WAVE_SIZE;
  Fragments a, b, a_scales, b_scales;
  const Step step = {&a, &b, &a_scales, &b_scales};

#define COPY_STEP(offset, has_more)                                                                \
  copy_operand(&p.a, offset, has_more);                                                            \
  copy_operand(&p.b, offset, has_more);                                                            \
  copy_scales(&p.a_scales, own_a_scales + (offset) / sizeof(Word), has_more);                      \
  copy_scales(&p.b_scales, own_b_scales + (offset) / sizeof(Word), has_more)
#define READ(x, half) read_from_lds(in_stage(p.x, offset), half(p.x), &x)
#define BEGIN_DIRECT_STEP()                                                                        \
  read_scales(p.a_scales, own_a_scales + offset / sizeof(Word), &a_scales);                        \
  read_scales(p.b_scales, own_b_scales + offset / sizeof(Word), &b_scales);                        \
  READ(b, upper);                                                                                  \
  READ(a, upper);                                                                                  \
  QUARTER(lower, lower);                                                                           \
  QUARTER(lower, upper)

  // The caller may have used this LDS just before.
  uk_lds_barrier();
  FOR(stage, stages) {
    COPY_STEP(stage * one, (uk_i32)stage + 1 < p.steps);
  }
  uk_u32 offset = 0;
  wait_for_copies((stages - 1) * copies);
  uk_lds_barrier();
  READ(a, lower);
  READ(b, lower);
  BEGIN_DIRECT_STEP();
#pragma nounroll
  for (uk_i32 left = p.steps - 1; left > 0; --left) {
    // After this barrier, the next stage is whole, and no wave reads this one any more.
    wait_for_copies((stages - 2) * copies);
    uk_lds_barrier();
    COPY_STEP(offset, left > (uk_i32)stages);
    offset = offset == (stages - 1) * one ? 0 : offset + one;
    READ(a, lower);
    QUARTER(upper, lower);
    READ(b, lower);
    QUARTER(upper, upper);
    BEGIN_DIRECT_STEP();
  }
  QUARTER(upper, lower);
  QUARTER(upper, upper);
  finish_multiplying();
  UK_WAIT_FOR_COPIES(0);
  uk_lds_barrier();
  return true;
}
