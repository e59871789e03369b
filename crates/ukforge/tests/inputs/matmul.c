// Each lane keeps a TILE by TILE block of a product, so TILE squared sums live across the loop.
#include <ukforge/device.h>
#ifdef UNROLLED
#define UNROLL _Pragma("unroll")
#else
#define UNROLL
#endif

UK_KERNEL void matmul(UK_GLOBAL float *c, const UK_GLOBAL float *a, const UK_GLOBAL float *b,
                      int depth) {
  float sums[TILE][TILE] = {};
  uk_u32 first = uk_thread_id_x() * TILE;
  for (int k = 0; k < depth; ++k) {
    UNROLL
    for (int i = 0; i < TILE; ++i) {
      UNROLL
      for (int j = 0; j < TILE; ++j)
        sums[i][j] += a[k * 4096 + first + i] * b[k * 4096 + j];
    }
  }
  UNROLL
  for (int i = 0; i < TILE; ++i) {
    UNROLL
    for (int j = 0; j < TILE; ++j)
      c[(first + i) * 4096 + j] = sums[i][j];
  }
}
