#include <stdio.h>

#include "ukforge_embedded.h"

int main(void) {
  for (const ukforge_archive *const *table = ukforge_embedded_archives(); *table; ++table)
    puts((*table)->arch);
  return 0;
}
