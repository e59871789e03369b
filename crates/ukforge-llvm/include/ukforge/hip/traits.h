// The type traits that hipRTC declares, in `std` and again in `__hip_internal`.

#pragma clang system_header

template <bool, class _T> struct __uk_if;
template <class _T> struct __uk_if<true, _T> {
  typedef _T __type;
};
/// `type`, in a template that only exists under the condition.
#define __UK_IF(type, ...) typename __uk_if<(__VA_ARGS__), type>::__type
/// A parameter that converts to `type`, and has no say in deducing it.
#define __UK_AS(type) __UK_IF(type, true)

template <class _T, class... _Others> struct __uk_is_one_of {
  static constexpr bool __value = (__is_same(_T, _Others) || ...);
};
// Unlike the standard's, these are false for a type that is `const`, and for any that is not named.
#define __UK_IS_INTEGER(type)                                                                      \
  __uk_is_one_of<type, bool, char, signed char, uchar, wchar_t, short, ushort, int, uint, long,    \
                 ulong, __uk_ll, __uk_ull>::__value
#define __UK_IS_NUMBER(type) (__UK_IS_INTEGER(type) || __uk_is_one_of<type, float, double>::__value)

#define __UK_TRAIT(name, ...)                                                                      \
  template <class _T> struct name : bool_constant<(__VA_ARGS__)> {}
#define __UK_TRAITS                                                                                \
  template <class _T, _T __constant> struct integral_constant {                                    \
    static constexpr _T value = __constant;                                                        \
    typedef _T value_type;                                                                         \
    typedef integral_constant type;                                                                \
    constexpr operator _T() const { return value; }                                                \
    constexpr _T operator()() const { return value; }                                              \
  };                                                                                               \
  template <class _T, _T __constant> constexpr _T integral_constant<_T, __constant>::value;        \
  template <bool __constant> using bool_constant = integral_constant<bool, __constant>;            \
  typedef bool_constant<true> true_type;                                                           \
  typedef bool_constant<false> false_type;                                                         \
  template <bool __constant> struct true_or_false_type : bool_constant<__constant> {};             \
  template <bool, class = void> struct enable_if {};                                               \
  template <class _T> struct enable_if<true, _T> {                                                 \
    typedef _T type;                                                                               \
  };                                                                                               \
  template <class _A, class _B> struct is_same : bool_constant<__is_same(_A, _B)> {};              \
  __UK_TRAIT(is_integral, __UK_IS_INTEGER(_T));                                                    \
  __UK_TRAIT(is_arithmetic, __UK_IS_NUMBER(_T));                                                   \
  __UK_TRAIT(is_floating_point, __uk_is_one_of<_T, float, double, long double>::__value);          \
  template <class _T, bool = is_arithmetic<_T>::value> struct is_signed : false_type {};           \
  template <class _T> struct is_signed<_T, true> : bool_constant<(_T(-1) < _T(0))> {};

namespace __hip_internal {
__UK_TRAITS
__UK_TRAIT(is_standard_layout, __is_standard_layout(_T));
__UK_TRAIT(is_trivial, __is_trivial(_T));
template <bool, class _T, class> struct conditional {
  typedef _T type;
};
template <class _T, class _F> struct conditional<false, _T, _F> {
  typedef _F type;
};
} // namespace __hip_internal

#ifndef __UK_PLAIN
namespace std {
__UK_TRAITS
__UK_TRAIT(is_scalar, __is_scalar(_T));
template <> struct is_floating_point<_Float16> : true_type {};
template <class _A, class _B> struct is_convertible : bool_constant<__is_convertible(_A, _B)> {};

template <class _C> struct char_traits;
template <class _C, class = char_traits<_C>> class basic_istream;
template <class _C, class = char_traits<_C>> class basic_ostream;
typedef basic_istream<char> istream;
typedef basic_ostream<char> ostream;
} // namespace std
#endif
