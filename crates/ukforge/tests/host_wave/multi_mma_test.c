// Packs plain matrices into IREE's data-tiled layout, calls multi_mma as IREE does, and compares
// the result with a plain matrix product.

#include "multi_mma.c"

typedef struct {
  int intrinsics_m, subgroups_m, intrinsics_n, subgroups_n, intrinsics_k;
} Tile;

typedef struct {
  Tile tile;
  int k_steps, c_stride;
  const int8_t *a, *b;
  int32_t *c;
  int subgroup_m, subgroup_n;
} Call;

enum { MAX_SIDE = 128, MAX_DEPTH = 192, TILED_C_STRIDE = 64 * 4, PRIVATE_C_STRIDE = 4 };

// Where element `k` of row `row` of A, or of column `row` of B, is packed.
static int operand_position(int row, int k, int rows, int intrinsics_k) {
  int step = k / (32 * intrinsics_k), intrinsic_k = k / 32 % intrinsics_k;
  int lane = k % 32 / 8 * 16 + row % 16;
  return (((step * (rows / 16) + row / 16) * 64 + lane) * intrinsics_k + intrinsic_k) * 8 + k % 8;
}

// A tiled C interleaves the lanes. A private C is modelled as one run of elements per lane.
static int accumulator_position(const Call *call, int row, int column) {
  Tile tile = call->tile;
  int m = row / 16, n = column / 16, intrinsics = tile.intrinsics_m * tile.intrinsics_n;
  int subgroup = m / tile.intrinsics_m * tile.subgroups_n + n / tile.intrinsics_n;
  int intrinsic = m % tile.intrinsics_m * tile.intrinsics_n + n % tile.intrinsics_n;
  int lane = row % 16 / 4 * 16 + column % 16;
  int lane_stride = call->c_stride == TILED_C_STRIDE ? 4 : 4 * intrinsics;
  return subgroup * intrinsics * 256 + intrinsic * call->c_stride + lane * lane_stride + row % 4;
}

static void call_ukernel(void *argument) {
  const Call *call = argument;
  Tile tile = call->tile;
  int lane = wave_lane();
  int first_row = call->subgroup_m * tile.intrinsics_m * 16;
  int first_column = call->subgroup_n * tile.intrinsics_n * 16;
  uk_amdgpu_multi_mma_mfma_i32_16x16x32_i8(
      call->a, (first_row * 4 + lane) * tile.intrinsics_k * 8, call->b,
      (first_column * 4 + lane) * tile.intrinsics_k * 8, call->c,
      accumulator_position(call, first_row + lane / 16 * 4, first_column + lane % 16),
      call->c_stride, nullptr, 0, 0, call->k_steps, tile.intrinsics_m, tile.subgroups_m,
      tile.intrinsics_n, tile.subgroups_n, tile.intrinsics_k);
}

// Ends at a guard page, which catches a read of one K step too many.
static void *allocate(size_t bytes) { return map_guarded(bytes).end - bytes; }

static const int8_t *pack_random(int8_t plain[][MAX_DEPTH], int rows, int depth, int intrinsics_k) {
  int8_t *packed = allocate(rows * depth);
  for (int row = 0; row < rows; ++row)
    for (int k = 0; k < depth; ++k)
      packed[operand_position(row, k, rows, intrinsics_k)] = plain[row][k] = (int8_t)next_random();
  return packed;
}

static void check_tile(Tile tile, int k_steps, int c_stride) {
  static int8_t a[MAX_SIDE][MAX_DEPTH], b_transposed[MAX_SIDE][MAX_DEPTH];
  static int32_t expected[MAX_SIDE][MAX_SIDE];
  int rows = 16 * tile.intrinsics_m * tile.subgroups_m;
  int columns = 16 * tile.intrinsics_n * tile.subgroups_n;
  int depth = 32 * tile.intrinsics_k * k_steps;
  if (rows > MAX_SIDE || columns > MAX_SIDE || depth > MAX_DEPTH)
    fail("%dx%dx%d is too large for this test", rows, columns, depth);

  Call call = {.tile = tile, .k_steps = k_steps, .c_stride = c_stride};
  call.a = pack_random(a, rows, depth, tile.intrinsics_k);
  call.b = pack_random(b_transposed, columns, depth, tile.intrinsics_k);
  call.c = allocate(rows * columns * sizeof *call.c);
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      int32_t sum = (int16_t)next_random();
      call.c[accumulator_position(&call, row, column)] = sum;
      for (int k = 0; k < depth; ++k)
        sum += a[row][k] * b_transposed[column][k];
      expected[row][column] = sum;
    }
  }

  for (call.subgroup_m = 0; call.subgroup_m < tile.subgroups_m; ++call.subgroup_m)
    for (call.subgroup_n = 0; call.subgroup_n < tile.subgroups_n; ++call.subgroup_n)
      wave_run(call_ukernel, &call);

  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      int32_t actual = call.c[accumulator_position(&call, row, column)];
      if (actual != expected[row][column])
        fail("tile %d,%d,%d,%d,%d, %d K steps, C stride %d: C[%d][%d] is %d, expected %d",
             tile.intrinsics_m, tile.subgroups_m, tile.intrinsics_n, tile.subgroups_n,
             tile.intrinsics_k, k_steps, c_stride, row, column, actual, expected[row][column]);
    }
  }
}

int main(void) {
  // The three tiles that IREE picks on gfx942, then two with no symmetry to hide a swap.
  const Tile tiles[] = {
      {4, 2, 4, 2, 2}, {2, 1, 1, 4, 2}, {1, 1, 1, 1, 2}, {3, 2, 5, 1, 1}, {1, 3, 2, 2, 3}};
  for (size_t tile = 0; tile < sizeof tiles / sizeof *tiles; ++tile) {
    for (int k_steps = 0; k_steps * 32 * tiles[tile].intrinsics_k <= MAX_DEPTH; ++k_steps) {
      check_tile(tiles[tile], k_steps, TILED_C_STRIDE);
      check_tile(tiles[tile], k_steps, PRIVATE_C_STRIDE);
    }
  }
}
