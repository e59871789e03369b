// compile TARGET KERNEL > CODE_OBJECT

#include <stdio.h>
#include <stdlib.h>
#include <ukforge.h>

static void check(ukforge_error *error) {
  if (error) {
    fprintf(stderr, "%s\n", ukforge_error_message(error));
    ukforge_error_free(error);
    exit(1);
  }
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fputs("usage: compile TARGET KERNEL > CODE_OBJECT\n", stderr);
    return 2;
  }
  ukforge_toc *toc;
  ukforge_target *target;
  ukforge_compiler *compiler;
  ukforge_input *input;
  ukforge_options *options;
  ukforge_output *output;
  check(ukforge_toc_new(&toc));
  check(ukforge_toc_add_builtin(toc));
  check(ukforge_compiler_new(toc, NULL, &compiler));
  check(ukforge_target_new(argv[1], 0, &target));
  check(ukforge_options_new(target, &options));
  check(ukforge_input_from_file(argv[2], &input));
  check(ukforge_compiler_compile(compiler, input, options, &output));
  fputs(ukforge_output_log(output), stderr);
  size_t blocks = fwrite(ukforge_output_bytes(output), ukforge_output_size(output), 1, stdout);

  ukforge_output_free(output);
  ukforge_input_free(input);
  ukforge_options_free(options);
  ukforge_target_free(target);
  ukforge_compiler_free(compiler);
  ukforge_toc_free(toc);
  return blocks != 1 || fflush(stdout) != 0;
}
