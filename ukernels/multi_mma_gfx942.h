// The K loop of the 4,2,4,2,2 tile, scheduled by hand for gfx942's 16x16 MFMAs of 8 bytes a lane.
//
// The C form meets at its two barriers with nothing to multiply. Here the tile is multiplied in
// four quarters, and LDS is refilled under them, so that each wait has eight MFMAs before it:
//
//   quarter   rows  columns   meanwhile
//   1         0, 1  0, 1      the other half of this step arrives from LDS
//   2         0, 1  2, 3      the next step goes to LDS; the one after it is fetched
//   3         2, 3  0, 1      rows 0 and 1 of the next step are read
//   4         2, 3  2, 3      columns 0 and 1 are read; then the rest
//
// Inline assembly cannot name half of an operand, so fragments live in fixed registers: rows in
// v[16:31], columns in v[32:47], and what is being fetched in v[48:63]. The sums stay in VGPRs:
// to put them in AGPRs, LLVM would copy them there and back, and keep room for both copies.

#include "multi_mma.h"

// clang-format off
#define ROW(m) "16+4*" #m
#define COLUMN(n) "32+4*" #n
#define FETCHED(i) "48+4*" #i
#define WHOLE(first) "v[" first ":" first "+3]"
#define HALF(first, k) "v[" first "+2*" #k ":" first "+2*" #k "+1]"

#define MFMA(op, m, n, k) \
  op " %[c" #m #n "], " HALF(ROW(m), k) ", " HALF(COLUMN(n), k) ", %[c" #m #n "]\n"
#define FETCH(i, from, fragment) \
  "global_load_dwordx4 " WHOLE(FETCHED(i)) ", %[" #from "], off offset:1024*" #fragment "\n"
#define PUBLISH(i, to, fragment) \
  "ds_write_b128 %[" #to "], " WHOLE(FETCHED(i)) " offset:1024*" #fragment "\n"
#define READ_ROW(m) "ds_read_b128 " WHOLE(ROW(m)) ", %[a_lds] offset:1024*" #m "\n"
#define READ_COLUMN(n) "ds_read_b128 " WHOLE(COLUMN(n)) ", %[b_lds] offset:1024*" #n "\n"

// Moves on by a step if more than `ahead` are left. Past the last step, that one is fetched again.
#define ADVANCE(ahead) \
  "s_cmp_gt_i32 %[left], " #ahead "\n" \
  "s_cselect_b64 %[stride], 8192, 0\n" \
  "v_lshl_add_u64 %[a], %[a], 0, %[stride]\n" \
  "v_lshl_add_u64 %[b], %[b], 0, %[stride]\n"
#define FETCH_ALL FETCH(0, a, 0) FETCH(1, a, 1) FETCH(2, b, 0) FETCH(3, b, 1)

#define K_LOOP(op) \
  FETCH_ALL \
  ADVANCE(1) \
  "s_waitcnt vmcnt(0) lgkmcnt(0)\n" \
  "s_barrier\n" \
  PUBLISH(0, a_own, 0) PUBLISH(1, a_own, 1) PUBLISH(2, b_own, 0) PUBLISH(3, b_own, 1) \
  FETCH_ALL \
  "s_waitcnt lgkmcnt(0)\n" \
  "s_barrier\n" \
  READ_ROW(0) READ_ROW(1) READ_COLUMN(0) READ_COLUMN(1) \
  READ_COLUMN(2) READ_COLUMN(3) READ_ROW(2) READ_ROW(3) \
  \
  "1:\n" \
  "s_waitcnt lgkmcnt(4)\n" \
  MFMA(op, 0, 0, 0) MFMA(op, 0, 1, 0) MFMA(op, 1, 0, 0) MFMA(op, 1, 1, 0) ADVANCE(2) \
  MFMA(op, 0, 0, 1) MFMA(op, 0, 1, 1) MFMA(op, 1, 0, 1) MFMA(op, 1, 1, 1) \
  \
  "s_waitcnt vmcnt(0) lgkmcnt(0)\n" \
  "s_barrier\n" \
  PUBLISH(0, a_own, 0) MFMA(op, 0, 2, 0) PUBLISH(1, a_own, 1) MFMA(op, 0, 3, 0) \
  PUBLISH(2, b_own, 0) MFMA(op, 1, 2, 0) PUBLISH(3, b_own, 1) MFMA(op, 1, 3, 0) \
  FETCH(0, a, 0)       MFMA(op, 0, 2, 1) FETCH(1, a, 1)       MFMA(op, 0, 3, 1) \
  FETCH(2, b, 0)       MFMA(op, 1, 2, 1) FETCH(3, b, 1)       MFMA(op, 1, 3, 1) \
  \
  "s_waitcnt lgkmcnt(0)\n" \
  "s_barrier\n" \
  MFMA(op, 2, 0, 0) MFMA(op, 2, 1, 0) READ_ROW(0) MFMA(op, 3, 0, 0) MFMA(op, 3, 1, 0) \
  MFMA(op, 2, 0, 1) MFMA(op, 2, 1, 1) READ_ROW(1) MFMA(op, 3, 0, 1) MFMA(op, 3, 1, 1) \
  \
  MFMA(op, 2, 2, 0) READ_COLUMN(0) MFMA(op, 2, 3, 0) READ_COLUMN(1) \
  MFMA(op, 3, 2, 0) MFMA(op, 3, 3, 0) \
  "s_sub_i32 %[left], %[left], 1\n" \
  "s_cmp_gt_i32 %[left], 0\n" \
  MFMA(op, 2, 2, 1) MFMA(op, 3, 2, 1) READ_COLUMN(2) \
  MFMA(op, 2, 3, 1) READ_ROW(2) MFMA(op, 3, 3, 1) READ_COLUMN(3) READ_ROW(3) \
  "s_cbranch_scc1 1b\n" \
  \
  /* LLVM knows nothing of what is in flight, and the last MFMA needs 7 wait states. */ \
  "s_waitcnt vmcnt(0) lgkmcnt(0)\n" \
  "s_barrier\n" \
  "s_nop 6"

#define SUM(m, n) [c##m##n] "+v"(c[4 * m + n])
#define SUMS(m) SUM(m, 0), SUM(m, 1), SUM(m, 2), SUM(m, 3)
#define TEN(v) v "0", v "1", v "2", v "3", v "4", v "5", v "6", v "7", v "8", v "9"
#define FIXED_REGISTERS "v16", "v17", "v18", "v19", TEN("v2"), TEN("v3"), TEN("v4"), TEN("v5"), \
  "v60", "v61", "v62", "v63"
// clang-format on

#define DEFINE_HAND_SCHEDULED(name, op)                                                            \
  UK_INLINE bool name(Tile tile, Problem p, Word *sums) {                                          \
    if (!is_hand_scheduled(tile, p))                                                               \
      return false;                                                                                \
    Piece *c = (Piece *)sums;                                                                      \
    uk_i32 left = __builtin_amdgcn_readfirstlane(p.steps);                                         \
    uk_u64 stride;                                                                                 \
    __asm__ volatile(K_LOOP(op)                                                                    \
                     : SUMS(0), SUMS(1), SUMS(2), SUMS(3), [a] "+&v"(p.a.next),                    \
                       [b] "+&v"(p.b.next), [left] "+&s"(left), [stride] "=&s"(stride)             \
                     : [a_lds] "v"(p.a.lds), [b_lds] "v"(p.b.lds), [a_own] "v"(own_lds(p.a)),      \
                       [b_own] "v"(own_lds(p.b))                                                   \
                     : FIXED_REGISTERS, "scc", "memory");                                          \
    return true;                                                                                   \
  }

UK_INLINE bool is_hand_scheduled(Tile tile, Problem p) {
  return tile.intrinsics_m == 4 && tile.subgroups_m == 2 && tile.intrinsics_n == 4 &&
         tile.subgroups_n == 2 && tile.intrinsics_k == 2 && p.a.is_shared && p.b.is_shared;
}

DEFINE_HAND_SCHEDULED(hand_scheduled_i8, "v_mfma_i32_16x16x32_i8")
DEFINE_HAND_SCHEDULED(hand_scheduled_f16, "v_mfma_f32_16x16x16_f16")
