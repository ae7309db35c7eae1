/* The engine's figures at one moment, as plain data that outlives any change to the engine. */
#pragma once

#include "core/engine/engine.h"
#include "core/model/histogram.h"

enum window {
    WINDOW_10S,
    WINDOW_60S,
    WINDOW_ALL,
    WINDOW_INTERVAL, /* since engine_start_interval(); kept only under --interval */
};

enum { RECENT_SECONDS = 60, WORST_FRAMES = 16, WARM_UP_FRAMES = 10, TIMELINE_COLUMNS = 128 };

/* One stage of a path. Over a path, the waits and the works add up to the mean latency. */
struct path_step {
    const char *name;  /* interned */
    const char *group; /* see engine_stage_group(); or NULL */
    unsigned flags;    /* enum stage_flag */
    size_t stage;      /* in the snapshot's stages; the first copy's, if several pool */
    struct metric mean_wait_ns, mean_work_ns;
};

struct split {
    int64_t wait_ns, work_ns;
};

/* One frame's way along a path. */
struct slow_frame {
    uint64_t frame;  /* its id in the first stage */
    uint64_t number; /* from 1, among the frames measured */
    int64_t end_ns, latency_ns;
    struct split *splits; /* one for each step */
};

struct bucket_count {
    uint32_t bucket; /* see histogram_bucket_low() */
    uint32_t count;
};

/* The latencies of the frames that ended in one stretch of time. */
struct time_slot {
    struct moments moments;
    struct bucket_count *buckets; /* rising, none empty; NULL in a path's `recent` */
    size_t bucket_count;
};

/* The whole run, in columns of a power of two seconds. Buckets are about 3% wide. */
struct timeline {
    int64_t start_ns, column_ns;
    size_t count;
    struct time_slot columns[TIMELINE_COLUMNS];
};

struct path {
    uint64_t id; /* a hash of the stage names, so the same in every snapshot */
    char *key;   /* the stage names joined by commas */
    struct path_step *steps;
    size_t step_count;
    const char *plugin, *rule;
    const char *caveat; /* see engine_stage_caveat(); or NULL */
    enum join join;
    size_t copies; /* of the program, pooled here */

    /* Within the window */
    struct histogram latency;
    struct metric rate; /* frames a second */
    uint64_t unmatched, dropped;
    uint64_t in_flight; /* frames past the first stage that the last has not reached */

    /* Over the whole run, whatever the window */
    uint64_t min_frame, max_frame;           /* 0 if none was measured; the latest wins a tie */
    int64_t max_end_ns;                      /* when the slowest frame ended */
    uint64_t seen;                           /* frames, with those skipped */
    struct time_slot recent[RECENT_SECONDS]; /* a second each, the present one last */

    /* Only for the path that snapshot_take() was asked to detail; over the whole run */
    struct histogram warm_up, steady; /* the first WARM_UP_FRAMES measured, and the rest */
    struct slow_frame *slowest;       /* the slowest first */
    size_t slowest_count;
    struct timeline *timeline;
};

struct stage_figures {
    const char *name, *plugin;
    const struct process *process; /* or NULL */
    unsigned flags;
    bool shared_name;   /* another process has a stage of this name */
    int32_t tid;        /* of its newest span */
    uint64_t in_flight; /* spans begun and not ended */
    uint64_t queued;    /* spans that its upstream stages ended after the last one it took */

    /* Within the window */
    uint64_t count, dropped, unmatched;
    struct metric rate, mean_duration_ns, mean_wait_ns;

    /* Only for WINDOW_ALL and WINDOW_INTERVAL */
    struct histogram duration, wait;
};

/* Stage `to` has consumed spans of stage `from`. Both are indexes of the snapshot's stages. */
struct stage_edge {
    size_t from, to;
};

struct snapshot {
    enum window window;
    struct path *paths; /* sorted bytewise by key */
    size_t path_count;
    struct stage_figures *stages; /* in the order first seen */
    size_t stage_count;
    struct stage_edge *edges;
    size_t edge_count;
};

/*
 * Fills `out`, first freeing what it held; zeroed, it holds nothing. `detail_id` is the id of the
 * one path that gets its details, or 0. Names and processes belong to the model.
 */
void snapshot_take(struct snapshot *out, const struct engine *engine, enum window window,
                   uint64_t detail_id);
void snapshot_free(struct snapshot *snapshot);

/* The share of a path's frames that were matched, 0 to 100; unknown if there were none. */
struct metric path_match_percent(const struct path *path);

/* What the time before a step is called: "wait", "between" or "pacing". */
const char *path_wait_kind(const struct path_step *step);

/* The step that takes the most time, waits for a clock aside; `step_count` if unknown. */
size_t path_bottleneck(const struct path *path);
