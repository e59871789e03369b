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

#define __UK_UPDATE(name, builtin, sign)                                                           \
  template <int _Scope, class _T> __UK_DEVICE _T name(_T *__at, __UK_AS(_T) __value) {             \
    if constexpr (__is_floating_point(_T)) {                                                       \
      __UK_FLOAT_MEMORY { return builtin(__at, sign __value, __ATOMIC_RELAXED, _Scope); }          \
    } else if constexpr (_Scope == __UK_SYSTEM) {                                                  \
      __UK_ANY_MEMORY { return builtin(__at, sign __value, __ATOMIC_RELAXED, _Scope); }            \
    } else {                                                                                       \
      return builtin(__at, sign __value, __ATOMIC_RELAXED, _Scope);                                \
    }                                                                                              \
  }
__UK_UPDATE(__uk_atomicAdd, __hip_atomic_fetch_add, )
__UK_UPDATE(__uk_atomicSub, __hip_atomic_fetch_add, -)
__UK_UPDATE(__uk_atomicAnd, __hip_atomic_fetch_and, )
__UK_UPDATE(__uk_atomicOr, __hip_atomic_fetch_or, )
__UK_UPDATE(__uk_atomicXor, __hip_atomic_fetch_xor, )
__UK_UPDATE(__uk_atomicExch, __hip_atomic_exchange, )
__UK_UPDATE(__uk_fetch_min, __hip_atomic_fetch_min, )
__UK_UPDATE(__uk_fetch_max, __hip_atomic_fetch_max, )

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
// A NaN neither replaces a number nor is replaced.
#define __UK_EXTREME(name, for_integers, beats)                                                    \
  template <int _Scope, class _T> __UK_DEVICE _T name(_T *__at, __UK_AS(_T) __value) {             \
    if constexpr (__is_floating_point(_T)) {                                                       \
      _T __old = __hip_atomic_load(__at, __ATOMIC_RELAXED, _Scope);                                \
      bool __wins_tie = __UK_PREFERS_MINUS_ZERO && __value == 0 && __builtin_signbit(__value);     \
      while ((__value beats __old || (__wins_tie && __old == 0)) &&                                \
             !__uk_replace<_Scope>(__at, __old, __value)) {                                        \
      }                                                                                            \
      return __old;                                                                                \
    } else {                                                                                       \
      return for_integers<_Scope>(__at, __value);                                                  \
    }                                                                                              \
  }
__UK_EXTREME(__uk_atomicMin, __uk_fetch_min, <)
__UK_EXTREME(__uk_atomicMax, __uk_fetch_max, >)

#define __UK_ATOMIC(start, type, operand, name)                                                    \
  start __UK_DEVICE type name(type *__at, operand __value) {                                       \
    return __uk_##name<__UK_AGENT>(__at, __value);                                                 \
  }                                                                                                \
  start __UK_DEVICE type name##_system(type *__at, operand __value) {                              \
    return __uk_##name<__UK_SYSTEM>(__at, __value);                                                \
  }
#define __UK_SWAP(start, type, operand, name, scope)                                               \
  start __UK_DEVICE type name(type *__at, operand __old, operand __new) {                          \
    return __uk_replace<scope>(__at, __old, __new), __old;                                         \
  }
#define __UK_ORDERED(...) __UK_ATOMIC(__VA_ARGS__, atomicMin) __UK_ATOMIC(__VA_ARGS__, atomicMax)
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

#define __UK_CHOSEN_SAFETY(type)                                                                   \
  __UK_DEVICE type unsafeAtomicAdd(type *__at, type __value) {                                     \
    return __hip_atomic_fetch_add(__at, __value, __ATOMIC_RELAXED, __UK_AGENT);                    \
  }                                                                                                \
  __UK_DEVICE type safeAtomicAdd(type *__at, type __value) {                                       \
    __UK_ANY_MEMORY { return __hip_atomic_fetch_add(__at, __value, __ATOMIC_RELAXED, __UK_AGENT); }\
  }
__UK_CHOSEN_SAFETY(float)
__UK_CHOSEN_SAFETY(double)
#endif

__UK_DEVICE uint atomicInc(uint *__at, uint __limit) {
  return __builtin_amdgcn_atomic_inc32(__at, __limit, __ATOMIC_RELAXED, "agent");
}
__UK_DEVICE uint atomicDec(uint *__at, uint __limit) {
  return __builtin_amdgcn_atomic_dec32(__at, __limit, __ATOMIC_RELAXED, "agent");
}
