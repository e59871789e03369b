// Every check folds to a constant. One that is false leaves a call to `wrong`, which nothing
// defines.

#include <float.h>
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>
#include <stddef.h>
#include <stdint.h>
#include <ukforge/device.h>

#define JOIN(a, b) a##b
#define CHECK_AT(line, ...)                                                                        \
  extern __device__ void JOIN(wrong_at_line_, line)();                                             \
  if (!(__VA_ARGS__))                                                                              \
  JOIN(wrong_at_line_, line)()
#define CHECK(...) CHECK_AT(__LINE__, __VA_ARGS__)
#define HAS_TYPE(type, ...) static_assert(__is_same(type, decltype(__VA_ARGS__)), "")

static_assert(sizeof(float3) == 12 && alignof(float3) == 4 && alignof(float4) == 16, "");
static_assert(alignof(char2) == 2 && sizeof(ulonglong2) == 16 && sizeof(dim3) == 12, "");
static_assert(sizeof(half) == 2 && alignof(half2) == 4 && sizeof(__hip_bfloat162) == 4, "");
static_assert(warpSize == LANES && dim3(4).x == 4 && dim3(4).z == 1, "");

// What programs often define for themselves must not clash.
__device__ float3 make_float3(float all) { return make_float3(all, all, all); }
__device__ float3 operator+(float3 a, float3 b) { return make_float3(a.x + b.x, 0, 0); }
__device__ float atomicMax(float *, float) { return 42; }
namespace own {
template <class U> __device__ U max(U a, U) { return a; }
} // namespace own

extern "C" __global__ void values() {
  CHECK(__popc(0xf0f0) == 8 && __popcll(~0ull) == 64);
  CHECK(__clz(0) == 32 && __clz(-1) == 0 && __clzll(1) == 63 && __clzll(0) == 64);
  CHECK(__ffs(0) == 0 && __ffs(8) == 4 && __ffsll(1ll << 40) == 41);
  CHECK(__brev(1) == 0x80000000 && __brevll(2) == 1ull << 62);
  CHECK(__mul24(0x7fffffff, 5) == -5 && __umul24(0xff000002, 3) == 6);
  CHECK(__mulhi(-1, 1) == -1 && __umulhi(~0u, 16) == 15);
  CHECK(__mul64hi(-1, 1) == -1 && __umul64hi(~0ull, 16) == 15);
  CHECK(__funnelshift_l(0x89abcdef, 0x01234567, 36) == 0x12345678);
  CHECK(__funnelshift_r(0x89abcdef, 0x01234567, 4) == 0x789abcde);
  CHECK(__byte_perm(0x33221100, 0x77665544, 0x0572) == 0x00557722);

  CHECK(__float_as_int(1) == 0x3f800000 && __uint_as_float(0xc0000000) == -2);
  CHECK(__double2hiint(1) == 0x3ff00000 && __hiloint2double(0x40000000, 0) == 2);
  CHECK(__float2int_rn(2.5f) == 2 && __float2int_rz(-2.7f) == -2);
  CHECK(__float2int_rd(-2.1f) == -3 && __double2int_ru(2.1) == 3);

  CHECK(min(-1, 2) == -1 && max(-1, 2u) == ~0u && min(3, 2.5) == 2.5 && max(1l << 40, 1) > 1);
  CHECK(min(NAN, 1.f) == 1 && max(double(NAN), 1.) == 1 && min(1., double(NAN)) == 1);
  CHECK(abs(-3) == 3 && abs(-2.5f) == 2.5f && own::max(1, 2) == 1);
  CHECK(sqrtf(9) == 3 && sqrt(16) == 4 && fabs(-1.) == 1);
  CHECK(floorf(-.5f) == -1 && ceil(.5) == 1 && truncf(1.9f) == 1);
  CHECK(rintf(2.5f) == 2 && roundf(2.5f) == 3 && copysign(2.f, -1.f) == -2);
  CHECK(fmaf(2, 3, 4) == 10 && fma(2.f, 3.f, 4.f) == 10 && fmax(1.f, 2.) == 2);
  CHECK(exp2f(3) == 8 && log2f(8) == 3 && expf(0) == 1 && ldexpf(3, 2) == 12);
  CHECK(__fadd_rn(1, 0x1p-30) == 1 && __dsub_rn(1, 0x1p-30) < 1 && __fdiv_rn(1, 2) == .5);
  CHECK(__saturatef(2) == 1 && __saturatef(-1) == 0);
  CHECK(isnan(NAN) && isinf(INFINITY) && !isfinite(INFINITY) && signbit(-0.f));
  HAS_TYPE(float, sin(1.f));
  HAS_TYPE(double, sin(1));
  HAS_TYPE(float, pow(1.f, 2.f));
  HAS_TYPE(double, pow(1.f, 2.));
  HAS_TYPE(float, min(1.f, 2));

  float4 v = 2 * make_float4(1, 2, 3, 4) - float4{1, 1, 1, 1};
  v /= 2;
  v += v;
  CHECK(v.x == 1 && v.y == 3 && v.z == 5 && (-v).w == -7 && (12 / make_int2(3, 4)).y == 3);
  CHECK(v == make_float4(1, 3, 5, 7) && v != make_float4(1, 3, 5, 8));
  CHECK((make_float3(1) + make_float3(2)).y == 0 && atomicMax(&v.x, 1.f) == 42);

  half h = __float2half(1.5f);
  h += 1;
  CHECK(__half_as_ushort(h) == 0x4100 && h * h == 6.25f && h * 2.f == 5 && -h < h);
  CHECK(__high2float(__hfma2(make_half2(1, 2), make_half2(3, 4), make_half2(5, 6))) == 14);
  CHECK(__hne(h, 1) && !__hne(h, h) && __hmax(h, 3) == 3);
  CHECK(__bfloat16_as_ushort(__float2bfloat16(1.01171875f)) == 0x3f82);
  CHECK(__hip_bfloat16(3) * __hip_bfloat16(2) == 6);
  HAS_TYPE(half, h + h);
  HAS_TYPE(float, h + 1.f);
}
