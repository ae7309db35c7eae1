/* Counts the records of a log that could not be read, in one alert. */
#pragma once

#include "core/model/model.h"

/* Zeroed, there are none. */
struct malformed {
    uint64_t count;
    uint64_t alert_id;
    char lines[768]; /* the first few, each with its cause */
};

void malformed_add(struct malformed *malformed, struct model *model, uint64_t line,
                   const char *why);
