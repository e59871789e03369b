// Compiles on several threads, and meanwhile forks children that compile too. Each of the kernels
// is saved as `NUMBER.hsaco`, and stores its number.

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hiprtc.h"

enum { THREADS = 4, ROUNDS = 3, CHILDREN = 6 };

static void compile(long number) {
  char text[128];
  const char *options[] = {"--offload-arch=gfx942"};
  Program program;
  size_t size;
  sprintf(text, "extern \"C\" __global__ void k(float *y) { y[threadIdx.x] = %ld; }", number);
  CHECK(hiprtcCreateProgram(&program, text, "crowd.hip", 0, NULL, NULL));
  CHECK(hiprtcCompileProgram(program, 1, options));
  CHECK(hiprtcGetCodeSize(program, &size));
  char *code = malloc(size);
  CHECK(hiprtcGetCode(program, code));
  CHECK(hiprtcDestroyProgram(&program));
  sprintf(text, "%ld.hsaco", number);
  save(text, code, size);
  free(code);
}

static void *work(void *thread) {
  for (long round = 0; round < ROUNDS; ++round)
    compile((long)thread * ROUNDS + round);
  return NULL;
}

int main(void) {
  pthread_t threads[THREADS];
  for (long thread = 0; thread < THREADS; ++thread)
    CHECK(pthread_create(&threads[thread], NULL, work, (void *)thread));
  pid_t children[CHILDREN];
  for (int child = 0; child < CHILDREN; ++child) {
    // The forks are spread out, to meet the threads in different phases.
    usleep(2000 << child);
    if ((children[child] = fork()) == 0) {
      alarm(120);
      compile(THREADS * ROUNDS + child);
      exit(0);
    }
  }
  for (int thread = 0; thread < THREADS; ++thread)
    CHECK(pthread_join(threads[thread], NULL));
  for (int child = 0; child < CHILDREN; ++child) {
    int status;
    CHECK(waitpid(children[child], &status, 0) < 0 || status);
  }
}
