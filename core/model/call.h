/* API calls, kernels, transfers and ranges, summed by name. */
#pragma once

#include <stddef.h>

/* Zeroed, it is empty. */
struct calls {
    struct call **items;
    size_t count;
};

void calls_reset(struct calls *calls); /* clears the figures; records stay valid */
void calls_free(struct calls *calls);
