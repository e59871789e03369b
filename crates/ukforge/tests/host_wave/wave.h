// Runs the UK_WAVE_SIZE lanes of one wave as coroutines, and holds what the test programs share.

#pragma once

#include <stddef.h>
#include <stdint.h>

/// Runs `body` once per lane. Fails unless all lanes make the same number of exchanges.
void wave_run(void (*body)(void *), void *argument);

int wave_lane(void);

/// Waits for every lane's `value`. The array is valid until this lane's next exchange.
const uint64_t *wave_exchange(uint64_t value);

/// Zeroed pages between two inaccessible ones, so that a stray access crashes the test.
typedef struct {
  char *begin, *end;
} Guarded;
Guarded map_guarded(size_t bytes);

/// The same sequence on every run.
uint32_t next_random(void);

[[noreturn, gnu::format(printf, 1, 2)]] void fail(const char *format, ...);
