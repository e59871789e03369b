// What a reference sees before its first line. The runner adds `uk_test` and the ukernel's macros.

typedef __INT8_TYPE__ uk_i8;
typedef __INT16_TYPE__ uk_i16;
typedef __INT32_TYPE__ uk_i32;
typedef __INT64_TYPE__ uk_i64;
typedef __UINT8_TYPE__ uk_u8;
typedef __UINT16_TYPE__ uk_u16;
typedef __UINT32_TYPE__ uk_u32;
typedef __UINT64_TYPE__ uk_u64;
typedef _Float16 uk_f16;
typedef __bf16 uk_bf16;
typedef float uk_f32;
typedef double uk_f64;

// C has none of these types. As structs, their bits cannot be taken for their value.
#define UK_DECLARE_SMALL(name)                                                                     \
  typedef struct {                                                                                 \
    uk_u8 bits;                                                                                    \
  } uk_##name;                                                                                     \
  extern const uk_u64 uk_##name##_as_f64[256];                                                     \
  static inline double uk_##name##_value(uk_##name number) {                                       \
    return __builtin_bit_cast(double, uk_##name##_as_f64[number.bits]);                            \
  }
UK_DECLARE_SMALL(f8e4m3fn)
UK_DECLARE_SMALL(f8e5m2)
UK_DECLARE_SMALL(f8e4m3fnuz)
UK_DECLARE_SMALL(f8e5m2fnuz)
UK_DECLARE_SMALL(f8e8m0fnu)
UK_DECLARE_SMALL(f6e2m3fn)
UK_DECLARE_SMALL(f6e3m2fn)
UK_DECLARE_SMALL(f4e2m1fn)
UK_DECLARE_SMALL(i4)
UK_DECLARE_SMALL(u4)
typedef uk_f8e8m0fnu uk_e8m0;
typedef uk_f6e2m3fn uk_fp6;
typedef uk_f6e3m2fn uk_bf6;
typedef uk_f4e2m1fn uk_fp4;

static inline double uk_plain_value(double number) { return number; }

/// A number of any element type, as a double.
#define uk_value(number)                                                                           \
  _Generic((number),                                                                               \
      uk_f8e4m3fn: uk_f8e4m3fn_value,                                                              \
      uk_f8e5m2: uk_f8e5m2_value,                                                                  \
      uk_f8e4m3fnuz: uk_f8e4m3fnuz_value,                                                          \
      uk_f8e5m2fnuz: uk_f8e5m2fnuz_value,                                                          \
      uk_f8e8m0fnu: uk_f8e8m0fnu_value,                                                            \
      uk_f6e2m3fn: uk_f6e2m3fn_value,                                                              \
      uk_f6e3m2fn: uk_f6e3m2fn_value,                                                              \
      uk_f4e2m1fn: uk_f4e2m1fn_value,                                                              \
      uk_i4: uk_i4_value,                                                                          \
      uk_u4: uk_u4_value,                                                                          \
      default: uk_plain_value)(number)

/// 64 random bits, which follow from the seed and the case.
uk_u64 uk_random(void);
