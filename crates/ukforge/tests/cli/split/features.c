// Kernels that share everything that C lets them share. Each is launched once, in this order.

#include <ukforge/device.h>

void uk_amdgpu_argmax_f32i32(const uk_f32 *, uk_i64, uk_f32 *, uk_i64, uk_i32 *, uk_i64, uk_i64,
                             bool);

__attribute__((visibility("protected"))) int exported = 10;
__attribute__((used)) static int kept = 3;
static int counter = 100;
static int *indirect = &counter;
static const int table[4] = {2, 3, 5, 7};
static const int *remembered;
static int (*chosen)(int);
UK_SHARED int tile[64];

__attribute__((noinline)) static int through_lds(int value) {
  tile[uk_thread_id_x()] = value;
  uk_workgroup_barrier();
  return ((volatile UK_LDS int *)tile)[uk_thread_id_x()];
}
__attribute__((noinline, visibility("protected"))) int triple(int x) { return 3 * x; }
static int square(int x) { return through_lds(x) * x; }
static int negate(int x) { return -x; }

UK_KERNEL void k0(UK_GLOBAL int *p) {
  counter += 1, exported += 2, remembered = table;
  *p = through_lds(table[*p]) + "abc"[*p];
}
UK_KERNEL void k1(UK_GLOBAL int *p) {
  *indirect += 1000;
  *p = through_lds(counter) + triple(exported) + 10000 * (remembered == table) + table[3];
}
UK_KERNEL void k2(UK_GLOBAL int *p) {
  chosen = *p ? square : negate;
  *p = counter;
}
UK_KERNEL void k3(UK_GLOBAL int *p) { *p = chosen(exported); }
UK_KERNEL void k4(UK_GLOBAL int *p) {
  static const float row[] = {1, 2, 9, 4};
  uk_amdgpu_argmax_f32i32(row, 0, nullptr, 0, (uk_i32 *)p, 0, 4, false);
}
