/* The CPU plugin's view of control groups: quotas, throttling and memory limits. */
#pragma once

#include "plugins/devices/sysfs.h"

enum { CGROUPS_MAX = 16 };

struct cgroup {
    char folder[SYS_PATH_BYTES];
    size_t name_at; /* in `folder`, past the mount point */
    struct metric quota_cores, memory_limit;
};

/* The groups that put a limit on a watched process. Zeroed, it is empty. */
struct cgroups {
    struct cgroup items[CGROUPS_MAX];
    size_t count;
};

/* Adds a part for each such group to the CPU's sample. */
void cgroups_sample(struct cgroups *groups, struct sweep *sweep, struct device_sample *cpu);
