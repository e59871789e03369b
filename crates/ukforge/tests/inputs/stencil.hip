// A recursive template with a few loops over a window at each level. -O1 leaves them rolled.
template <int Levels>
__device__ __forceinline__ void smooth(float (&window)[24], const float *taps) {
  float next[24];
  for (int i = 0; i < 24; ++i)
    next[i] = window[i] + window[(i + Levels) % 24];
  for (int i = 0; i < 24; ++i)
    window[i] = next[23 - i] * taps[Levels];
  if constexpr (Levels > 1)
    smooth<Levels - 1>(window, taps);
}

extern "C" __global__ void stencil(float *rows, const float *taps) {
  float window[24];
  for (int i = 0; i < 24; ++i)
    window[i] = rows[threadIdx.x + 64 * i];
  smooth<20>(window, taps);
  for (int i = 0; i < 24; ++i)
    rows[threadIdx.x + 64 * i] = window[i];
}
