// Calls every function of hipRTC, rightly and wrongly, and prints what each answers. It saves
// `compiled.hsaco` and `linked.hsaco`.

#include <string.h>

#include "hiprtc.h"

#define SHOW(call) printf("%s = %d\n", #call, call)
#define ARCH "--offload-arch=gfx942"

static Program create(const char *source) {
  Program program;
  CHECK(hiprtcCreateProgram(&program, source, "tour.hip", 0, NULL, NULL));
  return program;
}

/// Each library puts its own folder before the file's name.
static void show_log(Program program) {
  size_t size;
  CHECK(hiprtcGetProgramLogSize(program, &size));
  char *log = calloc(size + 1, 1);
  CHECK(hiprtcGetProgramLog(program, log));
  for (char *line = strtok(log, "\n"); line; line = strtok(NULL, "\n"))
    if (strstr(line, "tour.hip:"))
      puts(strstr(line, "tour.hip:"));
  printf("the log is %s\n", size ? "not empty" : "empty");
  free(log);
}

static void compile(void) {
  const char *source = "#include \"scale.h\"\n"
                       "namespace space { __device__ int table[2]; }\n"
                       "template <class T, int N> __global__ void scale(T *y) {\n"
                       "  y[threadIdx.x] = fmaxf(y[threadIdx.x], N) * FACTOR + OFFSET;\n"
                       "}\n"
                       "extern \"C\" __global__ void plain() {}\n";
  const char *headers[] = {"#define FACTOR 3"}, *names[] = {"scale.h"}, *lowered;
  const char *expressions[] = {"scale<float, 2>", "&scale<int,1>", "&space::table", "plain"};
  const char *options[] = {ARCH,  "--std=c++17",  "-DOFFSET=1",
                           "-I.", "-hip-pch",     "-fcuda-flush-denormals-to-zero",
                           "-O3", "-fno-gpu-rdc", "-fno-offload-uniform-block"};
  Program program;
  size_t size;
  SHOW(hiprtcCreateProgram(&program, source, "tour.hip", 1, headers, names));
  for (int at = 0; at < 4; ++at)
    SHOW(hiprtcAddNameExpression(program, expressions[at]));
  SHOW(hiprtcAddNameExpression(program, ""));
  SHOW(hiprtcCompileProgram(program, sizeof options / sizeof *options, options));
  show_log(program);
  for (int at = 0; at < 4; ++at) {
    CHECK(hiprtcGetLoweredName(program, expressions[at], &lowered));
    puts(lowered);
  }
  SHOW(hiprtcGetLoweredName(program, "scale<char, 2>", &lowered));
  SHOW(hiprtcGetBitcodeSize(program, &size));
  SHOW(hiprtcGetCodeSize(program, NULL));
  SHOW(hiprtcGetCodeSize(program, &size));
  char *code = malloc(size);
  SHOW(hiprtcGetCode(program, NULL));
  SHOW(hiprtcGetCode(program, code));
  save("compiled.hsaco", code, size);
  SHOW(hiprtcDestroyProgram(&program));
  free(code);
}

static void diagnose(const char *source, const char *option) {
  const char *options[] = {ARCH, option};
  Program program = create(source);
  SHOW(hiprtcCompileProgram(program, 2, options));
  show_log(program);
  SHOW(hiprtcDestroyProgram(&program));
}

static char *bitcode(const char *source, size_t *size) {
  const char *options[] = {ARCH, "-fgpu-rdc"};
  Program program = create(source);
  SHOW(hiprtcCompileProgram(program, 2, options));
  SHOW(hiprtcGetBitcodeSize(program, size));
  char *bytes = malloc(*size);
  SHOW(hiprtcGetBitcode(program, bytes));
  SHOW(hiprtcDestroyProgram(&program));
  return bytes;
}

static void link(void) {
  size_t caller_size, callee_size, size;
  char *caller = bitcode("__device__ float twice(float);\n"
                         "extern \"C\" __global__ void k(float *y) { y[threadIdx.x] = "
                         "twice(y[threadIdx.x]); }",
                         &caller_size);
  char *callee =
      bitcode("__device__ float twice(float x) { return powf(2, 1) * x; }", &callee_size);
  save("callee.bc", callee, callee_size);
  Link link;
  void *code;
  SHOW(hiprtcLinkCreate(0, NULL, NULL, NULL));
  SHOW(hiprtcLinkCreate(1, NULL, NULL, &link));
  SHOW(hiprtcLinkCreate(0, NULL, NULL, &link));
  SHOW(hiprtcLinkAddData(link, LLVM_BITCODE, NULL, 0, "none", 0, NULL, NULL));
  SHOW(hiprtcLinkAddData(link, 1, caller, caller_size, "ptx", 0, NULL, NULL));
  SHOW(hiprtcLinkAddFile(link, LLVM_BITCODE, "missing.bc", 0, NULL, NULL));
  SHOW(hiprtcLinkAddData(link, LLVM_BITCODE, caller, caller_size, "caller", 0, NULL, NULL));
  SHOW(hiprtcLinkAddFile(link, LLVM_BITCODE, "callee.bc", 0, NULL, NULL));
  SHOW(hiprtcLinkComplete(link, NULL, NULL));
  CHECK(hiprtcLinkComplete(link, &code, &size));
  save("linked.hsaco", code, size);
  SHOW(hiprtcLinkDestroy(link));
  free(caller), free(callee);
}

int main(int argc, char **argv) {
  int major, minor;
  SHOW(hiprtcVersion(NULL, &minor));
  SHOW(hiprtcVersion(&major, &minor));
  printf("%d.%d\n", major, minor);
  for (int status = 0; status <= 12; ++status)
    puts(hiprtcGetErrorString(status == 12 ? 100 : status));

  Program program;
  SHOW(hiprtcCreateProgram(NULL, "int x;", "a", 0, NULL, NULL));
  SHOW(hiprtcCreateProgram(&program, "int x;", "a", -1, NULL, NULL));
  SHOW(hiprtcCreateProgram(&program, "int x;", "a", 1, NULL, NULL));
  SHOW(hiprtcCreateProgram(&program, "", "a", 0, NULL, NULL));
  SHOW(hiprtcDestroyProgram(NULL));

  compile();
  link();
  diagnose("__global__ void k() { int unused; }", "-Wall");
  diagnose("__device__ int only_a_variable;", "-O1");
  if (argc > 1 && strcmp(argv[1], "--with-errors") == 0) {
    diagnose("__global__ void k() { unknown(); }", "-O3");
    diagnose("__global__ void k() {}", "--no-such-option");
    diagnose("__device__ void nowhere(); __global__ void k() { nowhere(); }", "-O3");
  }
}
