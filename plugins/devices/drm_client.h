/* The usage figures that a DRM or accel driver puts in /proc/PID/fdinfo/N. */
#pragma once

#include "core/model/device_sample.h"

enum { DRM_ENGINES_MAX = 16 };

struct drm_count {
    uint64_t value;
    bool given;
};

struct drm_engine {
    char name[32];
    struct drm_count busy_ns, cycles, total_cycles, max_hz;
    uint64_t capacity; /* engines in the group; at least 1 */
};

struct drm_client {
    char driver[32];
    char device[DEVICE_ID_BYTES]; /* the PCI address, or else the driver */
    uint64_t id;
    struct drm_engine engines[DRM_ENGINES_MAX];
    size_t engine_count;
    struct metric memory; /* bytes, over all regions */
    bool own_memory;      /* some of it is on the card */
};

/* False if `text`, which is cut up in place, is not of a DRM client. */
bool drm_client_parse(char *text, struct drm_client *client);
