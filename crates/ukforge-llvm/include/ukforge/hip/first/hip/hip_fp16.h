// Unless the source is compiled as plain HIP, the implicit header has included this already.

#include "../../half.h"
