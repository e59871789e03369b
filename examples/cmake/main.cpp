#include <acme.h>
#include <ukforge_embedded.h>

#include <cstdio>

// Writes a ukernel's bitcode to standard output. A compiler would hand it to LLVM.
int main(int argc, char **argv) {
  if (argc != 3) {
    std::fprintf(stderr, "usage: acme ARCH UKERNEL\n");
    return 2;
  }
  const ukforge_archive_entry *ukernel = acme_find(argv[1], argv[2]);
  if (!ukernel)
    ukernel = ukforge_embedded_find(argv[1], argv[2]);
  if (!ukernel) {
    std::fprintf(stderr, "%s has no %s\n", argv[1], argv[2]);
    return 1;
  }
  return std::fwrite(ukernel->bitcode, ukernel->size, 1, stdout) == 1 ? 0 : 2;
}
