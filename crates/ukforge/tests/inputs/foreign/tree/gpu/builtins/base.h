// All that these sources use. They have no system header, and none of ukforge's.

#pragma once

typedef __INT32_TYPE__ i32;
typedef __INT64_TYPE__ i64;

i32 __ockl_wfred_min_i32(i32);
i64 __ockl_wfred_min_i64(i64);
float __ockl_wfred_max_f32(float);
