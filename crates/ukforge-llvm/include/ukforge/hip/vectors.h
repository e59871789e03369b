// `float4` and its kin. The template has the name that HIP gives it, so that symbols are the same.

#pragma clang system_header

template <class _T, unsigned _N> struct HIP_vector_type;

#ifdef __UK_PLAIN
#define __UK_MEMBERS(count, ...) _T __VA_ARGS__;
#else
/// Three elements take the room of three, which clang's own vectors do not.
template <class _T, unsigned _N> struct __uk_native {
  typedef _T __type __attribute__((ext_vector_type(_N)));
};
template <class _T> struct __uk_native<_T, 3> {
  struct __type {
    _T d[3];
    __UK_ANYWHERE _T &operator[](unsigned __at) { return d[__at]; }
    constexpr _T operator[](unsigned __at) const { return d[__at]; }
  };
};

// One argument fills every element.
#define __UK_MEMBERS(count, ...)                                                                   \
  typedef _T value_type;                                                                           \
  typedef typename __uk_native<_T, count>::__type Native_vec_;                                     \
  union {                                                                                          \
    struct {                                                                                       \
      _T __VA_ARGS__;                                                                              \
    };                                                                                             \
    Native_vec_ data;                                                                              \
  };                                                                                               \
  HIP_vector_type() = default;                                                                     \
  template <class _A, __UK_IF(int, __is_convertible(_A, _T)) = 0>                                  \
  explicit constexpr HIP_vector_type(_A __all)                                                     \
      : HIP_vector_type(__uk_each(), _T(__all), _T(__all), _T(__all), _T(__all)) {}                \
  template <class... _A, __UK_IF(int, sizeof...(_A) == count && count > 1) = 0>                    \
  constexpr HIP_vector_type(_A... __each) : HIP_vector_type(__uk_each(), _T(__each)...) {}         \
  constexpr HIP_vector_type(__uk_each, _T __x, _T __y, _T __z = {}, _T __w = {})                   \
      : __UK_INITIALISE_##count {}
#define __UK_INITIALISE_1 x(__x)
#define __UK_INITIALISE_2 x(__x), y(__y)
#define __UK_INITIALISE_3 x(__x), y(__y), z(__z)
#define __UK_INITIALISE_4 x(__x), y(__y), z(__z), w(__w)
struct __uk_each {};
#endif

// clang-format off
template <class _T> struct HIP_vector_type<_T, 1> { __UK_MEMBERS(1, x) };
template <class _T> struct alignas(2 * sizeof(_T)) HIP_vector_type<_T, 2> { __UK_MEMBERS(2, x, y) };
template <class _T> struct HIP_vector_type<_T, 3> { __UK_MEMBERS(3, x, y, z) };
template <class _T> struct alignas(4 * sizeof(_T)) HIP_vector_type<_T, 4> {
  __UK_MEMBERS(4, x, y, z, w)
};

#define __UK_VECTOR(name, type, count, parameters, ...)                                            \
  typedef HIP_vector_type<type, count> name##count;                                                \
  __UK_MAKER constexpr name##count make_##name##count parameters { return name##count{__VA_ARGS__}; }
#ifdef __UK_PLAIN
#define __UK_MAKER template <class = void>
#else
#define __UK_MAKER __UK_ANYWHERE
#endif
#define __UK_VECTORS(name, type)                                                                   \
  __UK_VECTOR(name, type, 1, (type __x), __x)                                                      \
  __UK_VECTOR(name, type, 2, (type __x, type __y), __x, __y)                                       \
  __UK_VECTOR(name, type, 3, (type __x, type __y, type __z), __x, __y, __z)                        \
  __UK_VECTOR(name, type, 4, (type __x, type __y, type __z, type __w), __x, __y, __z, __w)
__UK_VECTORS(char, char) __UK_VECTORS(uchar, uchar)
__UK_VECTORS(short, short) __UK_VECTORS(ushort, ushort)
__UK_VECTORS(int, int) __UK_VECTORS(uint, uint)
__UK_VECTORS(long, long) __UK_VECTORS(ulong, ulong)
__UK_VECTORS(longlong, __uk_ll) __UK_VECTORS(ulonglong, __uk_ull)
__UK_VECTORS(float, float) __UK_VECTORS(double, double);
// clang-format on

#define __UK_V HIP_vector_type<_T, _N>
#define __UK_ON_VECTORS template <class _T, unsigned _N> __UK_ANYWHERE
#define __UK_EACH for (unsigned __at = 0; __at < _N; ++__at)
#define __UK_AT(vector) ((_T *)&vector)[__at]

__UK_ON_VECTORS __UK_V __uk_spread(__UK_V __vector, __UK_AS(_T) __scalar) {
  __UK_EACH __UK_AT(__vector) = __scalar;
  return __vector;
}

/// An operator on two vectors also takes a scalar for either.
#define __UK_WITH_SCALARS(result, op)                                                              \
  __UK_ON_VECTORS result operator op(__UK_V __a, __UK_AS(_T) __b) {                                \
    return __a op __uk_spread(__a, __b);                                                           \
  }                                                                                                \
  __UK_ON_VECTORS result operator op(__UK_AS(_T) __a, __UK_V __b) {                                \
    return __uk_spread(__b, __a) op __b;                                                           \
  }
#define __UK_OPERATOR(op, assign)                                                                  \
  __UK_ON_VECTORS __UK_V operator op(__UK_V __a, __UK_V __b) {                                     \
    __UK_EACH __UK_AT(__a) assign __UK_AT(__b);                                                    \
    return __a;                                                                                    \
  }                                                                                                \
  __UK_WITH_SCALARS(__UK_V, op)                                                                    \
  template <class _T, unsigned _N, class _B>                                                       \
  __UK_ANYWHERE __UK_V &operator assign(__UK_V &__a, _B __b) {                                     \
    return __a = ::operator op<_T, _N>(__a, __b);                                                  \
  }
#define __UK_UNARY_OPERATOR(op)                                                                    \
  __UK_ON_VECTORS __UK_V operator op(__UK_V __a) {                                                 \
    __UK_EACH __UK_AT(__a) = op __UK_AT(__a);                                                      \
    return __a;                                                                                    \
  }
#define __UK_STEP(op, assign)                                                                      \
  __UK_ON_VECTORS __UK_V &operator op(__UK_V &__a) { return __a assign 1; }                        \
  __UK_ON_VECTORS __UK_V operator op(__UK_V &__a, int) {                                           \
    __UK_V __old = __a;                                                                            \
    return op __a, __old;                                                                          \
  }

__UK_OPERATOR(+, +=)
__UK_OPERATOR(-, -=)
__UK_OPERATOR(*, *=)
__UK_OPERATOR(/, /=)
__UK_OPERATOR(%, %=)
__UK_OPERATOR(&, &=)
__UK_OPERATOR(|, |=)
__UK_OPERATOR(^, ^=)
__UK_OPERATOR(<<, <<=)
__UK_OPERATOR(>>, >>=)
__UK_UNARY_OPERATOR(-)
__UK_UNARY_OPERATOR(~)
__UK_STEP(++, +=)
__UK_STEP(--, -=)

__UK_ON_VECTORS bool operator==(__UK_V __a, __UK_V __b) {
  bool __is_same_so_far = true;
  __UK_EACH __is_same_so_far &= __UK_AT(__a) == __UK_AT(__b);
  return __is_same_so_far;
}
__UK_ON_VECTORS bool operator!=(__UK_V __a, __UK_V __b) { return !(__a == __b); }
__UK_WITH_SCALARS(bool, ==)
__UK_WITH_SCALARS(bool, !=)
