// Gives a case its variables, and records its result, that result's type, and the variables after.

typedef unsigned long long Word;
typedef long long llong;

/// One number in each format.
struct Draw {
  Word integer;
  double f64;
  float f32;
  unsigned short f16, bf16;
};

template <class T> __device__ void fill(T &x, const Draw *draw) { x = draw->integer; }
__device__ void fill(float &x, const Draw *draw) { x = draw->f32; }
__device__ void fill(double &x, const Draw *draw) { x = draw->f64; }
__device__ void fill(__half &x, const Draw *draw) { memcpy(&x, &draw->f16, 2); }
__device__ void fill(hip_bfloat16 &x, const Draw *draw) { memcpy(&x, &draw->bf16, 2); }
__device__ void fill(__hip_bfloat16 &x, const Draw *draw) { memcpy(&x, &draw->bf16, 2); }
template <class Element, class T> __device__ void fill_each(T &x, const Draw *draw) {
  for (unsigned at = 0; at < sizeof(T) / sizeof(Element); ++at)
    fill(((Element *)&x)[at], draw + at);
}
__device__ void fill(__half2 &x, const Draw *draw) { fill_each<__half>(x, draw); }
__device__ void fill(__hip_bfloat162 &x, const Draw *draw) { fill_each<__hip_bfloat16>(x, draw); }
template <class T, unsigned N> __device__ void fill(HIP_vector_type<T, N> &x, const Draw *draw) {
  fill_each<T>(x, draw);
}

template <class T> __device__ Word bits(const T &x) {
  Word word = 0;
  __builtin_memcpy(&word, &x, sizeof x);
  return word;
}
/// All NaNs count as one, since no release promises a payload.
template <class T> __device__ Word real_bits(const T &x, Word infinity) {
  return bits(x) << (65 - 8 * sizeof x) >> (65 - 8 * sizeof x) > infinity ? ~0ull : bits(x);
}
template <class T> __device__ void keep(Word *out, const T &x) { *out = bits(x); }
__device__ void keep(Word *out, const float &x) { *out = real_bits(x, 0x7f800000); }
__device__ void keep(Word *out, const double &x) { *out = real_bits(x, 0x7ffull << 52); }
__device__ void keep(Word *out, const __half &x) { *out = real_bits(x, 0x7c00); }
__device__ void keep(Word *out, const hip_bfloat16 &x) { *out = real_bits(x, 0x7f80); }
__device__ void keep(Word *out, const __hip_bfloat16 &x) { *out = real_bits(x, 0x7f80); }
template <class Element, class T> __device__ void keep_each(Word *out, const T &x) {
  for (unsigned at = 0; at < sizeof(T) / sizeof(Element); ++at)
    keep(out + at, ((const Element *)&x)[at]);
}
__device__ void keep(Word *out, const __half2 &x) { keep_each<__half>(out, x); }
__device__ void keep(Word *out, const __hip_bfloat162 &x) { keep_each<__hip_bfloat16>(out, x); }
template <class T, unsigned N> __device__ void keep(Word *out, const HIP_vector_type<T, N> &x) {
  keep_each<T>(out, x);
}

template <class T, class... Known> constexpr Word place_among() {
  Word place = 0, at = 0;
  return ((place += ++at * __is_same(T, Known)), ...);
}
template <class T>
constexpr Word type_code =
    place_among<T, void, bool, char, signed char, uchar, short, ushort, int, uint, long, ulong,
                llong, Word, float, double, __half, __half2, hip_bfloat16, __hip_bfloat16,
                __hip_bfloat162>();
template <class T, unsigned N>
constexpr Word type_code<HIP_vector_type<T, N>> = 0x100 * N + type_code<T>;
template <class T> constexpr Word type_code<T &> = 0x1000 + type_code<T>;
template <class T> constexpr Word type_code<const T> = type_code<T>;

/// One thread's part of the buffers. `differential/mod.rs` has the same layout.
struct Case {
  const Draw (*draws)[4];
  struct Record {
    Word memory[4][4], type, unused[3], result[4], variables[4][4];
  } *record;

  __device__ Case(const Draw (*all)[4], Record *records) {
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    draws = all + 4 * thread, record = records + thread;
  }

  /// It is in global memory, as atomics need.
  template <class T> __device__ T &variable(int at) {
    fill(*(T *)record->memory[at], draws[at]);
    return *(T *)record->memory[at];
  }

  template <class Expression, class... T> __device__ void run(Expression expression, T &...all) {
    record->type = type_code<decltype(expression())>;
    if constexpr (__is_same(decltype(expression()), void))
      expression();
    else
      keep(record->result, expression());
    int at = 0;
    (keep(record->variables[at++], all), ...);
  }
};

/// A width for a shuffle: a power of two that divides the wave.
#define WIDTH(x) (warpSize >> (x & 3))
/// `x`, or 1 where the conversion to an integer of so many bits would be undefined.
#define FITTING(x, low, bits) (float(x) > low && float(x) < 0x1p##bits##f ? x : decltype(+x)(1))
/// A divisor that is neither 0 nor -1, and a count for a shift.
#define SMALL(v) ((v & decltype(v + v)(6)) + 1)

/// HIP rounds a smaller number to 8 bits with a shift that is undefined.
template <class T> __device__ T not_tiny(T x) { return fabs(float(x)) < 0x1p-25f ? T(0.f) : x; }
template <class T> __device__ T in_fp8_range(T x) { return fabs(float(x)) <= 240 ? not_tiny(x) : T(1.f); }

template <class T> __device__ T from_bits(Word word) {
  T x;
  __builtin_memcpy(&x, &word, sizeof x);
  return x;
}
