// What a hipRTC user does, and the cache. It writes caches into the working folder.

#include "check.h"

#define SAXPY "saxpy<float>"

static const char SOURCE[] = "#include \"scale.h\"\n"
                             "#warning from the source\n"
                             "__device__ int offset(int);\n"
                             "template <class T> __global__ void saxpy(T *y) {\n"
                             "  y[offset(threadIdx.x)] *= SCALE;\n"
                             "}\n";
static const char OFFSET[] = "__device__ int offset(int at) { return at + 1; }\n";

static ukforge_input *hip(const char *name, const char *text) {
  ukforge_input *input;
  OK(ukforge_input_from_memory(UKFORGE_LANGUAGE_HIP, name, text, strlen(text), &input));
  return input;
}

static ukforge_compiler *compiler_with(const ukforge_toc *toc, const char *cache) {
  ukforge_compiler *compiler;
  OK(ukforge_compiler_new(toc, NULL, &compiler));
  OK(ukforge_compiler_set_cache(compiler, cache, 0));
  return compiler;
}

// Links both sources, and checks all that must be the same on a hit and on a miss.
static void saxpy(ukforge_compiler *compiler, const char *header, ukforge_cache_status status,
                  const char *reason) {
  ukforge_input *source = hip("saxpy.hip", SOURCE), *offset = hip("offset.hip", OFFSET);
  OK(ukforge_input_add_header(source, "scale.h", header, strlen(header)));
  OK(ukforge_input_add_name_expression(source, SAXPY));
  const ukforge_input *inputs[] = {source, offset};
  ukforge_options *options = options_for("gfx942", UKFORGE_EMIT_ASSEMBLY);
  OK(ukforge_options_explain_miss(options));
  ukforge_output *output;
  OK(ukforge_compiler_link(compiler, inputs, 2, options, &output));

  CHECK(ukforge_output_cache_status(output) == status);
  CHECK(reason ? !!strstr(ukforge_output_miss_reason(output), reason)
               : !ukforge_output_miss_reason(output));
  SAME(ukforge_output_lowered_name(output, SAXPY), "_Z5saxpyIfEvPT_");
  CHECK(!ukforge_output_lowered_name(output, "other") &&
        !ukforge_output_lowered_name(output, NULL));
  CHECK(!!strstr(ukforge_output_log(output), "from the source"));
  const char *assembly = (const char *)ukforge_output_bytes(output);
  CHECK(!!strstr(assembly, strstr(header, "3") ? "0x40400000" : "0x40a00000"));
  ukforge_output_free(output);

  inputs[1] = NULL;
  FAILS(ukforge_compiler_link(compiler, inputs, 2, options, &output), ARGUMENT, "NULL");
  FAILS(ukforge_compiler_link(compiler, inputs, 0, options, &output), ARGUMENT, "needs an input");
  ukforge_options_free(options);
  ukforge_input_free(source);
  ukforge_input_free(offset);
}

static void caching(const ukforge_toc *toc, const char *path) {
  ukforge_compiler *compiler = compiler_with(toc, path);
  saxpy(compiler, "#define SCALE 3", UKFORGE_CACHE_STATUS_MISS, "nothing is stored");
  saxpy(compiler, "#define SCALE 3", UKFORGE_CACHE_STATUS_HIT, NULL);
  saxpy(compiler, "#define SCALE 5", UKFORGE_CACHE_STATUS_MISS, "`scale.h` has changed");
  OK(ukforge_compiler_set_cache(compiler, NULL, 0));
  saxpy(compiler, "#define SCALE 5", UKFORGE_CACHE_STATUS_OFF, "off");
  OK(ukforge_compiler_add_read_only_cache(compiler, path));
  saxpy(compiler, "#define SCALE 5", UKFORGE_CACHE_STATUS_HIT, NULL);
  ukforge_compiler_free(compiler);
}

static void an_arch_that_is_not_embedded(ukforge_toc *toc) {
  const char *argmax = "uk_amdgpu_argmax_f32i32";
  ukforge_target *target;
  const ukforge_ukernel *ukernel;
  OK(ukforge_target_new("gfx1034", 0, &target));
  REFUSES(ukforge_toc_lookup(toc, target, 22, argmax, &ukernel), ARCH_NOT_EMBEDDED, "gfx1034");
  ukforge_compiler *compiler = compiler_with(toc, NULL);
  OK(ukforge_toc_add_on_demand(toc, compiler, target));
  OK(ukforge_toc_lookup(toc, target, ukforge_compiler_llvm_major(compiler), argmax, &ukernel));
  CHECK(memcmp(ukforge_ukernel_bitcode(ukernel), "BC\xc0\xde", 4) == 0);
  ukforge_compiler_free(compiler);
  ukforge_target_free(target);
}

int main(void) {
  ukforge_toc *toc;
  OK(ukforge_toc_new(&toc));
  OK(ukforge_toc_add_builtin(toc));
  caching(toc, "cache");
  caching(toc, "cache.db");
  an_arch_that_is_not_embedded(toc);
  ukforge_toc_free(toc);
  return 0;
}
