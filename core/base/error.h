/* Failures travel as text that names the thing, the cause and the remedy. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

struct error {
    char text[1024]; /* empty while nothing has failed */
};

/* Always returns false, so that a caller can `return error_set(...)`. */
bool error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool error_is_set(const struct error *err)
{
    return err->text[0] != '\0';
}
