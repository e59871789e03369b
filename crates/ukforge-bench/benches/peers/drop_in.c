// A client of hipRTC that times itself. Usage: driver OUTPUT
//
// Each line of standard input is a source's path and its options, with tabs between. The driver
// writes the code object to OUTPUT, and prints hipRTC's status and the seconds taken.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// The package has no header.
typedef struct Program *Program;
int hiprtcCreateProgram(Program *, const char *source, const char *name, int headerCount,
                        const char **headers, const char **headerNames);
int hiprtcCompileProgram(Program, int optionCount, const char **options);
int hiprtcGetCodeSize(Program, size_t *);
int hiprtcGetCode(Program, char *);
int hiprtcDestroyProgram(Program *);

enum { MAX_OPTIONS = 256 };

#define CHECK(call) check(call, #call)

static void check(int status, const char *call) {
  if (status != 0) {
    fprintf(stderr, "%s gave %d\n", call, status);
    exit(1);
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static void compile(const char *source, int count, const char **options, const char *path) {
  Program program;
  size_t size = 0;
  double start = now();
  CHECK(hiprtcCreateProgram(&program, source, "kernel.hip", 0, NULL, NULL));
  int status = hiprtcCompileProgram(program, count, options);
  CHECK(status == 0 && hiprtcGetCodeSize(program, &size));
  char *code = malloc(size);
  CHECK(status == 0 && hiprtcGetCode(program, code));
  CHECK(hiprtcDestroyProgram(&program));
  double seconds = now() - start;

  FILE *output = fopen(path, "wb");
  CHECK(!output || fwrite(code, 1, size, output) != size || fclose(output));
  printf("%d %.9f\n", status, seconds);
  fflush(stdout);
  free(code);
}

int main(int argc, char **argv) {
  CHECK(argc != 2);
  char *line = NULL, *source = NULL;
  size_t lineCapacity = 0, sourceCapacity = 0;
  while (getline(&line, &lineCapacity, stdin) > 0) {
    FILE *file = fopen(strtok(line, "\t\n"), "r");
    CHECK(!file || getdelim(&source, &sourceCapacity, 0, file) < 0 || fclose(file));
    const char *options[MAX_OPTIONS];
    int count = 0;
    while ((options[count] = strtok(NULL, "\t\n")))
      CHECK(++count == MAX_OPTIONS);
    compile(source, count, options, argv[1]);
  }
}
