#include "wave.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

static ucontext_t scheduler, lanes[UK_WAVE_SIZE];
static char stacks[UK_WAVE_SIZE][1 << 16];
static void (*lane_body)(void *);
static void *lane_argument;
static int current_lane, waiting_lanes;

// Two sets, because lane 0 reaches its next exchange before lane 1 has read this one.
static uint64_t exchanged[2][UK_WAVE_SIZE];
static int current_set;

static void start_lane(void) { lane_body(lane_argument); }

void wave_run(void (*body)(void *), void *argument) {
  lane_body = body;
  lane_argument = argument;
  for (int lane = 0; lane < UK_WAVE_SIZE; ++lane) {
    getcontext(&lanes[lane]);
    lanes[lane].uc_stack = (stack_t){.ss_sp = stacks[lane], .ss_size = sizeof stacks[lane]};
    lanes[lane].uc_link = &scheduler;
    makecontext(&lanes[lane], start_lane, 0);
  }
  do {
    waiting_lanes = 0;
    current_set ^= 1;
    for (current_lane = 0; current_lane < UK_WAVE_SIZE; ++current_lane)
      swapcontext(&scheduler, &lanes[current_lane]);
  } while (waiting_lanes == UK_WAVE_SIZE);
  if (waiting_lanes != 0)
    fail("only %d of %d lanes reached a wave operation", waiting_lanes, UK_WAVE_SIZE);
}

int wave_lane(void) { return current_lane; }

const uint64_t *wave_exchange(uint64_t value) {
  uint64_t *values = exchanged[current_set];
  values[current_lane] = value;
  ++waiting_lanes;
  swapcontext(&lanes[current_lane], &scheduler);
  return values;
}

Guarded map_guarded(size_t bytes) {
  size_t page = sysconf(_SC_PAGESIZE);
  size_t usable = (bytes + page - 1) / page * page;
  char *mapping = mmap(nullptr, usable + 2 * page, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED || mprotect(mapping + page, usable, PROT_READ | PROT_WRITE) != 0)
    fail("cannot map %zu bytes", bytes);
  return (Guarded){mapping + page, mapping + page + usable};
}

uint32_t next_random(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return state >> 32;
}

void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  exit(1);
}
