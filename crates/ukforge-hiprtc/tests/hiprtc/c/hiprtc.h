// hipRTC's interface, since conda-forge's package has no header. Enumerations are `int`s.

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Program *Program;
typedef struct Link *Link;

enum { LLVM_BITCODE = 100, BUNDLED_BITCODE = 101 };

const char *hiprtcGetErrorString(int);
int hiprtcVersion(int *major, int *minor);
int hiprtcCreateProgram(Program *, const char *source, const char *name, int headerCount,
                        const char **headers, const char **headerNames);
int hiprtcDestroyProgram(Program *);
int hiprtcAddNameExpression(Program, const char *expression);
int hiprtcCompileProgram(Program, int optionCount, const char **options);
int hiprtcGetLoweredName(Program, const char *expression, const char **lowered);
int hiprtcGetProgramLogSize(Program, size_t *);
int hiprtcGetProgramLog(Program, char *);
int hiprtcGetCodeSize(Program, size_t *);
int hiprtcGetCode(Program, char *);
int hiprtcGetBitcodeSize(Program, size_t *);
int hiprtcGetBitcode(Program, char *);
int hiprtcLinkCreate(unsigned optionCount, int *options, void **values, Link *);
int hiprtcLinkAddFile(Link, int type, const char *path, unsigned, int *, void **);
int hiprtcLinkAddData(Link, int type, void *, size_t, const char *name, unsigned, int *, void **);
int hiprtcLinkComplete(Link, void **code, size_t *);
int hiprtcLinkDestroy(Link);

#define CHECK(call) check(call, #call)

static void check(int status, const char *call) {
  if (status != 0) {
    fprintf(stderr, "%s gave %d\n", call, status);
    exit(1);
  }
}

static inline void save(const char *path, const void *bytes, size_t size) {
  FILE *file = fopen(path, "wb");
  CHECK(!file || fwrite(bytes, 1, size, file) != size || fclose(file));
}
