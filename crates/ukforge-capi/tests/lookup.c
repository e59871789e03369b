// Everything that needs no LLVM. The argument is the folder that `own` was built into.

#include "check.h"

#include <own.h>
#include <ukforge_embedded.h>

#define ARGMAX "uk_amdgpu_argmax_f32i32"
#define WAVE_SUM "uk_amdgpu_wave_sum_f32"

static const ukforge_ukernel *found;

static ukforge_error *look_up(const ukforge_toc *toc, const char *id, uint32_t wave_size,
                              uint32_t llvm_major, const char *name) {
  ukforge_target *target;
  OK(ukforge_target_new(id, wave_size, &target));
  ukforge_error *error = ukforge_toc_lookup(toc, target, llvm_major, name, &found);
  CHECK(!error != !found);
  ukforge_target_free(target);
  return error;
}

// The C compiler reads the archives here, so this also checks the library's idea of their layout.
static void check_lists(const ukforge_toc *toc, const ukforge_archive *const *archives) {
  size_t arch = 0;
  for (; archives[arch]; ++arch) {
    const ukforge_archive *archive = archives[arch];
    SAME(ukforge_toc_arch(toc, arch), archive->arch);
    for (size_t index = 0; index < archive->count; ++index) {
      const ukforge_archive_entry *entry = &archive->entries[index];
      const ukforge_ukernel *ukernel = ukforge_toc_ukernel(toc, arch, index);
      SAME(ukforge_ukernel_name(ukernel), entry->name);
      SAME(ukforge_ukernel_signature(ukernel), entry->signature);
      SAME(ukforge_target_id(ukforge_ukernel_target(ukernel)), archive->target);
      CHECK(ukforge_target_wave_size(ukforge_ukernel_target(ukernel)) == entry->wave_size);
      CHECK(ukforge_ukernel_llvm_major(ukernel) == entry->llvm_major);
      CHECK(ukforge_ukernel_bitcode_size(ukernel) == entry->size);
      CHECK((uintptr_t)ukforge_ukernel_bitcode(ukernel) % 4 == 0);
      CHECK(memcmp(ukforge_ukernel_bitcode(ukernel), entry->bitcode, entry->size) == 0);
      CHECK(memcmp(ukforge_ukernel_hash(ukernel), entry->hash, 32) == 0);
      for (size_t query = 0; query < entry->query_count; ++query) {
        SAME(ukforge_ukernel_query_name(ukernel, query), entry->queries[query].name);
        SAME(ukforge_ukernel_query_signature(ukernel, query), entry->queries[query].signature);
      }
      CHECK(!ukforge_ukernel_query_name(ukernel, entry->query_count));
      size_t symbol = 0;
      for (const char *name; (name = ukforge_archive_external(archives, entry, symbol)); ++symbol)
        SAME(ukforge_ukernel_external(ukernel, symbol), name);
      CHECK(!ukforge_ukernel_external(ukernel, symbol));
      OK(look_up(toc, archive->target, 0, 0, entry->name));
      CHECK(found == ukernel);
    }
    CHECK(archive->count > 0 && !ukforge_toc_ukernel(toc, arch, archive->count));
  }
  CHECK(arch > 0 && !ukforge_toc_arch(toc, arch) && !ukforge_toc_ukernel(toc, arch, 0));
}

static void every_source_lists_what_was_built(const char *folder) {
  ukforge_toc *tocs[4];
  for (int index = 0; index < 4; ++index)
    OK(ukforge_toc_new(&tocs[index]));
  OK(ukforge_toc_add_builtin(tocs[0]));
  OK(ukforge_toc_add_archives(tocs[1], ukforge_embedded_archives()));
  OK(ukforge_toc_add_folder(tocs[2], folder));
  OK(ukforge_toc_add_archives(tocs[3], own_archives()));
  for (int index = 0; index < 4; ++index) {
    check_lists(tocs[index], index < 2 ? ukforge_embedded_archives() : own_archives());
    ukforge_toc_free(tocs[index]);
  }
}

static void external_symbols_are_listed(void) {
  const ukforge_archive_entry *entry = own_find("gfx942", "with_hooks");
  SAME(own_external(entry, 0), "hook_a");
  SAME(own_external(entry, 1), "hook_b");
  CHECK(!own_external(entry, 2) && !own_external(entry, 99) && entry->query_count == 1);
  CHECK(!own_external(own_find("gfx942", "tile"), 0));
  CHECK(!ukforge_embedded_external(ukforge_embedded_find("gfx942", ARGMAX), 0));
}

static void earlier_sets_override_and_refusals_are_typed(void) {
  ukforge_toc *toc;
  OK(ukforge_toc_new(&toc));
  OK(ukforge_toc_add_builtin(toc));
  OK(look_up(toc, "MI300X", 64, 22, WAVE_SUM));
  const ukforge_ukernel *before = found;
  const char *first_arch = ukforge_toc_arch(toc, 0);
  OK(ukforge_toc_add_archives(toc, own_archives()));
  OK(look_up(toc, "gfx942", 0, 0, WAVE_SUM));
  CHECK(found == before && first_arch == ukforge_toc_arch(toc, 0));
  SAME(ukforge_ukernel_signature(before), "float (float)");
  ukforge_toc_free(toc);

  OK(ukforge_toc_new(&toc));
  OK(ukforge_toc_add_archives(toc, own_archives()));
  OK(ukforge_toc_add_builtin(toc));
  OK(look_up(toc, "gfx942", 0, 0, WAVE_SUM));
  SAME(ukforge_ukernel_signature(found), "float (float, float)");
  OK(look_up(toc, "gfx1100", 0, 0, "tile"));
  SAME(ukforge_target_id(ukforge_ukernel_target(found)), "gfx11-generic");
  REFUSES(look_up(toc, "gfx942", 0, 0, "absent"), UNKNOWN_UKERNEL, "absent");
  REFUSES(look_up(toc, "gfx908", 0, 0, "tile"), NOT_ON_ARCH, "only on gfx90a");
  REFUSES(look_up(toc, "gfx900", 0, 0, ARGMAX), ARCH_NOT_EMBEDDED, "gfx900");
  REFUSES(look_up(toc, "gfx1100", 64, 0, ARGMAX), WAVE_SIZE, "wave32");
  REFUSES(look_up(toc, "gfx90a", 0, 0, WAVE_SUM), TARGET_FEATURE, "xnack+");
  OK(look_up(toc, "gfx942", 0, 19, ARGMAX));
  REFUSES(look_up(toc, "gfx950", 0, 19, ARGMAX), NEWER_BITCODE, "LLVM 19");
  ukforge_toc_free(toc);
}

static void bad_sets_change_nothing(void) {
  ukforge_toc *toc;
  OK(ukforge_toc_new(&toc));
  FAILS(ukforge_toc_add_folder(toc, "no such folder"), UNREADABLE, "no such folder");
  ukforge_archive other = own_gfx942;
  const ukforge_archive *archives[] = {&own_gfx90a, &other, NULL};
  other.format_version = 2;
  FAILS(ukforge_toc_add_archives(toc, archives), UNREADABLE, "archive 1: its format is version 2");
  other = own_gfx942, other.target = "gfx9999";
  FAILS(ukforge_toc_add_archives(toc, archives), UNREADABLE, "gfx9999");
  other = own_gfx942, other.entries = NULL;
  FAILS(ukforge_toc_add_archives(toc, archives), UNREADABLE, "`entries`");
  other = own_gfx90a;
  FAILS(ukforge_toc_add_archives(toc, archives), ARGUMENT, "gfx90a twice");
  CHECK(!ukforge_toc_arch(toc, 0));
  ukforge_toc_free(toc);
}

static void bad_arguments_are_errors(void) {
  ukforge_toc *toc;
  ukforge_target *target;
  ukforge_input *input;
  ukforge_options *options;
  ukforge_compiler *compiler;
  FAILS(ukforge_target_new(NULL, 0, &target), ARGUMENT, "`id` is NULL");
  CHECK(!target);
  FAILS(ukforge_target_new("gfx\xff", 0, &target), ARGUMENT, "`id` is not UTF-8");
  FAILS(ukforge_target_new("MI300Z", 0, &target), ARGUMENT, "did you mean");
  FAILS(ukforge_target_new("gfx942", 32, &target), ARGUMENT, "cannot run wave32");
  FAILS(ukforge_target_new("gfx942", 16, &target), ARGUMENT, "is 16");
  OK(ukforge_target_new("mi300x:xnack-", 0, &target));
  SAME(ukforge_target_id(target), "gfx942:xnack-");

  FAILS(ukforge_toc_new(NULL), ARGUMENT, "`out` is NULL");
  OK(ukforge_toc_new(&toc));
  FAILS(ukforge_toc_add_builtin(NULL), ARGUMENT, "`toc`");
  FAILS(ukforge_toc_add_folder(toc, NULL), ARGUMENT, "`path`");
  FAILS(ukforge_toc_add_archives(toc, NULL), ARGUMENT, "`archives`");
  FAILS(ukforge_toc_lookup(NULL, target, 0, "a", &found), ARGUMENT, "`toc`");
  FAILS(ukforge_toc_lookup(toc, NULL, 0, "a", &found), ARGUMENT, "`target`");
  FAILS(ukforge_toc_lookup(toc, target, 0, "\xc0", &found), ARGUMENT, "`name`");
  FAILS(ukforge_compiler_new(NULL, NULL, &compiler), ARGUMENT, "`toc`");
  FAILS(ukforge_compiler_new(toc, "no-such-clang", &compiler), ENVIRONMENT, "no-such-clang");

  FAILS(ukforge_input_from_file("absent.c", &input), UNREADABLE, "absent.c");
  FAILS(ukforge_input_from_memory(0, "a", "", 0, &input), ARGUMENT, "`language`");
  FAILS(ukforge_input_from_memory(UKFORGE_LANGUAGE_C, "a", NULL, 1, &input), ARGUMENT, "`bytes`");
  FAILS(ukforge_input_from_memory(UKFORGE_LANGUAGE_C, "a", "", SIZE_MAX, &input), ARGUMENT,
        "`bytes`");
  OK(ukforge_input_from_memory(UKFORGE_LANGUAGE_C, "a", NULL, 0, &input));
  FAILS(ukforge_options_new(NULL, &options), ARGUMENT, "`target`");
  OK(ukforge_options_new(target, &options));
  FAILS(ukforge_options_set_emit(options, 99), ARGUMENT, "`emit`");
  FAILS(ukforge_options_add_flag(options, NULL), ARGUMENT, "`flag`");
  FAILS(ukforge_options_allow_undefined(NULL), ARGUMENT, "`options`");
  ukforge_output *output;
  int64_t value;
  FAILS(ukforge_compiler_compile(NULL, input, options, &output), ARGUMENT, "`compiler`");
  FAILS(ukforge_compiler_evaluate(NULL, target, "q", NULL, 0, &value), ARGUMENT, "`compiler`");
  CHECK(!output && value == 0);
  CHECK(!ukforge_error_message(NULL) && !ukforge_toc_arch(NULL, 0) && !ukforge_target_id(NULL));
  CHECK(!ukforge_ukernel_bitcode(NULL) && !ukforge_output_bytes(NULL));

  ukforge_output_free(NULL);
  ukforge_compiler_free(NULL);
  ukforge_options_free(options);
  ukforge_input_free(input);
  ukforge_target_free(target);
  ukforge_toc_free(toc);
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  every_source_lists_what_was_built(argv[1]);
  external_symbols_are_listed();
  earlier_sets_override_and_refusals_are_typed();
  bad_sets_change_nothing();
  bad_arguments_are_errors();
  puts(ukforge_version());
}
