// The integer types that HIP declares.

#pragma clang system_header

#ifndef __UK_PLAIN
// HIP's 64-bit types are `long long`, which shows in symbols. Clang's <stdint.h> is told so.
#undef __INT64_TYPE__
#undef __UINT64_TYPE__
#define __INT64_TYPE__ long long int
#define __UINT64_TYPE__ long long unsigned int
#endif

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef __INTPTR_TYPE__ intptr_t;
typedef __UINTPTR_TYPE__ uintptr_t;
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;
typedef long long __uk_ll;
typedef unsigned long long __uk_ull;

#define __UK_INTEGERS(bits)                                                                        \
  typedef __INT##bits##_TYPE__ int##bits##_t, __hip_int##bits##_t;                                 \
  typedef __UINT##bits##_TYPE__ uint##bits##_t, __hip_uint##bits##_t;                              \
  namespace __hip_internal {                                                                       \
  using ::int##bits##_t;                                                                           \
  using ::uint##bits##_t;                                                                          \
  }
__UK_INTEGERS(8)
__UK_INTEGERS(16)
__UK_INTEGERS(32)
__UK_INTEGERS(64)

#ifndef __UK_PLAIN
typedef unsigned long long ullong;
typedef long clock_t;
namespace std {
using ::clock_t, ::int32_t, ::int64_t, ::ptrdiff_t, ::size_t, ::uint32_t, ::uint64_t;
}
#endif

#ifndef NULL
#define NULL __null
#endif
