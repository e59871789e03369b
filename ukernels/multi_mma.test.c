// C += A * B, element by element, on IREE's data-tiled layout.

// Where element `k` of a row of A, or of a column of B, is. The tile has `rows` of them.
static uk_i64 operand_position(uk_i64 row, uk_i64 k, uk_i64 rows) {
  uk_i64 step = k / DEPTH / uk_test.IK, intrinsic_k = k / DEPTH % uk_test.IK;
  uk_i64 lane = k % DEPTH / uk_test.OPERANDS * SIDE + row % SIDE;
  uk_i64 slot = (step * (rows / SIDE) + row / SIDE) * uk_test.wave_size + lane;
  return (slot * uk_test.IK + intrinsic_k) * uk_test.OPERANDS + k % uk_test.OPERANDS;
}

static uk_i64 result_position(uk_i64 row, uk_i64 column) {
  uk_i64 m = row / SIDE, n = column / SIDE;
  uk_i64 subgroup = m / uk_test.IM * uk_test.SN + n / uk_test.IN;
  uk_i64 intrinsic = (subgroup * uk_test.IM + m % uk_test.IM) * uk_test.IN + n % uk_test.IN;
  // Runs of rows are dealt out in turn to the groups of SIDE lanes.
  uk_i64 run = row % SIDE / RUN, lane_groups = uk_test.wave_size / SIDE;
  uk_i64 lane = run % lane_groups * SIDE + column % SIDE;
  uk_i64 element = run / lane_groups * RUN + row % RUN;
  return (intrinsic * uk_test.wave_size + lane) * uk_test.RESULTS + element;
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
      c[result_position(row, column)] += sum;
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
