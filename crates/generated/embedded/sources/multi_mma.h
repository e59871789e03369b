// The template behind every multi_mma ukernel: C += A * B on one data-tiled tile.
//
// A is [k][subgroups_m][intrinsics_m][lane][intrinsics_k][elements], and B is the same with n for
// m. The pointers arrive at this thread's first element. An operand that several waves need is
// loaded once, a part by each, and shared through LDS; any other goes straight to registers.
//
// Scales, where an intrinsic has them, are two more operands that are never shared.
//
// A fragment is one lane's vector of A or B for one instruction. A strip is a lane's
// `intrinsics_k` fragments for one intrinsic's rows or columns, which are adjacent in memory.
//
// An `Intrinsic` is constant here, and a `Tile` once the consumer has inlined the ukernel. The
// loops over them then unroll, and the arrays below turn into just the registers that are used.

#pragma once

#include "unroll.h"
#include <ukforge/scaled_matrix.h>

// Data is moved as words, whatever its type.
typedef uk_u32 __attribute__((may_alias)) Word;
// What one LDS instruction moves. Lanes that use consecutive ones have no bank conflicts.
typedef uk_u32x4 __attribute__((may_alias)) Chunk;

// The most words that a lane holds of each of A, B and C. No larger tile would fit in registers.
enum : uk_u32 { MAX_WORDS = 256, CHUNK_WORDS = 4 };

#define WORDS(type) (sizeof(type) / sizeof(Word))
#define VIEW(type, name) type name[MAX_WORDS / WORDS(type)];
#define FRAGMENTS_MEMBER(name, ...) VIEW(uk_##name##_a, name##_a) VIEW(uk_##name##_b, name##_b)
#define SUMS_MEMBER(name, ...) VIEW(uk_##name##_c, name)

// A lane's registers for A or B. They are filled as words, and each intrinsic has a typed view.
// The vectors' own alignment would only add padding where the union ends up in scratch.
typedef union __attribute__((packed, aligned(16))) {
  Word words[MAX_WORDS];
  UK_MATRIX_INTRINSICS(FRAGMENTS_MEMBER)
  UK_SCALED_INTRINSICS(FRAGMENTS_MEMBER)
} Fragments;

// The same for C.
typedef union __attribute__((packed, aligned(16))) {
  Word words[MAX_WORDS];
  UK_MATRIX_INTRINSICS(SUMS_MEMBER)
  UK_SCALED_INTRINSICS(SUMS_MEMBER)
} Sums;

// What a lane multiplies in one step.
typedef struct {
  Fragments *a, *b, *a_scales, *b_scales;
} Step;

typedef struct {
  uk_u32 intrinsics_m, subgroups_m, intrinsics_n, subgroups_n, intrinsics_k;
} Tile;

// A or B, as one lane sees it.
typedef struct {
  // `lanes` hold different parts of each strip.
  uk_u32 strips, strip_words, lanes;
  // The waves that hold different parts of the operand, and the waves that need each part.
  uk_u32 subgroups, readers;
  // Which part this wave needs, and which of its readers this wave is.
  uk_u32 subgroup, reader;
  // IREE may pass a buffer pointer as a generic one. It can only be offset and read, never cast.
  const Word *next;
  // This lane's first chunk in LDS, if `is_shared`.
  UK_LDS Chunk *lds;
  bool is_shared;
} Operand;

typedef struct {
  Word *start;
  // The words from one intrinsic's accumulators to the next.
  uk_i64 stride;
} Accumulators;

typedef struct {
  Operand a, b, a_scales, b_scales;
  Accumulators c;
  uk_i32 steps;
  UK_LDS uk_u8 *lds;
} Problem;

// A row in the table of intrinsics.
typedef struct {
  // The size of one fragment of A and of B, and of one intrinsic's sums in a lane.
  uk_u32 a_words, b_words, sum_words;
  // In memory, a lane's part of C comes in groups of this size, evenly spread.
  uk_u32 group_words;
  // The scales of one fragment, if it has any, and the lanes that hold different ones.
  uk_u32 scale_bytes, scale_lanes;
  // Adds fragment i of A times fragment j of B to sums[at].
  void (*multiply)(Step step, uk_u32 i, uk_u32 j, Sums *sums, uk_u32 at);
} Intrinsic;

// Another K loop. It returns false, and does nothing, if it cannot take the problem.
typedef bool Loop(Intrinsic op, Tile tile, Problem p, uk_u32 lds_bytes, Sums *sums);

// LDS

UK_INLINE uk_u32 ceil_div(uk_u32 count, uk_u32 step) { return (count + step - 1) / step; }
UK_INLINE uk_u32 round_up(uk_u32 count, uk_u32 step) { return ceil_div(count, step) * step; }

// The query calls this, so it must stay free of min and max, which LLVM's interpreter lacks.
UK_INLINE uk_u32 lds_bytes_of(uk_u32 strips, uk_u32 strip_words, uk_u32 subgroups, uk_u32 readers) {
  bool is_worth_sharing = readers > 1 && strips % readers == 0 && strip_words % CHUNK_WORDS == 0;
  return is_worth_sharing * subgroups * strips * UK_MATRIX_OPERAND_LANES * strip_words *
         sizeof(Word);
}

UK_INLINE uk_u32 lds_bytes_of_a(Intrinsic op, Tile tile) {
  return lds_bytes_of(tile.intrinsics_m, tile.intrinsics_k * op.a_words, tile.subgroups_m,
                      tile.subgroups_n);
}

UK_INLINE uk_u32 lds_bytes_of_b(Intrinsic op, Tile tile) {
  return lds_bytes_of(tile.intrinsics_n, tile.intrinsics_k * op.b_words, tile.subgroups_n,
                      tile.subgroups_m);
}

UK_INLINE uk_u32 query_lds_bytes(Intrinsic op, Tile tile) {
  return lds_bytes_of_a(op, tile) + lds_bytes_of_b(op, tile);
}

// A caller that gives the LDS of this tile lets the waves share strips that do not divide evenly.
UK_INLINE Tile rounded_up(Tile tile) {
  tile.intrinsics_m = round_up(tile.intrinsics_m, tile.subgroups_n);
  tile.intrinsics_n = round_up(tile.intrinsics_n, tile.subgroups_m);
  return tile;
}

// Operands

UK_INLINE uk_u32 strip_stride(Operand x) { return x.lanes * x.strip_words; }
UK_INLINE uk_u32 step_stride(Operand x) { return x.subgroups * x.strips * strip_stride(x); }

// The strips that this wave loads from global memory.
UK_INLINE uk_u32 own_strips(Operand x) {
  return x.is_shared ? ceil_div(x.strips, x.readers) : x.strips;
}

// Where strips do not divide evenly, the last readers start this many earlier, so that none loads
// past the end. Each has room of its own in LDS all the same.
UK_INLINE uk_u32 overlap_of(Operand x, uk_u32 reader) {
  uk_u32 end = (reader + 1) * own_strips(x);
  return x.strips % x.readers && end > x.strips ? end - x.strips : 0;
}

// Where in LDS this lane puts its first strip.
UK_INLINE UK_LDS Chunk *own_lds(Operand x) {
  return x.lds + x.reader * own_strips(x) * strip_stride(x) / CHUNK_WORDS;
}

UK_INLINE void place_in_lds(Operand *x, UK_LDS uk_u8 *lds) {
  uk_u32 lane = uk_thread_id_x() % UK_MATRIX_OPERAND_LANES;
  x->is_shared = true;
  uk_u32 own_words = own_strips(*x) * strip_stride(*x);
  x->lds = (UK_LDS Chunk *)lds + x->subgroup * x->readers * own_words / CHUNK_WORDS + lane;
  x->next += x->reader * own_words - overlap_of(*x, x->reader) * strip_stride(*x);
}

// Starts to load a step. With no more after it, the same one is loaded next, and then dropped.
UK_INLINE void fetch(Operand *x, Word *fetched, bool has_more) {
  // LLVM merges neighbouring words into wide loads. At -O0, it crashes on a loop over the strips.
  FOR(word, own_strips(*x) * x->strip_words)
    fetched[word] = x->next[word / x->strip_words * strip_stride(*x) + word % x->strip_words];
  x->next += has_more ? step_stride(*x) : 0;
}

// Puts the step that a shared operand has fetched into LDS, and fetches the next.
UK_INLINE void share(Operand *x, Word *fetched, bool has_more) {
  if (!x->is_shared)
    return;
  FOR(chunk, own_strips(*x) * x->strip_words / CHUNK_WORDS) {
    const Word *words = fetched + chunk * CHUNK_WORDS;
    own_lds(*x)[chunk * UK_MATRIX_OPERAND_LANES] = (Chunk){words[0], words[1], words[2], words[3]};
  }
  fetch(x, fetched, has_more);
}

// Makes the step that any other operand has fetched the current one, and fetches the next.
UK_INLINE void adopt(Operand *x, Word *fetched, Fragments *current, bool has_more) {
  if (x->is_shared || !x->strip_words)
    return;
  FOR(word, x->strips * x->strip_words)
    current->words[word] = fetched[word];
  fetch(x, fetched, has_more);
}

// Some of an operand's strips.
typedef struct {
  uk_u32 first, count;
} Half;

UK_INLINE Half lower(Operand x) { return (Half){0, (x.strips + 1) / 2}; }
UK_INLINE Half upper(Operand x) { return (Half){(x.strips + 1) / 2, x.strips / 2}; }

UK_INLINE void read_from_lds(Operand x, Half half, Fragments *current) {
  FOR(own, x.is_shared * half.count * x.strip_words / CHUNK_WORDS) {
    uk_u32 chunk = half.first * x.strip_words / CHUNK_WORDS + own;
    uk_u32 strip_chunks = x.strip_words / CHUNK_WORDS;
    uk_u32 skipped = overlap_of(x, chunk / strip_chunks / own_strips(x)) * strip_chunks;
    Chunk words = x.lds[(chunk + skipped) * UK_MATRIX_OPERAND_LANES];
    FOR(word, CHUNK_WORDS)
      current->words[chunk * CHUNK_WORDS + word] = words[word];
  }
}

// Accumulators

UK_INLINE Word *group_of(Intrinsic op, Accumulators c, uk_u32 intrinsic, uk_u32 group) {
  uk_u32 groups = op.sum_words / op.group_words;
  return c.start + intrinsic * c.stride + group * (c.stride / groups);
}

UK_INLINE void load_sums(Intrinsic op, Accumulators c, uk_u32 intrinsic, Word *sums) {
  FOR(group, op.sum_words / op.group_words)
    __builtin_memcpy(sums + group * op.group_words, group_of(op, c, intrinsic, group),
                     op.group_words * sizeof(Word));
}

UK_INLINE void store_sums(Intrinsic op, Accumulators c, uk_u32 intrinsic, const Word *sums) {
  FOR(group, op.sum_words / op.group_words)
    __builtin_memcpy(group_of(op, c, intrinsic, group), sums + group * op.group_words,
                     op.group_words * sizeof(Word));
}

// The K loop

// LLVM 22 lets a dual-issue move overwrite what a WMMA still reads (llvm/llvm-project#183546).
UK_INLINE void shield_factors(void) {
#ifdef UK_HAS_WMMA_GFX1250
  __builtin_amdgcn_sched_barrier(0);
  __asm__ volatile("v_nop\nv_nop\nv_nop\nv_nop\nv_nop\nv_nop\nv_nop\nv_nop");
#endif
}

UK_INLINE void multiply_quarter(Intrinsic op, Tile tile, Step step, Half rows, Half columns,
                                Sums *sums) {
  // The scheduler would move loads behind the arithmetic, and their waits before it.
  __builtin_amdgcn_sched_barrier(0);
  // With K outermost, no instruction waits for the one before it.
  FOR(k, tile.intrinsics_k)
    FOR(row, rows.count)
      FOR(column, columns.count) {
        uk_u32 m = rows.first + row, n = columns.first + column;
        op.multiply(step, m * tile.intrinsics_k + k, n * tile.intrinsics_k + k, sums,
                    m * tile.intrinsics_n + n);
      }
  shield_factors();
  __builtin_amdgcn_sched_barrier(0);
}

// The longest MFMA needs 20 wait states before a use of its result. LLVM 22 leaves 19 for one of
// gfx950's (llvm/llvm-project#222040), and too few for any on the path that skips the loop.
UK_INLINE void finish_multiplying(void) {
#ifdef __GFX9__
  __builtin_amdgcn_sched_barrier(0);
  __asm__ volatile("s_nop 7\ns_nop 7\ns_nop 3" ::: "memory");
  __builtin_amdgcn_sched_barrier(0);
#endif
}

UK_INLINE void meet(Problem p) {
  if (p.a.is_shared || p.b.is_shared)
    uk_lds_barrier();
}

// The tile is multiplied in four quarters. Each frees some registers, which the next step then
// fills, so every wait has arithmetic before it, with one step's room in LDS and in registers:
//
//   quarter   rows    columns   meanwhile
//   1         lower   lower     the upper halves arrive from LDS
//   2         lower   upper     the next step goes to LDS, and the one after it is fetched
//   3         upper   lower     the next lower rows are read
//   4         upper   upper     the next lower columns are read
UK_INLINE void pipelined_loop(Intrinsic op, Tile tile, Problem p, Sums *sums) {
  Fragments a, b, a_scales, b_scales;
  const Step step = {&a, &b, &a_scales, &b_scales};
  alignas(16) Word next_a[MAX_WORDS], next_b[MAX_WORDS];
  alignas(16) Word next_a_scales[MAX_WORDS], next_b_scales[MAX_WORDS];

// `left` counts the steps from the one that begins.
#define SHARE(left) (share(&p.a, next_a, left > 2), share(&p.b, next_b, left > 2))
#define QUARTER(rows, columns) multiply_quarter(op, tile, step, rows(p.a), columns(p.b), sums)
#define BEGIN_STEP(left)                                                                           \
  read_from_lds(p.b, upper(p.b), &b);                                                              \
  read_from_lds(p.a, upper(p.a), &a);                                                              \
  adopt(&p.a, next_a, &a, left > 2);                                                               \
  adopt(&p.b, next_b, &b, left > 2);                                                               \
  adopt(&p.a_scales, next_a_scales, &a_scales, left > 2);                                          \
  adopt(&p.b_scales, next_b_scales, &b_scales, left > 2);                                          \
  QUARTER(lower, lower);                                                                           \
  meet(p)

  fetch(&p.a, next_a, p.steps > 1);
  fetch(&p.b, next_b, p.steps > 1);
  fetch(&p.a_scales, next_a_scales, p.steps > 1);
  fetch(&p.b_scales, next_b_scales, p.steps > 1);
  // The caller may have used this LDS just before.
  meet(p);
  SHARE(p.steps);
  meet(p);
  read_from_lds(p.a, lower(p.a), &a);
  read_from_lds(p.b, lower(p.b), &b);
  BEGIN_STEP(p.steps);
  // If the loop were left from its middle, LLVM would copy all the sums in every step.
#pragma nounroll
  for (uk_i32 left = p.steps - 1; left > 0; --left) {
    SHARE(left);
    QUARTER(lower, upper);
    meet(p);
    read_from_lds(p.a, lower(p.a), &a);
    QUARTER(upper, lower);
    read_from_lds(p.b, lower(p.b), &b);
    QUARTER(upper, upper);
    BEGIN_STEP(left);
  }
  QUARTER(lower, upper);
  QUARTER(upper, lower);
  QUARTER(upper, upper);
  finish_multiplying();
}

// Loads fragment `at` of a lane's step into the first place of `to`.
UK_INLINE void load_fragment(Operand x, uk_u32 words, uk_u32 at, Fragments *to) {
  uk_u32 strip = at * words / x.strip_words, first = at * words % x.strip_words;
  FOR(word, words)
    to->words[word] = x.next[strip * strip_stride(x) + first + word];
}

UK_INLINE void load_scales(Intrinsic op, Operand x, uk_u32 at, Fragments *to) {
  if (op.scale_bytes)
    to->words[0] = x.next[at * op.scale_bytes / 4] >> at * op.scale_bytes % 4 * 8;
}

// For tiles that do not fit in registers: one intrinsic's accumulators at a time.
UK_INLINE void plain_loop(Intrinsic op, Tile tile, Problem start) {
#pragma nounroll
  for (uk_u32 at = 0; at < tile.intrinsics_m * tile.intrinsics_n; ++at) {
    Fragments a, b, a_scales, b_scales;
    Sums sums;
    Problem p = start;
    load_sums(op, p.c, at, sums.words);
#pragma nounroll
    for (uk_i32 step = 0; step < p.steps; ++step) {
#pragma nounroll
      for (uk_u32 k = 0; k < tile.intrinsics_k; ++k) {
        uk_u32 i = at / tile.intrinsics_n * tile.intrinsics_k + k;
        uk_u32 j = at % tile.intrinsics_n * tile.intrinsics_k + k;
        load_fragment(p.a, op.a_words, i, &a);
        load_fragment(p.b, op.b_words, j, &b);
        load_scales(op, p.a_scales, i, &a_scales);
        load_scales(op, p.b_scales, j, &b_scales);
        op.multiply((Step){&a, &b, &a_scales, &b_scales}, 0, 0, &sums, 0);
        shield_factors();
      }
      p.a.next += step_stride(p.a);
      p.b.next += step_stride(p.b);
      p.a_scales.next += step_stride(p.a_scales);
      p.b_scales.next += step_stride(p.b_scales);
    }
    finish_multiplying();
    store_sums(op, p.c, at, sums.words);
  }
}

// This thread's first element of each operand.
typedef struct {
  const void *a, *b, *a_scales, *b_scales;
} Inputs;

// A lane's scales for a step are one strip, of whole words.
UK_INLINE uk_u32 scale_words(Intrinsic op, uk_u32 fragments) {
  return (fragments * op.scale_bytes + 3) / 4;
}

UK_INLINE Operand scales_of(Intrinsic op, uk_u32 fragments, uk_u32 subgroups, const void *start) {
  return (Operand){1, scale_words(op, fragments), op.scale_lanes, subgroups,
                   .next = (const Word *)start};
}

UK_INLINE void multi_mma(Intrinsic op, Loop *other_loop, Tile tile, Inputs inputs, Accumulators c,
                         uk_u8 *lds, uk_i64 lds_offset, uk_u32 lds_bytes, uk_i32 steps) {
  const uk_u32 m = tile.intrinsics_m, n = tile.intrinsics_n, k = tile.intrinsics_k;
  uk_u32 wave = uk_thread_id_x() / UK_WAVE_SIZE;
  uk_u32 wave_m = wave / tile.subgroups_n, wave_n = wave % tile.subgroups_n;
  Problem p = {
      .a = {m, k * op.a_words, UK_MATRIX_OPERAND_LANES, tile.subgroups_m, tile.subgroups_n, wave_m,
            wave_n, .next = (const Word *)inputs.a},
      .b = {n, k * op.b_words, UK_MATRIX_OPERAND_LANES, tile.subgroups_n, tile.subgroups_m, wave_n,
            wave_m, .next = (const Word *)inputs.b},
      .a_scales = scales_of(op, m * k, tile.subgroups_m, inputs.a_scales),
      .b_scales = scales_of(op, n * k, tile.subgroups_n, inputs.b_scales),
      .c = c,
      .steps = steps,
  };
  Tile in_lds = lds_bytes >= query_lds_bytes(op, rounded_up(tile)) ? rounded_up(tile) : tile;
  uk_u32 a_bytes = lds_bytes_of_a(op, in_lds), b_bytes = lds_bytes_of_b(op, in_lds);
  bool has_lds = a_bytes + b_bytes && lds_bytes >= a_bytes + b_bytes;
  bool fits = m * n * op.sum_words <= MAX_WORDS && m * p.a.strip_words <= MAX_WORDS &&
              n * p.b.strip_words <= MAX_WORDS;
  if (steps <= 0)
    return;
  // `lds` may be null. A test for that would not fold to a constant. The test for its address
  // space does, but too late in the optimiser to be part of `has_lds`.
  if (!fits ||
      (has_lds && !__builtin_amdgcn_is_shared((const __attribute__((address_space(0))) void *)lds)))
    return plain_loop(op, tile, p);

  p.lds = (UK_LDS uk_u8 *)lds + lds_offset;
  if (has_lds && a_bytes)
    place_in_lds(&p.a, p.lds);
  if (has_lds && b_bytes)
    place_in_lds(&p.b, p.lds + a_bytes);

  Sums sums;
  FOR(at, m * n)
    load_sums(op, c, at, sums.words + at * op.sum_words);
  if (!other_loop || !other_loop(op, tile, p, lds_bytes, &sums))
    pipelined_loop(op, tile, p, &sums);
  FOR(at, m * n)
    store_sums(op, c, at, sums.words + at * op.sum_words);
}

// The parameters that every multi_mma ends with, and its query.
#define TILE_PARAMETERS uk_i32 im, uk_i32 sm, uk_i32 in, uk_i32 sn, uk_i32 ik
#define TILE ((Tile){im, sm, in, sn, ik})
