#include "core/base/error.h"

#include <stdarg.h>

#include "core/base/text.h"

bool error_set(struct error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    text_vformat(err->text, sizeof(err->text), format, args);
    va_end(args);
    return false;
}
