// The program around a reference. It answers one case after another, until its input ends.
//
// A request is the seconds allowed, a seed, the parameters, and each argument's size and bytes. The
// answer is every argument's bytes after the `fill` functions, and again after the reference.

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

// Generated for each ukernel.
extern const int uk_test_argument_count, uk_test_parameter_bytes;
extern void *const uk_test_parameters;
void uk_test_fill(void **data, const uint64_t *bytes);
void uk_test_call(void **data);

static uint64_t random_state;
static FILE *requests, *answers;

uint64_t uk_random(void) {
  uint64_t mixed = random_state += 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
  return mixed ^ mixed >> 31;
}

// Clang calls these two to round to bf16, and libgcc has them only since version 13.
__attribute__((weak)) __bf16 __truncsfbf2(float value) {
  uint32_t bits = __builtin_bit_cast(uint32_t, value);
  uint16_t upper = value != value ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  return __builtin_bit_cast(__bf16, upper);
}

__attribute__((weak)) __bf16 __truncdfbf2(double value) {
  // Rounding to odd first keeps the second rounding right.
  float narrow = (float)value;
  uint32_t bits = __builtin_bit_cast(uint32_t, narrow);
  if (value == value && narrow != value)
    bits = (bits - (__builtin_fabs(narrow) > __builtin_fabs(value))) | 1;
  return __truncsfbf2(__builtin_bit_cast(float, bits));
}

static void receive(void *data, size_t bytes) {
  if (fread(data, 1, bytes, requests) != bytes)
    exit(0);
}

static void answer(void **data, const uint64_t *bytes) {
  for (int index = 0; index < uk_test_argument_count; ++index)
    fwrite(data[index], 1, bytes[index], answers);
  fflush(answers);
}

// A buffer ends where a page that cannot be touched begins, so an overrun is a crash.
enum { GUARD_BYTES = 1 << 16 };

static size_t padded(size_t bytes) { return (bytes + GUARD_BYTES - 1) / GUARD_BYTES * GUARD_BYTES; }

static void *allocate(size_t bytes) {
  size_t usable = padded(bytes);
  char *start = mmap(nullptr, usable + GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED || (usable && mprotect(start, usable, PROT_READ | PROT_WRITE))) {
    perror("cannot allocate an argument");
    exit(1);
  }
  return start + usable - bytes;
}

static void release(char *data, size_t bytes) {
  munmap(data + bytes - padded(bytes), padded(bytes) + GUARD_BYTES);
}

int main(void) {
  // The reference may print and read without disturbing the exchange.
  requests = fdopen(dup(STDIN_FILENO), "r");
  answers = fdopen(dup(STDOUT_FILENO), "w");
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  setvbuf(stdout, nullptr, _IONBF, 0);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

  void *data[uk_test_argument_count];
  uint64_t bytes[uk_test_argument_count], seconds;
  for (;;) {
    receive(&seconds, sizeof seconds);
    receive(&random_state, sizeof random_state);
    receive(uk_test_parameters, uk_test_parameter_bytes);
    for (int index = 0; index < uk_test_argument_count; ++index) {
      receive(&bytes[index], sizeof *bytes);
      data[index] = allocate(bytes[index]);
      receive(data[index], bytes[index]);
    }
    // The limit is kept here, so that it holds even if the runner is killed.
    alarm(seconds);
    uk_test_fill(data, bytes);
    answer(data, bytes);
    uk_test_call(data);
    alarm(0);
    answer(data, bytes);
    for (int index = 0; index < uk_test_argument_count; ++index)
      release(data[index], bytes[index]);
  }
}
