#include <cstring>

#include "acme.h"
#include "ukforge_embedded.h"

static bool is_bitcode(const ukforge_archive_entry *ukernel) {
  return ukernel && std::memcmp(ukernel->bitcode, "BC\xC0\xDE", 4) == 0;
}

int main() {
  const char *argmax = "uk_amdgpu_argmax_f32i32";
  bool finds_own = is_bitcode(acme_find("gfx942", "acme_axpy"));
  bool finds_built_in = is_bitcode(ukforge_embedded_find("gfx942", argmax));
  bool refuses_unlinked_arch = !ukforge_embedded_find("gfx1100", argmax);
  return finds_own && finds_built_in && refuses_unlinked_arch ? 0 : 1;
}
