/* What the processors and accelerators are doing. */
#pragma once

#include <stddef.h>

#include "core/base/units.h"

struct device {
    char name[32];                                                      /* CPU, GPU0, NPU0 */
    char plugin[16];                                                    /* that measured it */
    struct metric busy_percent, memory_used_bytes, temperature_celsius; /* the newest readings */
    char unavailable[160];                                              /* why busy is unknown */
};

/* Zeroed, it is empty. */
struct devices {
    struct device *items; /* the CPU first */
    size_t count;
};

void devices_free(struct devices *devices);
