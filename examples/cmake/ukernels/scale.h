#define ACME_SCALE 2.0f
