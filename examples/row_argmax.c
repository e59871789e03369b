// A kernel that calls a built-in ukernel:
//   ukforge compile --arch gfx942 examples/row_argmax.c -o row_argmax.hsaco

#include <ukforge/device.h>

void uk_amdgpu_argmax_f32i32(const uk_f32 *, uk_i64, uk_f32 *, uk_i64, uk_i32 *, uk_i64, uk_i64,
                             bool);

// Launch one workgroup of UK_WAVE_SIZE threads per row.
UK_KERNEL void row_argmax(const UK_GLOBAL uk_f32 *rows, UK_GLOBAL uk_i32 *indices, uk_i64 length) {
  uk_i64 row = uk_workgroup_id_x();
  uk_amdgpu_argmax_f32i32((const uk_f32 *)rows, row * length, nullptr, 0, (uk_i32 *)indices, row,
                          length, false);
}
