/* One path's latencies over time: the last minute by the second, and the whole run in columns. */
#pragma once

#include "core/engine/snapshot.h"

/* Zeroed, it is empty. Only the newest second is a full histogram; the rest are sparse. */
struct series {
    int64_t second; /* of `newest` */
    struct histogram newest;
    struct time_slot past[RECENT_SECONDS];
    int64_t past_second[RECENT_SECONDS];
    struct timeline timeline;
};

/* A time before the newest second counts in that second. `start_ns` is that of the run. */
void series_add(struct series *series, int64_t start_ns, int64_t time_ns, int64_t latency_ns);

/* Each of these adds to what its last argument holds, so that copies of a program pool. */
void series_read_since(const struct series *series, int64_t first_second, struct histogram *into);
void series_read_recent(const struct series *series, int64_t now_ns,
                        struct time_slot into[RECENT_SECONDS]);
void series_read_timeline(const struct series *series, struct timeline *into);

void series_free(struct series *series);
void timeline_free(struct timeline *timeline);
