/* The figures of one route: what is kept of the samples that it has given. */
#pragma once

#include "core/engine/ledger.h"
#include "core/engine/series.h"

struct extremes {
    uint64_t min_frame, max_frame; /* numbered from 1 */
};

struct figures {
    size_t length; /* stages */
    uint64_t seen;
    bool inferred;

    struct slow_frame *held; /* a ring of the last --skip-last samples */
    size_t held_capacity;
    uint64_t held_count;

    uint64_t measured;
    int64_t first_ns, last_ns;
    int64_t min_ns, max_ns;
    struct extremes extremes;
    struct histogram warm_up, steady;
    struct series series;
    struct ledger splits; /* each stage's wait, then its work */
    struct slow_frame slowest[WORST_FRAMES];
    size_t slowest_count;

    struct histogram interval;
    struct extremes interval_extremes;
};

struct figures *figures_new(size_t length, const struct config *config);
void figures_free(struct figures *figures);

/* `sample->number` is not read. */
void figures_add(struct figures *figures, const struct model *model,
                 const struct slow_frame *sample);

void figures_start_interval(struct figures *figures);

/* Puts a copy in its place among `frames`, which are the slowest first, if it is slow enough. */
void slow_frames_add(struct slow_frame frames[WORST_FRAMES], size_t *count,
                     const struct slow_frame *frame, size_t length);
