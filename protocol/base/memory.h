/* Allocation that cannot fail. What peers can make us hold is bounded, so running out is fatal. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define HP_COUNT(array) (sizeof(array) / sizeof(array)[0])
#define HP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define HP_MAX(a, b) ((a) > (b) ? (a) : (b))
#define HP_ORDER(a, b) (((a) > (b)) - ((a) < (b))) /* As qsort wants it. */
#define HP_PRINTF(format_at) __attribute__((format(printf, (format_at), (format_at) + 1)))
#define HP_NEVER_NULL __attribute__((returns_nonnull))

/* The struct that holds `pointer` as its `field`. */
#define HP_OWNER(pointer, type, field) ((type *)(void *)((char *)(pointer)-offsetof(type, field)))

HP_NEVER_NULL void *hp_alloc(size_t size); /* Zeroed. */
HP_NEVER_NULL void *hp_realloc(void *block, size_t size);
/* Makes room for two more in an array of `count` items, which must only ever grow by this, one at a time. */
HP_NEVER_NULL void *hp_grow(void *array, size_t count, size_t item_size);
HP_NEVER_NULL char *hp_strdup(const char *text);
HP_NEVER_NULL char *hp_strndup(const char *text, size_t length);
HP_NEVER_NULL HP_PRINTF(1) char *hp_format(const char *format, ...);
HP_NEVER_NULL char *hp_vformat(const char *format, va_list arguments);

/* Returns what a library has just allocated. */
HP_NEVER_NULL void *hp_allocated(void *block);
