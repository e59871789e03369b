// The linked archives must hold exactly the ARCH/FUNCTION.bc files that the arguments name.

#include <stdio.h>
#include <string.h>

#include "ukforge_embedded.h"

static int holds_same_bytes(const ukforge_archive_entry *entry, const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file)
    return 0;
  size_t same = 0;
  while (same < entry->size && fgetc(file) == entry->bitcode[same])
    ++same;
  int is_same = same == entry->size && fgetc(file) == EOF;
  fclose(file);
  return is_same;
}

int main(int argc, char **argv) {
  size_t files = 0, entries = 0;
  for (int index = 1; index < argc; ++index) {
    const char *path = argv[index];
    char arch[64], name[256];
    if (sscanf(path, "crates/generated/%63[^/]/%255s", arch, name) != 2)
      continue;
    *strrchr(name, '.') = '\0';
    const ukforge_archive_entry *entry = ukforge_embedded_find(arch, name);
    if (!entry || !holds_same_bytes(entry, path)) {
      fprintf(stderr, "%s %s\n", path, entry ? "differs" : "is not embedded");
      return 1;
    }
    ++files;
  }
  for (const ukforge_archive *const *archive = ukforge_embedded_archives(); *archive; ++archive)
    entries += (*archive)->count;
  printf("%zu files, %zu embedded ukernels\n", files, entries);
  return files == 0 || files != entries;
}
