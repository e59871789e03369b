// What the test programs share.

#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ukforge.h>

#define CHECK(condition) check((condition), #condition, __FILE__, __LINE__)
#define SAME(text, expected) CHECK(strcmp((text), (expected)) == 0)
#define OK(call) expect((call), UKFORGE_FAILURE_NONE, UKFORGE_REFUSAL_NONE, "", __FILE__, __LINE__)
#define FAILS(call, kind, said)                                                                    \
  expect((call), UKFORGE_FAILURE_##kind, UKFORGE_REFUSAL_NONE, (said), __FILE__, __LINE__)
#define REFUSES(call, reason, said)                                                                \
  expect((call), UKFORGE_FAILURE_REFUSED, UKFORGE_REFUSAL_##reason, (said), __FILE__, __LINE__)

static inline void check(int holds, const char *what, const char *file, int line) {
  if (!holds) {
    fprintf(stderr, "%s:%d: unexpected: %s\n", file, line, what);
    exit(1);
  }
}

static inline void expect(ukforge_error *error, ukforge_failure kind, ukforge_refusal refusal,
                          const char *said, const char *file, int line) {
  const char *message = error ? ukforge_error_message(error) : "success";
  check(ukforge_error_kind(error) == kind && ukforge_error_refusal(error) == refusal &&
            strstr(message, said),
        message, file, line);
  ukforge_error_free(error);
}

static inline ukforge_options *options_for(const char *id, ukforge_emit emit) {
  ukforge_target *target;
  ukforge_options *options;
  OK(ukforge_target_new(id, 0, &target));
  OK(ukforge_options_new(target, &options));
  ukforge_target_free(target);
  OK(ukforge_options_set_emit(options, emit));
  return options;
}

static inline ukforge_input *input_of(ukforge_language language, const char *text) {
  ukforge_input *input;
  const char *name = language == UKFORGE_LANGUAGE_C ? "kernel.c" : "kernel.ll";
  OK(ukforge_input_from_memory(language, name, text, strlen(text), &input));
  return input;
}

#endif
