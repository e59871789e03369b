// Everything that needs LLVM. It writes files into the working folder.

#define _POSIX_C_SOURCE 200809L

// Before ukforge.h here, and after it in lookup.c.
#include <own.h>

#include "check.h"

#include <elf.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#define KERNEL(body) "#include <ukforge/device.h>\nUK_KERNEL void k(UK_GLOBAL int *p) {" body "}\n"

static const char CALLER[] = "int tile(int);\n" KERNEL("*p = tile(*p);");
static const char IR_CALLER[] = "declare i32 @tile(i32)\n"
                                "define amdgpu_kernel void @k(ptr %p, i32 %x) {\n"
                                "  %y = call i32 @tile(i32 %x)\n"
                                "  store i32 %y, ptr %p\n"
                                "  ret void\n"
                                "}\n";

static ukforge_compiler *compiler;
static _Thread_local ukforge_output *output;

// Frees its arguments, and the last output.
static ukforge_error *compile(ukforge_input *input, ukforge_options *options) {
  ukforge_output_free(output);
  ukforge_error *error = ukforge_compiler_compile(compiler, input, options, &output);
  CHECK(!error != !output);
  ukforge_input_free(input);
  ukforge_options_free(options);
  return error;
}

static ukforge_input *c(const char *text) { return input_of(UKFORGE_LANGUAGE_C, text); }
static ukforge_options *assembly(void) { return options_for("gfx942", UKFORGE_EMIT_ASSEMBLY); }
static int has(const char *text) { return !!strstr((char *)ukforge_output_bytes(output), text); }

static ukforge_input *file(const char *path, const void *bytes, size_t size) {
  FILE *stream = fopen(path, "wb");
  CHECK(stream && fwrite(bytes, 1, size, stream) == size && fclose(stream) == 0);
  ukforge_input *input;
  OK(ukforge_input_from_file(path, &input));
  return input;
}

static void check_inlined(ukforge_input *input) {
  OK(compile(input, assembly()));
  CHECK(has("0x1234567") && !has("s_swappc"));
  CHECK(strlen((char *)ukforge_output_bytes(output)) == ukforge_output_size(output));
}

static Elf64_Ehdr elf_header(void) {
  Elf64_Ehdr header;
  memcpy(&header, ukforge_output_bytes(output), sizeof header);
  CHECK(memcmp(header.e_ident, ELFMAG, SELFMAG) == 0);
  CHECK(header.e_machine == EM_AMDGPU && header.e_type == ET_DYN);
  return header;
}

static void every_input_and_output(void) {
  check_inlined(c(CALLER));
  SAME(ukforge_output_ukernel_name(output, 0), "tile");
  CHECK(!ukforge_output_ukernel_name(output, 1));
  SAME(ukforge_output_log(output), "");
  check_inlined(input_of(UKFORGE_LANGUAGE_IR, IR_CALLER));
  check_inlined(file("a kernel.c", CALLER, strlen(CALLER)));
  check_inlined(file("a kernel.ll", IR_CALLER, strlen(IR_CALLER)));
  OK(compile(c(CALLER), options_for("gfx942", UKFORGE_EMIT_BITCODE)));
  CHECK(memcmp(ukforge_output_bytes(output), "BC\xc0\xde", 4) == 0);
  check_inlined(file("a kernel.bc", ukforge_output_bytes(output), ukforge_output_size(output)));
}

static void options_have_effect(void) {
  // ELF's ABI version is 2 below the code object's. The archive asks for 6.
  OK(compile(c(CALLER), options_for("gfx942", UKFORGE_EMIT_CODE_OBJECT)));
  CHECK(elf_header().e_ident[EI_ABIVERSION] == 4);
  ukforge_options *options = options_for("gfx942", UKFORGE_EMIT_CODE_OBJECT);
  OK(ukforge_options_set_code_object_version(options, 5));
  OK(compile(c(CALLER), options));
  CHECK(elf_header().e_ident[EI_ABIVERSION] == 3);

  OK(ukforge_options_add_flag(options = assembly(), "-DVALUE=0x7654321"));
  OK(compile(c("#warning mind this\n" KERNEL("*p = VALUE;")), options));
  CHECK(has("0x7654321") && strstr(ukforge_output_log(output), "mind this"));

  const char *open = "int later(void);\n" KERNEL("*p = later();");
  REFUSES(compile(c(open), assembly()), UNKNOWN_UKERNEL, "`later`");
  OK(ukforge_options_allow_undefined(options = assembly()));
  OK(compile(c(open), options));
  CHECK(has("later@"));

  const char *two = KERNEL("*p = 1;") "UK_KERNEL void other(void) {}\n";
  OK(ukforge_options_split_kernels(options = assembly(), 0));
  FAILS(compile(c(two), options), ARGUMENT, "cannot be split");
  OK(ukforge_options_split_kernels(options = assembly(), 2));
  OK(ukforge_options_set_emit(options, UKFORGE_EMIT_CODE_OBJECT));
  OK(compile(c(two), options));
  CHECK(ukforge_output_pieces_generated(output) == 2 && ukforge_output_pieces_cached(output) == 0);
}

static void failures_have_kinds(void) {
  ukforge_error *error = compile(c(KERNEL("*p = oops;")), assembly());
  CHECK(strstr(ukforge_error_log(error), "undeclared identifier 'oops'") != NULL);
  FAILS(error, INPUT, "kernel.c for gfx942");
  REFUSES(compile(c(CALLER), options_for("gfx908", UKFORGE_EMIT_BITCODE)), NOT_ON_ARCH, "`tile`");
  FAILS(compile(NULL, assembly()), ARGUMENT, "`input`");
  FAILS(compile(c(CALLER), NULL), ARGUMENT, "`options`");

  const char *unselectable =
      "declare i32 @llvm.amdgcn.sudot4(i1, i32, i1, i32, i32, i1)\n"
      "define amdgpu_kernel void @k(ptr %p, i32 %x) {\n"
      "  %y = call i32 @llvm.amdgcn.sudot4(i1 0, i32 %x, i1 1, i32 %x, i32 %x, i1 0)\n"
      "  store i32 %y, ptr %p\n"
      "  ret void\n"
      "}\n";
  FAILS(compile(input_of(UKFORGE_LANGUAGE_IR, unselectable), assembly()), CRASHED, "Cannot select");
  check_inlined(c(CALLER));
}

static void budgets_and_limits_have_kinds(void) {
  const char *endless = "#define A(x) x + x + x + x + x + x + x + x\n"
                        "#if A(A(A(A(A(A(A(A(A(1)))))))))\n#endif\n";
  ukforge_options *options;
  OK(ukforge_options_set_timeout(options = assembly(), 100));
  FAILS(ukforge_options_set_timeout(options, 0), ARGUMENT, "`milliseconds`");
  FAILS(compile(c(endless), options), OVER_BUDGET, "time budget of 0.1 s");
  OK(ukforge_options_set_max_memory(options = assembly(), 2 << 20));
  FAILS(compile(c(endless), options), OVER_BUDGET, "memory budget of 2 MiB");
  OK(ukforge_options_set_limit(options = assembly(), UKFORGE_RESOURCE_CODE_SIZE, 4));
  FAILS(ukforge_options_set_limit(options, 0, 4), ARGUMENT, "`resource`");
  FAILS(compile(c(CALLER), options), OVER_LIMIT, "`max-code-size` is 4");
}

static void queries(void) {
  ukforge_target *target;
  OK(ukforge_target_new("gfx942", 0, &target));
  const char *query = "tile_query_bytes";
  int64_t value, arguments[] = {-3, 5000000000};
  OK(ukforge_compiler_evaluate(compiler, target, query, arguments, 2, &value));
  CHECK(value == -15000000100);
  FAILS(ukforge_compiler_evaluate(compiler, target, query, NULL, 0, &value), ARGUMENT,
        "(i32, i64)");
  FAILS(ukforge_compiler_evaluate(compiler, target, query, NULL, 2, &value), ARGUMENT, "`argum");
  REFUSES(ukforge_compiler_evaluate(compiler, target, "tile_query_byte", arguments, 2, &value),
          UNKNOWN_UKERNEL, "did you mean");
  ukforge_target_free(target);
}

static atomic_int is_sending;

static void *kill_once_main_blocks(void *worker) {
  char path[64], state;
  snprintf(path, sizeof path, "/proc/self/task/%d/stat", getpid());
  do {
    sched_yield();
    int has_begun = is_sending;
    FILE *stream = fopen(path, "r");
    CHECK(stream && fscanf(stream, "%*d (%*[^)]) %c", &state) == 1 && fclose(stream) == 0);
    state = has_begun ? state : 'R';
  } while (state != 'S');
  CHECK(kill(*(pid_t *)worker, SIGKILL) == 0);
  return NULL;
}

// A stopped worker reads nothing, so a large request is still being written when it dies.
static void a_worker_that_dies_mid_request_raises_no_sigpipe(void) {
  CHECK(signal(SIGPIPE, SIG_DFL) == SIG_DFL);
  char path[64];
  pid_t worker, another;
  snprintf(path, sizeof path, "/proc/self/task/%d/children", getpid());
  FILE *stream = fopen(path, "r");
  CHECK(stream && fscanf(stream, "%d %d", &worker, &another) == 1 && fclose(stream) == 0);
  CHECK(kill(worker, SIGSTOP) == 0 && waitpid(worker, NULL, WUNTRACED) == worker);

  static char blanks[4 << 20];
  memset(blanks, ' ', sizeof blanks - 1);
  ukforge_input *input = input_of(UKFORGE_LANGUAGE_IR, blanks);
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, kill_once_main_blocks, &worker) == 0);
  is_sending = 1;
  FAILS(compile(input, assembly()), CRASHED, "SIGKILL");
  CHECK(pthread_join(thread, NULL) == 0);
  check_inlined(c(CALLER));
}

static void *compile_own_constants(void *first) {
  for (int number = *(int *)first; number < *(int *)first + 4; ++number) {
    char constant[16], source[256];
    snprintf(constant, sizeof constant, "0x%x", number);
    snprintf(source, sizeof source, KERNEL("*p = %s;"), constant);
    OK(compile(c(source), assembly()));
    CHECK(has(constant));
  }
  return output;
}

static void threads_share_a_compiler(void) {
  int firsts[] = {0x111110, 0x222220, 0x333330};
  pthread_t threads[3];
  for (int index = 0; index < 3; ++index)
    CHECK(pthread_create(&threads[index], NULL, compile_own_constants, &firsts[index]) == 0);
  for (int index = 0; index < 3; ++index) {
    void *last_output;
    CHECK(pthread_join(threads[index], &last_output) == 0);
    ukforge_output_free(last_output);
  }
  // The threads that started the workers are gone.
  check_inlined(c(CALLER));
}

int main(void) {
  ukforge_toc *toc;
  OK(ukforge_toc_new(&toc));
  OK(ukforge_toc_add_archives(toc, own_archives()));
  OK(ukforge_toc_add_builtin(toc));
  OK(ukforge_compiler_new(toc, "clang-22", &compiler));
  ukforge_toc_free(toc);
  CHECK(ukforge_compiler_llvm_major(compiler) == 22);

  every_input_and_output();
  options_have_effect();
  failures_have_kinds();
  budgets_and_limits_have_kinds();
  queries();
  a_worker_that_dies_mid_request_raises_no_sigpipe();
  threads_share_a_compiler();

  ukforge_compiler_free(compiler);
  CHECK(waitpid(-1, NULL, WNOHANG) == -1);
  CHECK(has("0x1234567"));
  ukforge_output_free(output);
}
