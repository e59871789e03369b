// The K loop of the 4,2,4,2,2 tile, scheduled by hand for gfx942's 16x16 MFMAs of 8 bytes a lane.
//
// The C form meets at its two barriers with nothing to multiply. Here the tile is multiplied in
// four quarters, and LDS is refilled under them, so that each wait has eight MFMAs before it:
//
//   quarter   rows  columns   meanwhile
//   1         0, 1  0, 1      the other half of this step arrives from LDS
//   2         0, 1  2, 3      the next step arrives in LDS; the one after it is fetched
//   3         2, 3  0, 1      rows 0 and 1 of the next step are read
//   4         2, 3  2, 3      columns 0 and 1 are read; then the rest
//
// Only the global loads are in C, since they may be buffer loads. A turn of the loop therefore
// starts with quarter 2, where no read is in flight that LLVM could disturb.
//
// Inline assembly cannot name half of an operand, so fragments are pinned: rows to v[32:47], and
// columns to v[48:63]. The sums are in AGPRs, although LLVM copies them there and back, because it
// may allow a kernel only 64 registers of each kind.

#include "multi_mma.h"

// clang-format off
#define ROW(m) "32+4*" #m
#define COLUMN(n) "48+4*" #n
#define WHOLE(first) "v[" first ":" first "+3]"
#define HALF(first, k) "v[" first "+2*" #k ":" first "+2*" #k "+1]"

#define MFMA(op, m, n, k) \
  op " %[c" #m #n "], " HALF(ROW(m), k) ", " HALF(COLUMN(n), k) ", %[c" #m #n "]\n"
#define READ_ROW(m) "ds_read_b128 " WHOLE(ROW(m)) ", %[a_lds] offset:1024*" #m "\n"
#define READ_COLUMN(n) "ds_read_b128 " WHOLE(COLUMN(n)) ", %[b_lds] offset:1024*" #n "\n"
#define MEET "s_waitcnt lgkmcnt(0)\n" "s_barrier\n"

#define HALF_QUARTER(op, m0, m1, n0, n1, k) \
  MFMA(op, m0, n0, k) MFMA(op, m0, n1, k) MFMA(op, m1, n0, k) MFMA(op, m1, n1, k)
#define QUARTER(op, ...) HALF_QUARTER(op, __VA_ARGS__, 0) HALF_QUARTER(op, __VA_ARGS__, 1)

// Between statements LLVM may copy any operand, unaware that an MFMA reads a register 2 wait states
// after a write at the earliest, and that its result takes 7.
#define ENTER "s_nop 1\n"
#define FIRST_QUARTER_AND_LEAVE(op) \
  "s_waitcnt lgkmcnt(4)\n" QUARTER(op, 0, 1, 0, 1) MEET "s_nop 4"

#define FIRST_TURN(op) \
  MEET \
  READ_ROW(0) READ_ROW(1) READ_COLUMN(0) READ_COLUMN(1) \
  READ_COLUMN(2) READ_COLUMN(3) READ_ROW(2) READ_ROW(3) \
  FIRST_QUARTER_AND_LEAVE(op)

#define TURN(op) \
  ENTER \
  QUARTER(op, 0, 1, 2, 3) \
  MEET \
  HALF_QUARTER(op, 2, 3, 0, 1, 0) READ_ROW(0) READ_ROW(1) HALF_QUARTER(op, 2, 3, 0, 1, 1) \
  MFMA(op, 2, 2, 0) READ_COLUMN(0) MFMA(op, 2, 3, 0) READ_COLUMN(1) \
  MFMA(op, 3, 2, 0) MFMA(op, 3, 3, 0) \
  MFMA(op, 2, 2, 1) MFMA(op, 3, 2, 1) READ_COLUMN(2) \
  MFMA(op, 2, 3, 1) READ_ROW(2) MFMA(op, 3, 3, 1) READ_COLUMN(3) READ_ROW(3) \
  FIRST_QUARTER_AND_LEAVE(op)

#define LAST_TURN(op) \
  ENTER QUARTER(op, 0, 1, 2, 3) QUARTER(op, 2, 3, 0, 1) QUARTER(op, 2, 3, 2, 3) "s_nop 6"

#define SUM(m, n) [c##m##n] "+a"(c[4 * m + n])
#define SUMS(m) SUM(m, 0), SUM(m, 1), SUM(m, 2), SUM(m, 3)
#define FRAGMENTS(access) \
  access "{v[32:35]}"(f[0]), access "{v[36:39]}"(f[1]), access "{v[40:43]}"(f[2]), \
  access "{v[44:47]}"(f[3]), access "{v[48:51]}"(f[4]), access "{v[52:55]}"(f[5]), \
  access "{v[56:59]}"(f[6]), access "{v[60:63]}"(f[7])
#define RUN(text, access) \
  __asm__ volatile(text : SUMS(0), SUMS(1), SUMS(2), SUMS(3), FRAGMENTS(access) \
                        : [a_lds] "v"(p.a.lds), [b_lds] "v"(p.b.lds) : "memory")
// clang-format on

UK_INLINE bool is_hand_scheduled(Tile tile, Problem p) {
  return tile.intrinsics_m == 4 && tile.subgroups_m == 2 && tile.intrinsics_n == 4 &&
         tile.subgroups_n == 2 && tile.intrinsics_k == 2 && p.a.is_shared && p.b.is_shared;
}

// A stride of zero fetches the last step again, where there is no next one.
UK_INLINE void fetch_both(Problem *p, Piece *fetched, uk_u64 stride) {
  fetch(&p->a, (Word *)fetched, stride);
  fetch(&p->b, (Word *)(fetched + 2), stride);
}

UK_INLINE void publish_both(Problem p, const Piece *fetched) {
  __asm__ volatile("ds_write_b128 %0, %2\n"
                   "ds_write_b128 %0, %3 offset:1024\n"
                   "ds_write_b128 %1, %4\n"
                   "ds_write_b128 %1, %5 offset:1024"
                   :
                   : "v"(own_lds(p.a)), "v"(own_lds(p.b)), "v"(fetched[0]), "v"(fetched[1]),
                     "v"(fetched[2]), "v"(fetched[3])
                   : "memory");
}

#define TAKE_TURN(op, has_more)                                                                    \
  publish_both(p, fetched);                                                                        \
  fetch_both(&p, fetched, (has_more) ? stride : 0);                                                \
  __builtin_amdgcn_sched_barrier(0);                                                               \
  RUN(TURN(op), "+")

#define DEFINE_HAND_SCHEDULED(name, op)                                                            \
  UK_INLINE bool name(Tile tile, Problem p, Word *sums) {                                          \
    if (!is_hand_scheduled(tile, p))                                                               \
      return false;                                                                                \
    Piece *c = (Piece *)sums, f[8], fetched[4];                                                    \
    uk_u64 stride = hidden_stride(p.a);                                                            \
    uk_i32 left = p.steps;                                                                         \
    fetch_both(&p, fetched, left > 1 ? stride : 0);                                                \
    uk_lds_barrier();                                                                              \
    publish_both(p, fetched);                                                                      \
    fetch_both(&p, fetched, left > 2 ? stride : 0);                                                \
    RUN(FIRST_TURN(op), "=&");                                                                     \
    _Pragma("nounroll") for (; left > 4; left -= 2) {                                              \
      TAKE_TURN(op, true);                                                                         \
      TAKE_TURN(op, true);                                                                         \
    }                                                                                              \
    _Pragma("nounroll") for (; left > 1; --left) { TAKE_TURN(op, left > 3); }                      \
    RUN(LAST_TURN(op), "+");                                                                       \
    return true;                                                                                   \
  }

DEFINE_HAND_SCHEDULED(hand_scheduled_i8, "v_mfma_i32_16x16x32_i8")
DEFINE_HAND_SCHEDULED(hand_scheduled_f16, "v_mfma_f32_16x16x16_f16")
