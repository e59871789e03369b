#include "common.h"

template <class T, int Tile> __global__ void matmul(const T *a, const T *b, T *c, int n, int k) {
  __shared__ T tileA[Tile][Tile], tileB[Tile][Tile];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * Tile + y, column = globalIndex();
  T sum = 0;
  for (int first = 0; first < k; first += Tile) {
    tileA[y][x] = a[row * k + first + x];
    tileB[y][x] = b[(first + y) * n + column];
    __syncthreads();
    for (int i = 0; i < Tile; ++i)
      sum = fma(tileA[y][i], tileB[i][x], sum);
    __syncthreads();
  }
  c[row * n + column] = sum;
}

template __global__ void matmul<float, 16>(const float *, const float *, float *, int, int);
