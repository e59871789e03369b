#define NAME iree_uk_amdgpu_argmax_f16i64
#define VALUE _Float16
#define INDEX i64
#define WAVE_MIN __ockl_wfred_min_i64
#include "gpu/builtins/argmax.inc"
