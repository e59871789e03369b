// `hip_bfloat16`, the older of HIP's two such types. The other is in <hip/hip_bf16.h>.

#ifndef __UK_HIP_BFLOAT16_H
#define __UK_HIP_BFLOAT16_H
#pragma clang system_header

/// Rounds to nearest with integers, which also keeps the compiler from fusing across it.
__UK_PURE ushort __uk_to_bfloat16(float __x) {
  uint __bits = __float_as_uint(__x);
  bool __is_finite = ~__bits & 0x7f800000;
  // A NaN whose payload is all in the low half must not become an infinity.
  return __is_finite ? (__bits + 0x7fff + (__bits >> 16 & 1)) >> 16
                     : __bits >> 16 | ((__bits & 0xffff) != 0);
}

#ifndef __UK_PLAIN
struct hip_bfloat16 {
  ushort data;
  enum truncate_t { truncate };
  hip_bfloat16() = default;
  explicit constexpr hip_bfloat16(float __x) : data(__uk_to_bfloat16(__x)) {}
  explicit constexpr hip_bfloat16(float __x, truncate_t)
      : data(__x == __x ? __float_as_uint(__x) >> 16 : __uk_to_bfloat16(__x)) {}
  constexpr operator float() const { return __uint_as_float(uint(data) << 16); }
  __UK_ANYWHERE hip_bfloat16 &operator=(const float &__x) { return *this = hip_bfloat16(__x); }
  static constexpr hip_bfloat16 round_to_bfloat16(float __x) { return hip_bfloat16(__x); }
};

#define __UK_BFLOAT16_OPERATOR(op, assign)                                                         \
  __UK_ANYWHERE hip_bfloat16 operator op(hip_bfloat16 __a, hip_bfloat16 __b) {                     \
    return hip_bfloat16(float(__a) op float(__b));                                                 \
  }                                                                                                \
  __UK_ANYWHERE hip_bfloat16 &operator assign(hip_bfloat16 &__a, hip_bfloat16 __b) {               \
    return __a = __a op __b;                                                                       \
  }
__UK_BFLOAT16_OPERATOR(+, +=)
__UK_BFLOAT16_OPERATOR(-, -=)
__UK_BFLOAT16_OPERATOR(*, *=)
__UK_BFLOAT16_OPERATOR(/, /=)
__UK_ANYWHERE hip_bfloat16 operator+(hip_bfloat16 __a) { return __a; }
__UK_ANYWHERE hip_bfloat16 operator-(hip_bfloat16 __a) { return __a.data ^= 0x8000, __a; }

// As in HIP, these hold for a NaN. The other comparisons are those of floats.
__UK_PURE bool operator<=(hip_bfloat16 __a, hip_bfloat16 __b) { return !(__a > __b); }
__UK_PURE bool operator>=(hip_bfloat16 __a, hip_bfloat16 __b) { return !(__a < __b); }

namespace std {
__UK_PURE bool isinf(hip_bfloat16 __a) { return (__a.data & 0x7fff) == 0x7f80; }
__UK_PURE bool isnan(hip_bfloat16 __a) { return (__a.data & 0x7fff) > 0x7f80; }
} // namespace std
#endif

#endif // __UK_HIP_BFLOAT16_H
