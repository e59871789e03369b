// Calls a norm in one of three ways: plainly, with no weight or bias, or in place.

#include <ukforge/device.h>

#if CENTRED
#define AND_BIAS(bias) , bias
#else
#define AND_BIAS(bias)
#endif

void UK_TEST_UKERNEL(const T *input, const T *weight AND_BIAS(const T *bias), T *output,
                     float epsilon, uk_i32 length, uk_i32 waves);

UK_KERNEL void test(T *input, const T *weight, [[maybe_unused]] const T *bias, T *output,
                    uk_i32 way, uk_i32 length, uk_i32 waves) {
  UK_TEST_UKERNEL(input, (way == 1 ? nullptr : weight) AND_BIAS(way == 1 ? nullptr : bias),
                  way == 2 ? input : output, 1e-5f, length, waves);
}
