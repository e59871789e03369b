// The template behind every multi_mma ukernel: C += A * B on one data-tiled tile.
//
// A is [k][subgroups_m][intrinsics_m][lane][intrinsics_k][elements], and B is the same with n for
// m. The pointers arrive at this thread's first element. An operand that several waves need is
// loaded once, a part by each, and shared through LDS; any other goes straight to registers.
//
// An `Intrinsic` is constant here, and a `Tile` once the consumer has inlined the ukernel. The
// loops over them then unroll, and the arrays below turn into just the registers that are used.

#pragma once

#include <ukforge/matrix.h>

// These requests are for the consumer's optimiser, which knows the trip counts.
#pragma clang diagnostic ignored "-Wpass-failed"
#define FOR(index, count)                                                                          \
  _Pragma("clang loop unroll(full)") for (uk_u32 index = 0; index < (count); ++index)

typedef uk_u32 __attribute__((may_alias)) Word;
// What one LDS instruction moves. Lanes that use consecutive ones have no bank conflicts.
typedef uk_u32x4 __attribute__((may_alias)) Piece;

// The most words that a lane holds of each of A, B and C. No larger tile would fit in registers.
enum : uk_u32 { MOST_WORDS = 256, PIECE_WORDS = 4 };

typedef struct {
  // What one lane holds of A or B, and of C.
  uk_u32 operand_words, accumulator_words;
  // In memory, a lane's part of C comes in groups of this size, evenly spread.
  uk_u32 group_words;
  void (*multiply)(const Word *a, const Word *b, Word *c);
} Intrinsic;

typedef struct {
  uk_u32 intrinsics_m, subgroups_m, intrinsics_n, subgroups_n, intrinsics_k;
} Tile;

// A or B. A fragment is what a lane holds of one step for one intrinsic's rows or columns.
typedef struct {
  uk_u32 fragments, fragment_words;
  // The waves that hold different parts of the operand, and the waves that need each part.
  uk_u32 subgroups, users;
  // Which part this wave needs, and which of its users this wave is.
  uk_u32 subgroup, user;
  // IREE may pass a buffer pointer as a generic one. It can only be offset and read, never cast.
  const Word *next;
  // This lane's first piece in LDS, if `is_shared`.
  UK_LDS Piece *lds;
  bool is_shared;
} Operand;

typedef struct {
  Word *start;
  // The words from one intrinsic's accumulators to the next.
  uk_i64 stride;
} Accumulators;

typedef struct {
  Operand a, b;
  Accumulators c;
  uk_i32 steps;
} Problem;

// LDS

// The query calls this, so it must stay free of min and max, which LLVM's interpreter lacks.
UK_INLINE uk_u32 lds_bytes_of(uk_u32 fragments, uk_u32 fragment_words, uk_u32 subgroups,
                              uk_u32 users) {
  bool is_worth_sharing = users > 1 && fragments % users == 0 && fragment_words % PIECE_WORDS == 0;
  return is_worth_sharing * subgroups * fragments * UK_MATRIX_OPERAND_LANES * fragment_words *
         sizeof(Word);
}

UK_INLINE uk_u32 lds_bytes_of_a(Intrinsic op, Tile tile) {
  return lds_bytes_of(tile.intrinsics_m, tile.intrinsics_k * op.operand_words, tile.subgroups_m,
                      tile.subgroups_n);
}

UK_INLINE uk_u32 lds_bytes_of_b(Intrinsic op, Tile tile) {
  return lds_bytes_of(tile.intrinsics_n, tile.intrinsics_k * op.operand_words, tile.subgroups_n,
                      tile.subgroups_m);
}

// Operands

UK_INLINE uk_u32 fragment_stride(Operand x) { return UK_MATRIX_OPERAND_LANES * x.fragment_words; }
UK_INLINE uk_u32 step_stride(Operand x) { return x.subgroups * x.fragments * fragment_stride(x); }

// The fragments that this wave loads from global memory.
UK_INLINE uk_u32 own_fragments(Operand x) {
  return x.is_shared ? x.fragments / x.users : x.fragments;
}

// Where in LDS this lane puts the first of those.
UK_INLINE UK_LDS Piece *own_lds(Operand x) {
  return x.lds + x.user * own_fragments(x) * fragment_stride(x) / PIECE_WORDS;
}

UK_INLINE void share(Operand *x, UK_LDS uk_u8 *lds) {
  uk_u32 lane = uk_thread_id_x() % UK_MATRIX_OPERAND_LANES;
  x->is_shared = true;
  x->lds =
      (UK_LDS Piece *)lds + x->subgroup * x->fragments * fragment_stride(*x) / PIECE_WORDS + lane;
  x->next += x->user * own_fragments(*x) * fragment_stride(*x);
}

// Starts to load the next step, and moves on by `stride` bytes.
UK_INLINE void fetch(Operand *x, Word *fetched, uk_u64 stride) {
  FOR(fragment, own_fragments(*x)) {
    const Word *from = x->next + fragment * fragment_stride(*x);
    // LLVM merges neighbouring words into wide loads.
    FOR(word, x->fragment_words) fetched[fragment * x->fragment_words + word] = from[word];
  }
  x->next = (const Word *)((const uk_u8 *)x->next + stride);
}

// If LLVM knew the stride, it would add it anew for each load.
UK_INLINE uk_u64 hidden_stride(Operand x) {
  uk_u64 bytes = step_stride(x) * sizeof(Word);
  __asm__("" : "+v"(bytes));
  return bytes;
}

UK_INLINE void publish(Operand x, const Word *fetched) {
  FOR(piece, x.is_shared * own_fragments(x) * x.fragment_words / PIECE_WORDS) {
    const Word *words = fetched + piece * PIECE_WORDS;
    own_lds(x)[piece * UK_MATRIX_OPERAND_LANES] = (Piece){words[0], words[1], words[2], words[3]};
  }
}

UK_INLINE void collect(Operand x, const Word *fetched, Word *current) {
  FOR(word, !x.is_shared * x.fragments * x.fragment_words) current[word] = fetched[word];
  FOR(piece, x.is_shared * x.fragments * x.fragment_words / PIECE_WORDS) {
    Piece words = x.lds[piece * UK_MATRIX_OPERAND_LANES];
    FOR(word, PIECE_WORDS) current[piece * PIECE_WORDS + word] = words[word];
  }
}

// Accumulators

UK_INLINE Word *group_of(Intrinsic op, Accumulators c, uk_u32 intrinsic, uk_u32 group) {
  uk_u32 groups = op.accumulator_words / op.group_words;
  return c.start + intrinsic * c.stride + group * (c.stride / groups);
}

UK_INLINE void load_sums(Intrinsic op, Accumulators c, uk_u32 intrinsic, Word *sums) {
  FOR(group, op.accumulator_words / op.group_words)
  __builtin_memcpy(sums + group * op.group_words, group_of(op, c, intrinsic, group),
                   op.group_words * sizeof(Word));
}

UK_INLINE void store_sums(Intrinsic op, Accumulators c, uk_u32 intrinsic, const Word *sums) {
  FOR(group, op.accumulator_words / op.group_words)
  __builtin_memcpy(group_of(op, c, intrinsic, group), sums + group * op.group_words,
                   op.group_words * sizeof(Word));
}

// The K loop

UK_INLINE void multiply_step(Intrinsic op, Tile tile, const Word *a, const Word *b, Word *sums) {
  // With K outermost, no instruction waits for the one before it.
  FOR(k, tile.intrinsics_k) FOR(m, tile.intrinsics_m) FOR(n, tile.intrinsics_n) {
    op.multiply(a + (m * tile.intrinsics_k + k) * op.operand_words,
                b + (n * tile.intrinsics_k + k) * op.operand_words,
                sums + (m * tile.intrinsics_n + n) * op.accumulator_words);
  }
}

// Makes what was fetched the current step.
UK_INLINE void exchange(Problem p, const Word *fetched_a, const Word *fetched_b, Word *a, Word *b) {
  bool uses_lds = p.a.is_shared || p.b.is_shared;
  publish(p.a, fetched_a);
  publish(p.b, fetched_b);
  if (uses_lds)
    uk_lds_barrier();
  collect(p.a, fetched_a, a);
  collect(p.b, fetched_b, b);
  if (uses_lds)
    uk_lds_barrier();
}

UK_INLINE void pipelined_loop(Intrinsic op, Tile tile, Problem p, Word *sums) {
  alignas(16) Word a[MOST_WORDS], b[MOST_WORDS], fetched_a[MOST_WORDS], fetched_b[MOST_WORDS];
  uk_u64 a_stride = hidden_stride(p.a), b_stride = hidden_stride(p.b);
  fetch(&p.a, fetched_a, a_stride);
  fetch(&p.b, fetched_b, b_stride);
  // The caller may have used this LDS just before.
  if (p.a.is_shared || p.b.is_shared)
    uk_lds_barrier();
  exchange(p, fetched_a, fetched_b, a, b);
  // If the loop were left from its middle, LLVM would copy all the sums in every step.
#pragma nounroll
  for (uk_i32 step = 1; step < p.steps; ++step) {
    fetch(&p.a, fetched_a, a_stride);
    fetch(&p.b, fetched_b, b_stride);
    // To save registers, the scheduler would move these loads behind the arithmetic.
    __builtin_amdgcn_sched_barrier(0);
    multiply_step(op, tile, a, b, sums);
    // It would also wait for them before the arithmetic is done.
    __builtin_amdgcn_sched_barrier(0);
    exchange(p, fetched_a, fetched_b, a, b);
  }
  multiply_step(op, tile, a, b, sums);
}

// For tiles that do not fit in registers: one intrinsic's accumulators at a time.
UK_INLINE void plain_loop(Intrinsic op, Tile tile, Problem p) {
#pragma nounroll
  for (uk_u32 at = 0; at < tile.intrinsics_m * tile.intrinsics_n; ++at) {
    alignas(16) Word sums[16];
    const Word *a = p.a.next + at / tile.intrinsics_n * fragment_stride(p.a);
    const Word *b = p.b.next + at % tile.intrinsics_n * fragment_stride(p.b);
    load_sums(op, p.c, at, sums);
#pragma nounroll
    for (uk_i32 step = 0; step < p.steps; ++step, a += step_stride(p.a), b += step_stride(p.b)) {
#pragma nounroll
      for (uk_u32 word = 0; word < p.a.fragment_words; word += op.operand_words)
        op.multiply(a + word, b + word, sums);
    }
    store_sums(op, p.c, at, sums);
  }
}

// A K loop for one tile. It says whether the tile was its own.
typedef bool Specialisation(Tile tile, Problem p, Word *sums);

UK_INLINE void multi_mma(Intrinsic op, Specialisation *special, Tile tile, const void *a,
                         const void *b, Accumulators c, uk_u8 *lds, uk_i64 lds_offset,
                         uk_u32 lds_bytes, uk_i32 steps) {
  uk_u32 wave = uk_thread_id_x() / UK_WAVE_SIZE, words = tile.intrinsics_k * op.operand_words;
  uk_u32 wave_m = wave / tile.subgroups_n, wave_n = wave % tile.subgroups_n;
  Problem p = {
      .a = {tile.intrinsics_m, words, tile.subgroups_m, tile.subgroups_n, wave_m, wave_n,
            .next = (const Word *)a},
      .b = {tile.intrinsics_n, words, tile.subgroups_n, tile.subgroups_m, wave_n, wave_m,
            .next = (const Word *)b},
      .c = c,
      .steps = steps,
  };
  uk_u32 intrinsics = tile.intrinsics_m * tile.intrinsics_n;
  uk_u32 a_bytes = lds_bytes_of_a(op, tile), b_bytes = lds_bytes_of_b(op, tile);
  bool has_lds = a_bytes + b_bytes && lds_bytes >= a_bytes + b_bytes;
  bool fits = intrinsics * op.accumulator_words <= MOST_WORDS &&
              tile.intrinsics_m * words <= MOST_WORDS && tile.intrinsics_n * words <= MOST_WORDS;
  if (steps <= 0)
    return;
  // A test for null would not fold to a constant. This does, though too late to decide `has_lds`.
  if (!fits ||
      (has_lds && !__builtin_amdgcn_is_shared((const __attribute__((address_space(0))) void *)lds)))
    return plain_loop(op, tile, p);

  if (has_lds && a_bytes)
    share(&p.a, (UK_LDS uk_u8 *)lds + lds_offset);
  if (has_lds && b_bytes)
    share(&p.b, (UK_LDS uk_u8 *)lds + lds_offset + a_bytes);

  alignas(16) Word sums[MOST_WORDS];
  FOR(at, intrinsics) load_sums(op, c, at, sums + at * op.accumulator_words);
  if (!special || !special(tile, p, sums))
    pipelined_loop(op, tile, p, sums);
  FOR(at, intrinsics) store_sums(op, c, at, sums + at * op.accumulator_words);
}
