// Atomics. All are relaxed, and return the old value.

#pragma clang system_header

// From version 21, clang assumes that memory is the GPU's own and coarse-grained, where a bare
// instruction is enough. HIP assumes that only within the device: for integers, and on request.
#if __has_cpp_attribute(clang::atomic)
#define __UK_ANY_MEMORY [[clang::atomic(fine_grained_memory, remote_memory)]]
#else
#define __UK_ANY_MEMORY
#endif
#ifdef __AMDGCN_UNSAFE_FP_ATOMICS__
#define __UK_FLOAT_MEMORY
#else
#define __UK_FLOAT_MEMORY __UK_ANY_MEMORY
#endif
#define __UK_AGENT __HIP_MEMORY_SCOPE_AGENT
#define __UK_SYSTEM __HIP_MEMORY_SCOPE_SYSTEM
#if defined(__AMDGCN_UNSAFE_FP_ATOMICS__) && !defined(__gfx90a__)
#define __UK_SUM_SCOPE (__is_same(_T, double) ? __UK_SYSTEM : _Scope)
#else
#define __UK_SUM_SCOPE _Scope
#endif

#define __UK_UPDATE(name, builtin, sign, float_scope)                                              \
  template <int _Scope, class _T> __UK_DEVICE _T name(_T *__at, __UK_AS(_T) __value) {             \
    if constexpr (_Scope == __UK_SYSTEM) {                                                         \
      __UK_ANY_MEMORY { return builtin(__at, sign __value, __ATOMIC_RELAXED, _Scope); }            \
    } else if constexpr (__is_floating_point(_T)) {                                                \
      __UK_FLOAT_MEMORY { return builtin(__at, sign __value, __ATOMIC_RELAXED, float_scope); }     \
    } else {                                                                                       \
      return builtin(__at, sign __value, __ATOMIC_RELAXED, _Scope);                                \
    }                                                                                              \
  }
__UK_UPDATE(__uk_atomicAdd, __hip_atomic_fetch_add, , __UK_SUM_SCOPE)
__UK_UPDATE(__uk_atomicSub, __hip_atomic_fetch_add, -, __UK_SUM_SCOPE)
__UK_UPDATE(__uk_atomicAnd, __hip_atomic_fetch_and, , _Scope)
__UK_UPDATE(__uk_atomicOr, __hip_atomic_fetch_or, , _Scope)
__UK_UPDATE(__uk_atomicXor, __hip_atomic_fetch_xor, , _Scope)
__UK_UPDATE(__uk_atomicExch, __hip_atomic_exchange, , _Scope)
__UK_UPDATE(__uk_fetch_min, __hip_atomic_fetch_min, , _Scope)
__UK_UPDATE(__uk_fetch_max, __hip_atomic_fetch_max, , _Scope)

template <int _Scope, class _T> __UK_DEVICE bool __uk_replace(_T *__at, _T &__old, _T __new) {
  return __hip_atomic_compare_exchange_strong(__at, &__old, __new, __ATOMIC_RELAXED,
                                              __ATOMIC_RELAXED, _Scope);
}

#ifdef __AMDGCN_UNSAFE_FP_ATOMICS__
#define __UK_PREFERS_MINUS_ZERO false
#else
/// HIP's minimum, and its maximum too, puts -0 in the place of +0.
#define __UK_PREFERS_MINUS_ZERO _Scope == __UK_AGENT
#endif
#if defined(__AMDGCN_UNSAFE_FP_ATOMICS__) && (defined(__gfx90a__) || defined(__gfx942__))
#define __UK_HAS_INSTRUCTION (__is_same(_T, double) && _Scope == __UK_AGENT)
#else
#define __UK_HAS_INSTRUCTION false
#endif
// A NaN neither replaces a number nor is replaced. At system scope, HIP returns the float that
// wins.
#define __UK_EXTREME(name, instruction, beats)                                                     \
  template <int _Scope, class _T> __UK_DEVICE _T name(_T *__at, __UK_AS(_T) __value) {             \
    if constexpr (__is_floating_point(_T) && !__UK_HAS_INSTRUCTION) {                              \
      _T __old = __hip_atomic_load(__at, __ATOMIC_RELAXED, _Scope);                                \
      bool __wins_tie = __UK_PREFERS_MINUS_ZERO && __value == 0 && __builtin_signbit(__value);     \
      while ((__value beats __old || (__wins_tie && __old == 0)) &&                                \
             !__uk_replace<_Scope>(__at, __old, __value)) {                                        \
      }                                                                                            \
      return _Scope == __UK_SYSTEM && __value beats __old ? __value : __old;                       \
    } else {                                                                                       \
      return instruction<_Scope>(__at, __value);                                                   \
    }                                                                                              \
  }
__UK_EXTREME(__uk_atomicMin, __uk_fetch_min, <)
__UK_EXTREME(__uk_atomicMax, __uk_fetch_max, >)

#define __UK_ATOMIC(start, type, operand, name) __UK_ATOMIC_GIVING(type, start, type, operand, name)
#define __UK_ATOMIC_GIVING(result, start, type, operand, name)                                     \
  start __UK_DEVICE result name(type *__at, operand __value) {                                     \
    return __uk_##name<__UK_AGENT>(__at, __value);                                                 \
  }                                                                                                \
  start __UK_DEVICE type name##_system(type *__at, operand __value) {                              \
    return __uk_##name<__UK_SYSTEM>(__at, __value);                                                \
  }
#define __UK_SWAP(start, type, operand, name, scope)                                               \
  start __UK_DEVICE type name(type *__at, operand __old, operand __new) {                          \
    return __uk_replace<scope>(__at, __old, __new), __old;                                         \
  }
/// HIP's minimum of two `unsigned long`s is an `unsigned long long`.
template <class _T>
using __uk_minimum = typename __hip_internal::conditional<__is_same(_T, ulong), __uk_ull, _T>::type;
#define __UK_ORDERED(start, type, operand)                                                         \
  __UK_ATOMIC_GIVING(__uk_minimum<type>, start, type, operand, atomicMin)                          \
  __UK_ATOMIC(start, type, operand, atomicMax)
#define __UK_NUMERIC(...)                                                                          \
  __UK_ORDERED(__VA_ARGS__)                                                                        \
  __UK_ATOMIC(__VA_ARGS__, atomicAdd)                                                              \
  __UK_ATOMIC(__VA_ARGS__, atomicSub)                                                              \
  __UK_ATOMIC(__VA_ARGS__, atomicExch)                                                             \
  __UK_SWAP(__VA_ARGS__, atomicCAS, __UK_AGENT)                                                    \
  __UK_SWAP(__VA_ARGS__, atomicCAS_system, __UK_SYSTEM)
#define __UK_INTEGRAL(...)                                                                         \
  __UK_NUMERIC(__VA_ARGS__)                                                                        \
  __UK_ATOMIC(__VA_ARGS__, atomicAnd)                                                              \
  __UK_ATOMIC(__VA_ARGS__, atomicOr)                                                               \
  __UK_ATOMIC(__VA_ARGS__, atomicXor)

#ifdef __UK_PLAIN
template <class _T> using __uk_operand = __UK_AS(_T);
__UK_INTEGRAL(template <class _T>, _T, __uk_operand<_T>)
#else
__UK_INTEGRAL(, int, int)
__UK_INTEGRAL(, uint, uint)
__UK_INTEGRAL(, ulong, ulong)
__UK_INTEGRAL(, __uk_ull, __uk_ull)
__UK_ORDERED(, __uk_ll, __uk_ll)
__UK_NUMERIC(, float, float)
__UK_NUMERIC(, double, double)

#define __UK_SUM(name, type, memory, scope)                                                        \
  __UK_DEVICE type name(type *__at, type __value) {                                                \
    memory { return __hip_atomic_fetch_add(__at, __value, __ATOMIC_RELAXED, scope); }              \
  }
__UK_SUM(safeAtomicAdd, float, __UK_ANY_MEMORY, __UK_AGENT)
__UK_SUM(safeAtomicAdd, double, __UK_ANY_MEMORY, __UK_AGENT)
// HIP takes the risk only on gfx90a. From gfx942 on, there is none within the device.
#if defined(__gfx90a__) && __has_cpp_attribute(clang::atomic)
__UK_SUM(unsafeAtomicAdd, float, [[clang::atomic(ignore_denormal_mode)]], __UK_AGENT)
__UK_SUM(unsafeAtomicAdd, double, , __UK_AGENT)
#else
__UK_SUM(unsafeAtomicAdd, float, __UK_FLOAT_MEMORY, __UK_AGENT)
__UK_SUM(unsafeAtomicAdd, double, , __UK_SYSTEM)
#endif
#endif

__UK_DEVICE uint atomicInc(uint *__at, uint __limit) {
  return __builtin_amdgcn_atomic_inc32(__at, __limit, __ATOMIC_RELAXED, "agent");
}
__UK_DEVICE uint atomicDec(uint *__at, uint __limit) {
  return __builtin_amdgcn_atomic_dec32(__at, __limit, __ATOMIC_RELAXED, "agent");
}
