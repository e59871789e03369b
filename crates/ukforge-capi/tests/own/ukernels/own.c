int tile(int x) { return x + 0x1234567; }
long tile_query_bytes(int rows, long columns) { return rows * columns - 100; }

// Overrides the built-in one.
float uk_amdgpu_wave_sum_f32(float value, float scale) { return value * scale; }

int hook_a(void), hook_b(void);
int with_hooks(void) { return hook_b() + hook_a(); }
int with_hooks_query_count(void) { return 2; }
