#include <ukforge/device.h>

uk_f32 acme_axpy(uk_f32 a, uk_f32 x, uk_f32 y) { return __builtin_fmaf(a, x, y); }
