// Usage: compile OPTION... < SOURCE > CODE. The log goes to standard error, and hipRTC's result is
// the exit status.

#include "hiprtc.h"

int main(int argc, const char **argv) {
  char *source = NULL;
  size_t size = 0;
  CHECK(getdelim(&source, &size, 0, stdin) < 0);

  Program program;
  CHECK(hiprtcCreateProgram(&program, source, "k.hip", 0, NULL, NULL));
  int status = hiprtcCompileProgram(program, argc - 1, argv + 1);
  CHECK(hiprtcGetProgramLogSize(program, &size));
  char *log = calloc(size + 1, 1);
  CHECK(hiprtcGetProgramLog(program, log));
  fputs(log, stderr);
  if (status == 0) {
    CHECK(hiprtcGetCodeSize(program, &size));
    char *code = malloc(size);
    CHECK(hiprtcGetCode(program, code));
    CHECK(fwrite(code, 1, size, stdout) != size);
  }
  return status;
}
