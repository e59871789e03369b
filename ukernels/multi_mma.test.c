// C += A * B, element by element, on IREE's data-tiled layout.

// Where element `k` of a row of A, or of a column of B, is. The tile has `rows` of them.
static uk_i64 operand_position(uk_i64 row, uk_i64 k, uk_i64 rows) {
  uk_i64 step = k / DEPTH / uk_test.IK, intrinsic_k = k / DEPTH % uk_test.IK;
  uk_i64 lane = k % DEPTH / uk_test.OPERANDS * SIDE + row % SIDE;
  uk_i64 slot = (step * (rows / SIDE) + row / SIDE) * uk_test.LANES + lane;
  return (slot * uk_test.IK + intrinsic_k) * uk_test.OPERANDS + k % uk_test.OPERANDS;
}

static uk_i64 result_position(uk_i64 row, uk_i64 column) {
  uk_i64 m = row / SIDE, n = column / SIDE;
  uk_i64 subgroup = m / uk_test.IM * uk_test.SN + n / uk_test.IN;
  uk_i64 intrinsic = (subgroup * uk_test.IM + m % uk_test.IM) * uk_test.IN + n % uk_test.IN;
  // Runs of rows are dealt out in turn to the sets of SIDE lanes; in gfx12's wave64, as 0, 2, 1, 3.
  uk_i64 run_length = RDNA == 3 || sizeof(C) == 8 ? 1 : RDNA == 4 ? uk_test.RESULTS : 4;
  uk_i64 run = row % SIDE / run_length, sets = uk_test.wave_size / SIDE;
  uk_i64 set = RDNA == 4 && sets == 4 ? run % 2 * 2 + run / 2 : run % sets;
  uk_i64 lane = set * SIDE + column % SIDE, element = run / sets * run_length + row % run_length;
  // In memory, MFMA's runs are apart.
  uk_i64 group_length = RDNA ? uk_test.RESULTS : run_length;
  uk_i64 group = (intrinsic * uk_test.RESULTS + element) / group_length;
  return (group * uk_test.wave_size + lane) * group_length + element % group_length;
}

void reference(const A *a, const B *b, C *c, uk_i32 k_steps) {
  const uk_i64 rows = SIDE * uk_test.IM * uk_test.SM, columns = SIDE * uk_test.IN * uk_test.SN;
  const uk_i64 depth = DEPTH * uk_test.IK * k_steps;
  if (depth <= 0)
    return;
  double (*plain_a)[depth] = __builtin_malloc(sizeof(double[rows + columns][depth]));
  double (*transposed_b)[depth] = plain_a + rows;
  for (uk_i64 k = 0; k < depth; ++k) {
    for (uk_i64 row = 0; row < rows; ++row)
      plain_a[row][k] = uk_value(a[operand_position(row, k, rows)]);
    for (uk_i64 column = 0; column < columns; ++column)
      transposed_b[column][k] = uk_value(b[operand_position(column, k, columns)]);
  }
  // The inputs are integers and no sum rounds, so the order of the additions does not matter.
  for (uk_i64 row = 0; row < rows; ++row) {
    for (uk_i64 column = 0; column < columns; ++column) {
      double sum = 0;
      for (uk_i64 k = 0; k < depth; ++k)
        sum += plain_a[row][k] * transposed_b[column][k];
      c[result_position(row, column)] += uk_test.CALLS * sum;
    }
  }
  __builtin_free(plain_a);
}

// Integer arithmetic is exact over the whole range of a byte. Floats keep their small integers.
static void fill_operand(void *operand, uk_i64 count) {
  if (_Generic((A){}, uk_i8: true, default: false))
    for (uk_i64 at = 0; at < count; ++at)
      ((uk_u8 *)operand)[at] = uk_random();
}
