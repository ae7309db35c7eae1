/* A device's busy share: the union of the intervals in which it ran commands. */
#pragma once

#include "core/model/model.h"

enum { BUSY_INTERVALS_MAX = 262144 };

struct interval {
    int64_t begin_ns, end_ns;
};

/* Times are not negative. */
struct busy {
    const char *id, *name; /* interned */
    int64_t from_ns;       /* the share is published up to here */
    int64_t blind_ns;      /* the device may have been at work, unseen, up to here */
    int64_t untimed_ns;    /* when a command last completed with no times; 0 once all have them */
    int64_t known_ns;      /* no interval still to come begins before this */
    int64_t told_ns;       /* when the model last heard of the device */

    struct interval *intervals; /* rising and apart, none before `from_ns` */
    size_t count, capacity;
};

void busy_add(struct busy *busy, int64_t begin_ns, int64_t end_ns);

/* Gives the model each whole second up to `known_ns`; with `last`, the rest as well. */
void busy_publish(struct busy *busy, struct model *model, bool last);

void busy_free(struct busy *busy);
