// Compares every argmax variant with a sequential scan in floating point.
// With the argument `huge`, checks a row of more than 2^32 elements instead.

#include "argmax.c"

#include <math.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { LONGEST_ROW = 1000, OUTPUT_SLOTS = 4, VALUE_OFFSET = 1, INDEX_OFFSET = 2, UNWRITTEN = 0xa5 };

typedef struct {
  const char *input;
  int64_t input_offset, length;
  bool write_value;
  alignas(8) char values[OUTPUT_SLOTS * 4];
  alignas(8) char indices[OUTPUT_SLOTS * 8];
} Call;

typedef struct {
  const char *name;
  void (*call)(void *);
  double (*decode)(const char *);
  size_t element_size, index_size;
  uint32_t infinity;
} Variant;

#define DEFINE_VARIANT(element, index)                                                             \
  static void call_##element##index(void *argument) {                                              \
    Call *call = argument;                                                                         \
    uk_amdgpu_argmax_##element##index(                                                             \
        (const uk_##element *)call->input, call->input_offset, (uk_##element *)call->values,       \
        VALUE_OFFSET, (uk_##index *)call->indices, INDEX_OFFSET, call->length, call->write_value); \
  }                                                                                                \
  static const Variant element##index = {#element #index,    call_##element##index,                \
                                         decode_##element,   sizeof(uk_##element),                 \
                                         sizeof(uk_##index), infinity_##element}

static double decode_f32(const char *bytes) {
  float value;
  memcpy(&value, bytes, sizeof value);
  return value;
}

static double decode_f16(const char *bytes) {
  _Float16 value;
  memcpy(&value, bytes, sizeof value);
  return value;
}

static double decode_bf16(const char *bytes) {
  return decode_f32((char[]){0, 0, bytes[0], bytes[1]});
}

enum : uint32_t { infinity_f32 = 0xff << 23, infinity_f16 = 0x1f << 10, infinity_bf16 = 0xff << 7 };

DEFINE_VARIANT(f32, i32);
DEFINE_VARIANT(f32, i64);
DEFINE_VARIANT(f16, i32);
DEFINE_VARIANT(f16, i64);
DEFINE_VARIANT(bf16, i32);
DEFINE_VARIANT(bf16, i64);

static int64_t reference_argmax(Variant variant, const char *row, int64_t length) {
  int64_t best = 0;
  for (int64_t at = 0; at < length; ++at) {
    double value = variant.decode(row + at * variant.element_size);
    if (isnan(value))
      return at;
    if (value > variant.decode(row + best * variant.element_size))
      best = at;
  }
  return best;
}

// Compares whole output buffers, so a write to a wrong slot fails too.
static void expect_answer(Variant variant, const char *what, Call call, int64_t answer) {
  size_t size = variant.element_size;
  memset(call.values, UNWRITTEN, sizeof call.values);
  memset(call.indices, UNWRITTEN, sizeof call.indices);
  Call expected = call;
  if (call.length > 0)
    memcpy(expected.indices + INDEX_OFFSET * variant.index_size, &answer, variant.index_size);
  if (call.length > 0 && call.write_value)
    memcpy(expected.values + VALUE_OFFSET * size, call.input + (call.input_offset + answer) * size,
           size);

  wave_run(variant.call, &call);

  int64_t index = 0;
  memcpy(&index, call.indices + INDEX_OFFSET * variant.index_size, variant.index_size);
  if (memcmp(call.indices, expected.indices, sizeof call.indices) != 0)
    fail("%s, %s, length %ld: index %ld, expected %ld and no other write", variant.name, what,
         call.length, index, answer);
  if (memcmp(call.values, expected.values, sizeof call.values) != 0)
    fail("%s, %s, length %ld: wrong value buffer", variant.name, what, call.length);
}

// The row touches one guard page or the other, and NaNs, which would win, fill the rest.
static void check_row(Variant variant, const char *what, const uint32_t *bits, int64_t length) {
  static Guarded memory;
  if (!memory.begin)
    memory = map_guarded(LONGEST_ROW * sizeof *bits);
  size_t size = variant.element_size;
  int64_t offset = next_random() % 2 ? 0 : (int64_t)((memory.end - memory.begin) / size) - length;
  char *row = memory.begin + offset * size;
  memset(memory.begin, 0xff, memory.end - memory.begin);
  for (int64_t at = 0; at < length; ++at)
    memcpy(row + at * size, &bits[at], size);
  Call call = {.input = memory.begin,
               .input_offset = offset,
               .length = length,
               .write_value = next_random() % 4 != 0};
  expect_answer(variant, what, call, reference_argmax(variant, row, length));
}

static void check_variant(Variant variant) {
  const uint32_t sign = 1u << (8 * variant.element_size - 1), infinity = variant.infinity;
  const uint32_t smallest_normal = infinity & -infinity;
  const uint32_t magnitudes[] = {0,       1, smallest_normal, infinity - 1, infinity, infinity + 1,
                                 sign - 1};
  uint32_t edges[2 * COUNT(magnitudes)], row[LONGEST_ROW];
  for (size_t edge = 0; edge < COUNT(edges); ++edge)
    edges[edge] = magnitudes[edge / 2] | (edge % 2 ? sign : 0);

  expect_answer(variant, "empty", (Call){.length = 0, .write_value = true}, 0);
  expect_answer(variant, "empty", (Call){.length = -1, .write_value = true}, 0);

  for (size_t pair = 0; pair < COUNT(edges) * COUNT(edges); ++pair) {
    int64_t length = 2 + next_random() % (3 * UK_WAVE_SIZE);
    int64_t boundary = 1 + next_random() % (length - 1);
    for (int64_t at = 0; at < length; ++at)
      row[at] = edges[at < boundary ? pair / COUNT(edges) : pair % COUNT(edges)];
    check_row(variant, "two runs of edge values", row, length);
  }

  for (int64_t winner = 0; winner <= UK_WAVE_SIZE; ++winner) {
    for (int64_t at = 0; at <= UK_WAVE_SIZE; ++at)
      row[at] = at == winner ? sign | (infinity - 1) : sign | infinity;
    check_row(variant, "one unmasked element", row, UK_WAVE_SIZE + 1);
  }

  const int64_t lengths[] = {1, 2, 31, 32, 33, 63, 64, 65, 128, 129, LONGEST_ROW};
  for (size_t choice = 0; choice < COUNT(lengths); ++choice) {
    int64_t length = lengths[choice];
    for (int64_t at = 0; at < length; ++at)
      row[at] = sign | infinity;
    check_row(variant, "all -inf", row, length);
    for (int64_t at = 0; at < length; ++at)
      row[at] = next_random() % infinity | (next_random() & sign);
    check_row(variant, "random finite values", row, length);
    for (int64_t at = 0; at < length; ++at)
      row[at] = next_random();
    check_row(variant, "random bits", row, length);
  }
}

// Covers the high word of an index without a row of gigabytes.
static void check_wide_minimum(void *) {
  uint64_t lane = wave_lane();
  uint64_t high = lane % 2 ? 1 : 2, low = lane % 2 ? 1000 - lane : 0;
  uint64_t smallest = uk_wave_min_u64(high << 32 | low);
  if (smallest != (1ull << 32) + 1000 - (UK_WAVE_SIZE - 1))
    fail("uk_wave_min_u64 gave %#lx", smallest);
}

static void check_huge_row(void) {
  const int64_t answer = (1ll << 32) + 70, length = answer + 200;
  uint16_t *row = (uint16_t *)map_guarded(length * sizeof *row).begin;
  row[5] = 1;
  row[answer] = row[answer + 60] = 2;
  Call call = {.input = (char *)row, .length = length, .write_value = true};
  expect_answer(f16i64, "huge", call, answer);
}

int main(int argc, char **argv) {
  if (argc > 1 && strcmp(argv[1], "huge") == 0) {
    check_huge_row();
    return 0;
  }
  const Variant variants[] = {f32i32, f32i64, f16i32, f16i64, bf16i32, bf16i64};
  for (size_t variant = 0; variant < COUNT(variants); ++variant)
    check_variant(variants[variant]);
  wave_run(check_wide_minimum, nullptr);
}
