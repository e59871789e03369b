// A loop that the consumer's optimiser unrolls, once inlining has made its count a constant.

#pragma once

#include <ukforge/device.h>

// Where the count is not yet known, the request cannot be met.
#pragma clang diagnostic ignored "-Wpass-failed"
#define FOR(index, count)                                                                          \
  _Pragma("clang loop unroll(full)") for (uk_u32 index = 0, end = (count); index < end; ++index)
