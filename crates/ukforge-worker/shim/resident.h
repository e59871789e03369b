// clang and lld as functions, so that a worker loads them once and not once per job.
// Both take the command line of the tool that they stand for, and print to standard error.

#ifndef UKFORGE_RESIDENT_H
#define UKFORGE_RESIDENT_H

#ifdef __cplusplus
extern "C" {
#endif

typedef enum UkforgeOutcome {
  UkforgeSucceeded,
  UkforgeFailed,
  // Nothing was done or printed: this command line needs a process of its own.
  UkforgeDeclined,
  // It failed, and left this process unfit for another job.
  UkforgeBroken,
} UkforgeOutcome;

#pragma GCC visibility push(default)
UkforgeOutcome UkforgeRunClang(int argc, const char *const *argv);
UkforgeOutcome UkforgeRunLld(int argc, const char *const *argv);
#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
