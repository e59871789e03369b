#define NAME iree_uk_amdgpu_argmax_f32i32
#define VALUE float
#define INDEX i32
#define WAVE_MIN __ockl_wfred_min_i32
#include "gpu/builtins/argmax.inc"
