// C += A * B, element by element, where each 32 k of a row or column have a scale.

// How a tile holds A or B.
typedef struct {
  uk_i64 subgroups, intrinsics, bits, scale_bytes;
} Layout;

// Runs of k are dealt out in turn to the sets of SIDE lanes.
static uk_i64 operand_position(Layout x, uk_i64 row, uk_i64 k) {
  uk_i64 sets = uk_test.wave_size / SIDE, run_length = x.bits == 8 ? 16 : 32,
         run = k % DEPTH / run_length;
  uk_i64 strip = k / DEPTH / uk_test.IK * x.subgroups * x.intrinsics + row / SIDE;
  uk_i64 slot = strip * uk_test.wave_size + run % sets * SIDE + row % SIDE;
  return (slot * uk_test.IK + k / DEPTH % uk_test.IK) * (DEPTH / sets) + run / sets * run_length +
         k % run_length;
}

static uk_i64 scale_position(Layout x, uk_i64 row, uk_i64 k) {
  uk_i64 sets = uk_test.SCALE_LANES / SIDE, block = k % DEPTH / 32;
  uk_i64 subgroup = k / DEPTH / uk_test.IK * x.subgroups + row / SIDE / x.intrinsics;
  uk_i64 slot = subgroup * uk_test.SCALE_LANES + block % sets * SIDE + row % SIDE;
  uk_i64 fragment = row / SIDE % x.intrinsics * uk_test.IK + k / DEPTH % uk_test.IK;
  return slot * x.scale_bytes + fragment * (DEPTH / 32 / sets) + block / sets;
}

// Runs of rows are dealt out in turn too, and the runs of one lane are apart.
static uk_i64 result_position(uk_i64 row, uk_i64 column) {
  uk_i64 m = row / SIDE, n = column / SIDE, run_length = uk_test.wave_size == 64 ? 4 : 8;
  uk_i64 subgroup = m / uk_test.IM * uk_test.SN + n / uk_test.IN;
  uk_i64 intrinsic = (subgroup * uk_test.IM + m % uk_test.IM) * uk_test.IN + n % uk_test.IN;
  return intrinsic * SIDE * SIDE + (row % SIDE / run_length * SIDE + column % SIDE) * run_length +
         row % run_length;
}

void reference(const A *a, const B *b, const uk_e8m0 *a_scales, const uk_e8m0 *b_scales, float *c,
               uk_i32 k_steps) {
  const Layout left = {uk_test.SM, uk_test.IM, A_BITS, uk_test.A_SCALES};
  const Layout right = {uk_test.SN, uk_test.IN, B_BITS, uk_test.B_SCALES};
  const uk_i64 rows = SIDE * uk_test.IM * uk_test.SM, columns = SIDE * uk_test.IN * uk_test.SN;
  for (uk_i64 k = 0; k < DEPTH * uk_test.IK * k_steps; ++k) {
    double of_b[columns];
    for (uk_i64 column = 0; column < columns; ++column)
      of_b[column] = uk_value(b[operand_position(right, column, k)]) *
                     uk_value(b_scales[scale_position(right, column, k)]);
    for (uk_i64 row = 0; row < rows; ++row) {
      double of_a = uk_value(a[operand_position(left, row, k)]) *
                    uk_value(a_scales[scale_position(left, row, k)]);
      for (uk_i64 column = 0; column < columns; ++column)
        c[result_position(row, column)] += of_a * of_b[column];
    }
  }
}
