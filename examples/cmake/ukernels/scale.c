#include "scale.h"

float acme_scale(float x) { return x * ACME_SCALE; }
