// `printf` for a ukernel under test. It appends to the runtime's buffer as clang's
// `-mprintf-kind=buffered` does: a word with the size, the format, and eight bytes for each number.

#include <ukforge/device.h>

/// Where the buffer's address is among the hidden arguments.
enum { PRINTF_BUFFER_OFFSET = 72 };

typedef struct {
  uk_u32 used, capacity;
  char entries[];
} Buffer;

/// Each of these writes at `at` unless `to` is null, and gives where the next one goes.
static uk_u32 put_string(UK_GLOBAL char *to, uk_u32 at, const char *text) {
  for (uk_u32 length = 0, has_ended = 0; !has_ended || length % 8; ++length, ++at) {
    char character = has_ended ? 0 : text[length];
    has_ended = !character;
    if (to)
      to[at] = character;
  }
  return at;
}

static uk_u32 put_number(UK_GLOBAL char *to, uk_u32 at, uk_u64 bits) {
  for (int byte = 0; to && byte < 8; ++byte)
    to[at + byte] = (char)(bits >> 8 * byte);
  return at + 8;
}

static bool is_among(char character, const char *set) {
  while (*set && *set != character)
    ++set;
  return *set;
}

static uk_u32 put_entry(UK_GLOBAL char *to, const char *format, __builtin_va_list arguments) {
  uk_u32 at = put_string(to, sizeof(uk_u32), format);
  bool is_open = false, is_long = false;
  for (; *format; ++format) {
    if (!is_open || *format == '%') {
      is_open = !is_open && *format == '%';
      is_long = false;
      continue;
    }
    is_long |= is_among(*format, "ljztp");
    if (*format == 's')
      at = put_string(to, at, __builtin_va_arg(arguments, const char *));
    else if (is_among(*format, "aAeEfFgG"))
      at = put_number(to, at, __builtin_bit_cast(uk_u64, __builtin_va_arg(arguments, double)));
    else if (is_long && is_among(*format, "diouxXp"))
      at = put_number(to, at, __builtin_va_arg(arguments, uk_u64));
    else if (is_among(*format, "*cdiouxX"))
      at = put_number(to, at, __builtin_va_arg(arguments, uk_u32));
    is_open = is_among(*format, "-+ #0123456789.*hljztL");
  }
  return at;
}

// A kernel of the user's own may define another.
__attribute__((weak)) int printf(const char *format, ...) {
  UK_CONSTANT char *hidden = (UK_CONSTANT char *)__builtin_amdgcn_implicitarg_ptr();
  UK_GLOBAL Buffer *buffer = *(UK_GLOBAL Buffer * UK_CONSTANT *)(hidden + PRINTF_BUFFER_OFFSET);
  __builtin_va_list arguments;
  __builtin_va_start(arguments, format);
  uk_u32 size = put_entry(0, format, arguments);
  __builtin_va_end(arguments);
  uk_u32 start = __atomic_fetch_add(&buffer->used, size, __ATOMIC_RELAXED);
  if (start + size > buffer->capacity)
    return -1;
  __builtin_va_start(arguments, format);
  put_entry(buffer->entries + start, format, arguments);
  __builtin_va_end(arguments);
  *(UK_GLOBAL uk_u32 *)(buffer->entries + start) = size << 2;
  return 0;
}
