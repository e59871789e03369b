// The template behind every multi_mma ukernel: C += A * B on one data-tiled tile.
//
// A is [k][subgroups_m][intrinsics_m][lane][intrinsics_k][elements], and B is the same with n for
// m. The pointers arrive at this thread's first element. An operand that several waves need is
// loaded once, a part by each, and shared through LDS; any other goes straight to registers.
//
// A fragment is one lane's vector of A or B for one instruction. A strip is a lane's
// `intrinsics_k` fragments for one intrinsic's rows or columns, which are adjacent in memory.
//
// An `Intrinsic` is constant here, and a `Tile` once the consumer has inlined the ukernel. The
// loops over them then unroll, and the arrays below turn into just the registers that are used.

#pragma once

#include <ukforge/matrix.h>

// These requests are for the consumer's optimiser, which knows the trip counts.
#pragma clang diagnostic ignored "-Wpass-failed"
#define FOR(index, count)                                                                          \
  _Pragma("clang loop unroll(full)") for (uk_u32 index = 0; index < (count); ++index)

// Data is moved as words, whatever its type.
typedef uk_u32 __attribute__((may_alias)) Word;
// What one LDS instruction moves. Lanes that use consecutive ones have no bank conflicts.
typedef uk_u32x4 __attribute__((may_alias)) Chunk;

// The most words that a lane holds of each of A, B and C. No larger tile would fit in registers.
enum : uk_u32 { MAX_WORDS = 256, CHUNK_WORDS = 4 };

#define WORDS(type) (sizeof(type) / sizeof(Word))
#define FRAGMENTS_MEMBER(name, ...) uk_##name##_a name[MAX_WORDS / WORDS(uk_##name##_a)];
#define SUMS_MEMBER(name, ...) uk_##name##_c name[MAX_WORDS / WORDS(uk_##name##_c)];

// A lane's registers for A or B. They are filled as words, and each intrinsic has a typed view.
// The vectors' own alignment would only add padding where the union ends up in scratch.
typedef union __attribute__((packed, aligned(16))) {
  Word words[MAX_WORDS];
  UK_MATRIX_INTRINSICS(FRAGMENTS_MEMBER)
} Fragments;

// The same for C. Assembly takes the sums as chunks.
typedef union __attribute__((packed, aligned(16))) {
  Word words[MAX_WORDS];
  Chunk chunks[MAX_WORDS / CHUNK_WORDS];
  UK_MATRIX_INTRINSICS(SUMS_MEMBER)
} Sums;

typedef struct {
  uk_u32 intrinsics_m, subgroups_m, intrinsics_n, subgroups_n, intrinsics_k;
} Tile;

// A or B, as one lane sees it.
typedef struct {
  uk_u32 strips, strip_words;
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
  Operand a, b;
  Accumulators c;
  uk_i32 steps;
} Problem;

// A K loop in assembly. It returns false, and does nothing, for a tile that it was not written for.
typedef bool AssemblyLoop(Tile tile, Problem p, Sums *sums);

// A row in the table of intrinsics.
typedef struct {
  // The size of one fragment, and of one intrinsic's sums in a lane.
  uk_u32 fragment_words, sum_words;
  // In memory, a lane's part of C comes in groups of this size, evenly spread.
  uk_u32 group_words;
  // Adds a[i] * b[j] to sums[at].
  void (*multiply)(const Fragments *a, uk_u32 i, const Fragments *b, uk_u32 j, Sums *sums,
                   uk_u32 at);
  // Null for most intrinsics.
  AssemblyLoop *assembly_loop;
} Intrinsic;

// LDS

// The query calls this, so it must stay free of min and max, which LLVM's interpreter lacks.
UK_INLINE uk_u32 lds_bytes_of(uk_u32 strips, uk_u32 strip_words, uk_u32 subgroups, uk_u32 readers) {
  bool is_worth_sharing = readers > 1 && strips % readers == 0 && strip_words % CHUNK_WORDS == 0;
  return is_worth_sharing * subgroups * strips * UK_MATRIX_OPERAND_LANES * strip_words *
         sizeof(Word);
}

UK_INLINE uk_u32 lds_bytes_of_a(Intrinsic op, Tile tile) {
  return lds_bytes_of(tile.intrinsics_m, tile.intrinsics_k * op.fragment_words, tile.subgroups_m,
                      tile.subgroups_n);
}

UK_INLINE uk_u32 lds_bytes_of_b(Intrinsic op, Tile tile) {
  return lds_bytes_of(tile.intrinsics_n, tile.intrinsics_k * op.fragment_words, tile.subgroups_n,
                      tile.subgroups_m);
}

// Operands

UK_INLINE uk_u32 strip_stride(Operand x) { return UK_MATRIX_OPERAND_LANES * x.strip_words; }
UK_INLINE uk_u32 step_stride(Operand x) { return x.subgroups * x.strips * strip_stride(x); }

// The strips that this wave loads from global memory.
UK_INLINE uk_u32 own_strips(Operand x) { return x.is_shared ? x.strips / x.readers : x.strips; }

// Where in LDS this lane puts the first of those.
UK_INLINE UK_LDS Chunk *own_lds(Operand x) {
  return x.lds + x.reader * own_strips(x) * strip_stride(x) / CHUNK_WORDS;
}

UK_INLINE void place_in_lds(Operand *x, UK_LDS uk_u8 *lds) {
  uk_u32 lane = uk_thread_id_x() % UK_MATRIX_OPERAND_LANES;
  x->is_shared = true;
  x->lds = (UK_LDS Chunk *)lds + x->subgroup * x->strips * strip_stride(*x) / CHUNK_WORDS + lane;
  x->next += x->reader * own_strips(*x) * strip_stride(*x);
}

// Starts to load the next step, and moves on by `stride` bytes.
UK_INLINE void fetch(Operand *x, Word *fetched, uk_u64 stride) {
  FOR(strip, own_strips(*x)) {
    const Word *from = x->next + strip * strip_stride(*x);
    // LLVM merges neighbouring words into wide loads.
    FOR(word, x->strip_words) fetched[strip * x->strip_words + word] = from[word];
  }
  x->next = (const Word *)((const uk_u8 *)x->next + stride);
}

// The bytes from one step to the next. If LLVM knew them, it would add them anew for each load.
UK_INLINE uk_u64 opaque_stride(Operand x) {
  uk_u64 bytes = step_stride(x) * sizeof(Word);
  __asm__("" : "+v"(bytes));
  return bytes;
}

UK_INLINE void store_to_lds(Operand x, const Word *fetched) {
  FOR(chunk, x.is_shared * own_strips(x) * x.strip_words / CHUNK_WORDS) {
    const Word *words = fetched + chunk * CHUNK_WORDS;
    own_lds(x)[chunk * UK_MATRIX_OPERAND_LANES] = (Chunk){words[0], words[1], words[2], words[3]};
  }
}

// Takes the whole step from LDS if the operand is shared, and else from what was fetched.
UK_INLINE void load_fragments(Operand x, const Word *fetched, Fragments *current) {
  FOR(word, !x.is_shared * x.strips * x.strip_words) current->words[word] = fetched[word];
  FOR(chunk, x.is_shared * x.strips * x.strip_words / CHUNK_WORDS) {
    Chunk words = x.lds[chunk * UK_MATRIX_OPERAND_LANES];
    FOR(word, CHUNK_WORDS) current->words[chunk * CHUNK_WORDS + word] = words[word];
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

UK_INLINE void multiply_step(Intrinsic op, Tile tile, const Fragments *a, const Fragments *b,
                             Sums *sums) {
  // With K outermost, no instruction waits for the one before it.
  FOR(k, tile.intrinsics_k) FOR(m, tile.intrinsics_m) FOR(n, tile.intrinsics_n) {
    op.multiply(a, m * tile.intrinsics_k + k, b, n * tile.intrinsics_k + k, sums,
                m * tile.intrinsics_n + n);
  }
}

// gfx950 needs 20 wait states between its 32x32x64 MFMA and a use of the result. LLVM 22 leaves 19
// (llvm/llvm-project#222040), and does not count assembly among them.
UK_INLINE void finish_multiplying([[maybe_unused]] Intrinsic op) {
#ifdef UK_HAS_MFMA_CDNA4
  if (op.sum_words == 16 && op.fragment_words == 8) {
    __builtin_amdgcn_sched_barrier(0);
    __asm__ volatile("s_nop 0" ::: "memory");
    __builtin_amdgcn_sched_barrier(0);
  }
#endif
}

// Makes what was fetched the current step.
UK_INLINE void advance_step(Problem p, const Word *fetched_a, const Word *fetched_b, Fragments *a,
                            Fragments *b) {
  bool uses_lds = p.a.is_shared || p.b.is_shared;
  store_to_lds(p.a, fetched_a);
  store_to_lds(p.b, fetched_b);
  if (uses_lds)
    uk_lds_barrier();
  load_fragments(p.a, fetched_a, a);
  load_fragments(p.b, fetched_b, b);
  if (uses_lds)
    uk_lds_barrier();
}

UK_INLINE void pipelined_loop(Intrinsic op, Tile tile, Problem p, Sums *sums) {
  Fragments a, b;
  alignas(16) Word fetched_a[MAX_WORDS], fetched_b[MAX_WORDS];
  uk_u64 a_stride = opaque_stride(p.a), b_stride = opaque_stride(p.b);
  fetch(&p.a, fetched_a, a_stride);
  fetch(&p.b, fetched_b, b_stride);
  // The caller may have used this LDS just before.
  if (p.a.is_shared || p.b.is_shared)
    uk_lds_barrier();
  advance_step(p, fetched_a, fetched_b, &a, &b);
  // If the loop were left from its middle, LLVM would copy all the sums in every step.
#pragma nounroll
  for (uk_i32 step = 1; step < p.steps; ++step) {
    fetch(&p.a, fetched_a, a_stride);
    fetch(&p.b, fetched_b, b_stride);
    // To save registers, the scheduler would move these loads behind the arithmetic.
    __builtin_amdgcn_sched_barrier(0);
    multiply_step(op, tile, &a, &b, sums);
    // It would also wait for them before the arithmetic is done.
    __builtin_amdgcn_sched_barrier(0);
    advance_step(p, fetched_a, fetched_b, &a, &b);
  }
  multiply_step(op, tile, &a, &b, sums);
  finish_multiplying(op);
}

// For tiles that do not fit in registers: one intrinsic's accumulators at a time.
UK_INLINE void plain_loop(Intrinsic op, Tile tile, Problem p) {
#pragma nounroll
  for (uk_u32 at = 0; at < tile.intrinsics_m * tile.intrinsics_n; ++at) {
    Fragments from_a, from_b;
    Sums sums;
    const Word *a = p.a.next + at / tile.intrinsics_n * strip_stride(p.a);
    const Word *b = p.b.next + at % tile.intrinsics_n * strip_stride(p.b);
    load_sums(op, p.c, at, sums.words);
#pragma nounroll
    for (uk_i32 step = 0; step < p.steps; ++step, a += step_stride(p.a), b += step_stride(p.b)) {
#pragma nounroll
      for (uk_u32 first = 0; first < p.a.strip_words; first += op.fragment_words) {
        FOR(word, op.fragment_words) from_a.words[word] = a[first + word];
        FOR(word, op.fragment_words) from_b.words[word] = b[first + word];
        op.multiply(&from_a, 0, &from_b, 0, &sums, 0);
      }
    }
    finish_multiplying(op);
    store_sums(op, p.c, at, sums.words);
  }
}

UK_INLINE void multi_mma(Intrinsic op, Tile tile, const void *a, const void *b, Accumulators c,
                         uk_u8 *lds, uk_i64 lds_offset, uk_u32 lds_bytes, uk_i32 steps) {
  uk_u32 wave = uk_thread_id_x() / UK_WAVE_SIZE, words = tile.intrinsics_k * op.fragment_words;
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
  bool fits = intrinsics * op.sum_words <= MAX_WORDS && tile.intrinsics_m * words <= MAX_WORDS &&
              tile.intrinsics_n * words <= MAX_WORDS;
  if (steps <= 0)
    return;
  // `lds` may be null. A test for that would not fold to a constant. The test for its address
  // space does, but too late in the optimiser to be part of `has_lds`.
  if (!fits ||
      (has_lds && !__builtin_amdgcn_is_shared((const __attribute__((address_space(0))) void *)lds)))
    return plain_loop(op, tile, p);

  if (has_lds && a_bytes)
    place_in_lds(&p.a, (UK_LDS uk_u8 *)lds + lds_offset);
  if (has_lds && b_bytes)
    place_in_lds(&p.b, (UK_LDS uk_u8 *)lds + lds_offset + a_bytes);

  Sums sums;
  FOR(at, intrinsics) load_sums(op, c, at, sums.words + at * op.sum_words);
  if (!op.assembly_loop || !op.assembly_loop(tile, p, &sums))
    pipelined_loop(op, tile, p, &sums);
  FOR(at, intrinsics) store_sums(op, c, at, sums.words + at * op.sum_words);
}
