// Everything in the header that calls ROCm's device libraries.

template <class T> __device__ T all(T x) {
  T s, c;
  if constexpr (sizeof(T) == 4)
    sincosf(x, &s, &c);
  else
    sincos(x, &s, &c);
  return s + c + tan(x) + asin(x) + acos(x) + atan(x) + sinh(x) + cosh(x) + tanh(x) + asinh(x) +
         acosh(x) + atanh(x) + sinpi(x) + cospi(x) + expm1(x) + log1p(x) + cbrt(x) + erf(x) +
         erfc(x) + erfinv(x) + lgamma(x) + tgamma(x) + pow(x, s) + atan2(x, s) + hypot(x, s) +
         fmod(x, s) + remainder(x, s) + nextafter(x, s) + exp(x) + exp2(x) + exp10(x) + log(x) +
         log2(x) + log10(x);
}

extern "C" __global__ void library(float *f, double *d) {
  *f = all(*f) + sinf(f[1]);
  *d = all(*d);
  printf("%d of them\n", __syncthreads_count(f[threadIdx.x] > 0));
}
