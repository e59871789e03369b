// A HIP runtime with two GPUs, of which the variable MOCK_DEVICE names the current one. The real
// hipRTC reads it too, which checks the layout.

#include <stdlib.h>
#include <string.h>

enum { PROPERTIES_BYTES = 1472, ARCH_OFFSET = 1160, NO_DEVICE = 100 };

int hipGetDevice(int *device) {
  const char *chosen = getenv("MOCK_DEVICE");
  *device = chosen ? atoi(chosen) : 0;
  return *device < 2 ? 0 : NO_DEVICE;
}

int hipGetDevicePropertiesR0600(char *properties, int device) {
  memset(properties, 0, PROPERTIES_BYTES);
  strcpy(properties + ARCH_OFFSET, device == 0 ? "gfx942:sramecc+:xnack-" : "gfx1100");
  return 0;
}
