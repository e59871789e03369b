#ifndef UKFORGE_ARCHIVE_V1
#define UKFORGE_ARCHIVE_V1

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__cplusplus) && __cplusplus >= 201103L
#define UKFORGE_ARCHIVE_NULL nullptr
#else
#define UKFORGE_ARCHIVE_NULL NULL
#endif

/* Every set of ukernels shares these types. All that they point to is constant, lives as long as
   the program, and may be read from any thread. */

/* A `<ukernel>_query_*` function, which is in its ukernel's bitcode. */
typedef struct ukforge_archive_query {
  const char *name;
  const char *signature;
} ukforge_archive_query;

/* One ukernel, built for one arch. */
typedef struct ukforge_archive_entry {
  const char *name;
  /* In LLVM's notation, such as "void (ptr, i64)". */
  const char *signature;
  /* An LLVM module, aligned to at least 8 bytes. */
  const uint8_t *bitcode;
  size_t size;
  const ukforge_archive_query *queries;
  size_t query_count;
  uint32_t wave_size;
  /* The oldest LLVM that is sure to read the bitcode. */
  uint32_t llvm_major, llvm_minor, llvm_patch;
  /* BLAKE3, of the bitcode. */
  uint8_t hash[32];
} ukforge_archive_entry;

/* The table of contents of one arch. */
typedef struct ukforge_archive {
  /* 1, plus UKFORGE_ARCHIVE_HAS_EXTERNAL if an entry leaves a symbol to the consumer. */
  uint32_t format_version;
  uint32_t wave_size;
  /* The version that the manifest asks for, or 0. The bitcode suits any. */
  uint32_t code_object_version;
  uint32_t count;
  /* Such as "gfx90a". */
  const char *arch;
  /* Such as "gfx90a:xnack-". */
  const char *target;
  /* For a generic arch, the processors that run its code, with spaces between. Otherwise "". */
  const char *members;
  /* Sorted by name, as strcmp sorts. */
  const ukforge_archive_entry *entries;
} ukforge_archive;

/* The ukernel called `name`, or NULL. */
static inline const ukforge_archive_entry *ukforge_archive_get(const ukforge_archive *archive,
                                                               const char *name) {
  size_t low = 0, high = archive->count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    int order = strcmp(name, archive->entries[middle].name);
    if (order == 0)
      return &archive->entries[middle];
    if (order < 0)
      high = middle;
    else
      low = middle + 1;
  }
  return UKFORGE_ARCHIVE_NULL;
}

/* Whether `list` holds the first `length` bytes of `item` between two of the `separators`. */
static inline int ukforge_archive_lists_(const char *list, const char *separators, const char *item,
                                         size_t length) {
  while (*list) {
    size_t own = strcspn(list, separators);
    if (own == length && own > 0 && strncmp(list, item, length) == 0)
      return 1;
    list += list[own] ? own + 1 : own;
  }
  return 0;
}

/* Whether the archive's code runs on `target`: an arch such as "gfx942", or a target id such as
   "gfx942:sramecc+:xnack-". Wave size and LLVM version are for the caller to compare. */
static inline int ukforge_archive_serves(const ukforge_archive *archive, const char *target) {
  size_t length = strcspn(target, ":");
  const char *feature = strchr(archive->target, ':');
  if (!ukforge_archive_lists_(archive->arch, " ", target, length) &&
      !ukforge_archive_lists_(archive->members, " ", target, length))
    return 0;
  for (; feature; feature = strchr(feature + 1, ':'))
    if (!ukforge_archive_lists_(target, ":", feature + 1, strcspn(feature + 1, ":")))
      return 0;
  return 1;
}

/* The first ukernel called `name` in those `archives` that serve `target`, or NULL.
   The array ends with NULL. */
static inline const ukforge_archive_entry *
ukforge_archive_find(const ukforge_archive *const *archives, const char *target, const char *name) {
  const ukforge_archive_entry *found = UKFORGE_ARCHIVE_NULL;
  for (; *archives && !found; ++archives)
    if (ukforge_archive_serves(*archives, target))
      found = ukforge_archive_get(*archives, name);
  return found;
}

#endif

#ifndef UKFORGE_ARCHIVE_HAS_EXTERNAL
#define UKFORGE_ARCHIVE_HAS_EXTERNAL 256u

/* The symbol at `index` among those that `entry` leaves for the consumer to define, or NULL past
   the last. `entry` is from one of the `archives`, whose array ends with NULL. */
static inline const char *ukforge_archive_external(const ukforge_archive *const *archives,
                                                   const ukforge_archive_entry *entry,
                                                   size_t index) {
  for (; *archives; ++archives) {
    /* They follow the queries, with no signatures, up to a row with no name. */
    if (((*archives)->format_version & UKFORGE_ARCHIVE_HAS_EXTERNAL) &&
        ukforge_archive_get(*archives, entry->name) == entry) {
      const ukforge_archive_query *row = entry->queries + entry->query_count;
      for (; row->name && index > 0; --index)
        ++row;
      return row->name;
    }
  }
  return UKFORGE_ARCHIVE_NULL;
}

#endif
