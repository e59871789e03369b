// Kernels as a tile library writes them: layers of small functions with short loops, a function that
// is passed as an argument, and one template that launches them all. It needs no header.
// -DDEPTH=N gives the heavy kernel 2 to the power N loops, which -O1 leaves rolled.
#define INLINE __attribute__((device, always_inline)) inline

// A launch calls this, and HIP's header would declare it.
struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, struct stream *);

namespace tile_library {
template <int N> struct coordinate {
  int at[N];

  INLINE coordinate moved(int by) const {
    coordinate result;
    for (int i = 0; i < N; ++i)
      result.at[i] = at[(i + 1) % N] + by;
    return result;
  }
};

template <int Depth> INLINE coordinate<3> walk(coordinate<3> from, int by) {
  if constexpr (Depth == 0)
    return from.moved(by);
  else
    return walk<Depth - 1>(walk<Depth - 1>(from, by), by);
}

INLINE int twice(int x) { return 2 * x; }
template <class Function> INLINE int apply(const Function &function, int x) { return function(x); }

template <bool IsPadded, bool IsHeavy> struct attention_traits {
  static constexpr int depth = IsHeavy ? DEPTH : 1;
};
template <class Traits> struct attention_backward_pipeline : Traits {};

template <int Threads, class Pipeline>
__attribute__((global)) void entry(coordinate<3> *coordinates, int by) {
  auto &own = coordinates[__builtin_amdgcn_workitem_id_x()];
  own = walk<Pipeline::depth>(own, apply(twice, by));
}

#define INSTANCE(is_heavy)                                                                         \
  template __attribute__((global)) void                                                            \
  entry<256, attention_backward_pipeline<attention_traits<true, is_heavy>>>(coordinate<3> *, int);
INSTANCE(false)
INSTANCE(true)
} // namespace tile_library
