/*
 * What the engine's files share.
 *
 * Spans point back at the spans they consumed. When a span ends in a stage that can end a path,
 * the engine walks those pointers back to the sources, and each way back is one sample. Other
 * stages cost no walk. The ways back form a tree of suffixes, whose nodes hold the routes.
 */
#pragma once

#include "core/engine/figures.h"
#include "core/engine/gaps.h"

enum {
    KEEP_SPANS = 2048,          /* ended spans that a stage keeps... */
    KEEP_SPANS_MIN = 32,        /* ...or this few, in a graph of very many stages... */
    KEEP_SPANS_LAGGING = 65536, /* ...or this many, while a consumer lags */
    KEEP_TOTAL = 65536, /* spans of all stages, past which the last stages keep the fewest */
    NODES_MAX = 131072,
    WALK_STEPS_MAX = 65536,
};

enum limit { LIMIT_STAGES, LIMIT_PATHS, LIMIT_SPANS, LIMIT_INPUTS, LIMIT_WALK, LIMIT_COUNT };

struct input {
    struct input *next;
    struct span *producer; /* holds a reference */
    int64_t handoff_ns;    /* TIME_UNKNOWN until fixed, unless the plugin gave it */
    bool by_default;       /* found by the span's own frame id */
    bool inferred;
};

enum span_state { SPAN_OPEN, SPAN_ENDED, SPAN_DROPPED };

struct span {
    uint64_t serial; /* 0 while it is free */
    struct stage *stage;
    uint64_t frame;
    uint64_t sequence; /* from 1, in its stage */
    int64_t begin_ns, end_ns;
    struct input *inputs;
    uint64_t consumed_by;     /* the bits of the edges that took it */
    struct span *prev, *next; /* among the stage's open or ended spans */
    struct span *index_next,
        **index_link; /* in the stage's index; the link is NULL once out of it */
    uint32_t references;
    uint32_t walk; /* the last walk that reached it as a source */
    int32_t tid;
    uint8_t state; /* enum span_state */
    bool fixed;
    bool wants_input; /* with no inputs, this makes it unmatched instead of a source */
};

struct span_list {
    struct span *oldest, *newest;
    size_t count;
};

/* Spans of `from` have been consumed by `to`. */
struct edge {
    struct stage *from, *to;
    uint64_t bit;   /* in consumed_by; 0 past a stage's 64th consumer */
    uint64_t taken; /* the highest sequence consumed */
    bool dormant;   /* not used since `from` passed to a new process */
    bool mistaken;  /* it crossed from one copy of a program to another */
};

/* The stages that have one name. */
struct label {
    const char *name;
    struct stage **stages;
    size_t count;
};

/* A stage that another has named as its upstream. */
struct upstream {
    struct label *label;
    struct stage *local; /* the one in the same process, once there is one */
    bool by_default;
};

/* How long something usually takes at worst, not counting its one worst time. */
struct habit {
    int64_t longest, usual;
    uint64_t count;
};

struct stall {
    uint64_t alert_id; /* 0 if the stage is not stalled */
    uint64_t serial;   /* of the span held; 0 for a silent source */
    uint64_t frame;
    int64_t since_ns, worded_ns;
};

enum { SUM_COUNT, SUM_DURATION, SUM_WAITS, SUM_WAIT, SUM_DROPPED, SUM_UNMATCHED, SUM_WIDTH };

struct stage_times {
    struct histogram duration, wait;
};

struct stage {
    size_t index;
    struct label *label;
    struct process *process;
    const char *plugin, *rule, *group, *caveat;
    unsigned flags;
    bool retired; /* its process has ended */

    struct upstream *upstreams;
    size_t upstream_count;
    struct edge **producers, **consumers;
    size_t producer_count, consumer_count;
    bool is_leaf, on_cycle;
    bool on_walk;
    uint64_t search; /* the last search of the graph that reached it */
    struct node *node, *given_node;

    struct span_list open, ended;
    struct span **index_buckets; /* by frame id; each chain has the newest first */
    int index_bits;
    uint64_t begun, ended_sequence;
    int64_t born_ns, begun_ns, active_ns; /* its process's first span, newest begin, newest event */
    int32_t tid;

    struct habit duration_habit, gap_habit;
    struct stall stall;
    int64_t excused_ns; /* when it was last seen with STAGE_NO_STALL */

    struct ledger sums;
    struct stage_times all, interval;
    int64_t first_end_ns, last_end_ns;
};

/* A sequence of stages that ends a walk at a source, or at the end of a lap. */
struct route {
    struct node *node;
    struct stage **stages;
    size_t length;
    bool given;
    bool is_path;             /* as far as is known now */
    bool sealed;              /* it was one for the whole life of a process */
    bool catching_up;         /* it has just become one */
    uint64_t origin_sequence; /* the newest frame to have finished it */
    struct figures *figures;  /* NULL unless it is a path */
};

/* A suffix of some routes: this stage, then those of the parents. */
struct node {
    struct stage *stage;
    struct node *parent;
    struct node *last_child; /* spares most lookups */
    struct route *route;
    struct ledger unmatched; /* walks that ended here for want of an input */
    uint64_t missed;         /* those since the last walk that did not */
};

/* Fixed-size items that are never returned to the system, so that a stale span_ref stays safe. */
struct pool {
    void *free;
    void **blocks;
    size_t block_count, used;
};

struct sampled {
    const struct route *route;
    const struct span *origin;
};

struct engine {
    struct model *model;
    struct stage **stages;
    size_t stage_count;
    struct map labels; /* by name */
    struct map edges;  /* by their stages */
    struct map nodes;  /* by parent and stage */
    struct route **routes;
    size_t route_count, path_count;

    struct pool spans, inputs;
    uint64_t serial, search;
    uint32_t walk;
    struct sampled *sampled; /* in this walk */
    size_t keep;             /* ended spans that a stage keeps */
    int64_t blind_until_ns;
    struct gaps gaps;
    int64_t interval_start_ns, aged_ns;
    bool detect_stalls;

    struct {
        uint64_t refused, worded, alert_id;
    } limits[LIMIT_COUNT];
};

static inline struct span *span_of(struct span_ref ref)
{
    return ref.span && ref.span->serial == ref.serial ? ref.span : NULL;
}

/* limits.c */
void limit_refuse(struct engine *engine, enum limit limit);
void limits_reword(struct engine *engine);

/* stage.c */
struct label *label_get(struct engine *engine, const char *name);
void stage_free(struct stage *stage);
void stage_record(struct engine *engine, struct stage *stage, int64_t begin_ns, int64_t end_ns,
                  int64_t wait_ns);
void stage_clear_figures(struct stage *stage);

/* graph.c */
struct edge *edge_find(const struct engine *engine, const struct stage *from,
                       const struct stage *to);
struct edge *edge_use(struct engine *engine, struct stage *from, struct stage *to);
void edge_disown(struct engine *engine, struct edge *edge);
void graph_pass_on(struct engine *engine, struct stage *stage);
uint64_t stage_backlog(const struct stage *stage);
bool graph_any_downstream(struct engine *engine, const struct stage *start,
                          bool (*test)(const struct stage *stage, const void *context),
                          const void *context);

/* store.c */
struct span *store_add(struct engine *engine, struct stage *stage, uint64_t frame);
struct span *store_newest(const struct stage *stage, uint64_t frame);
struct span *store_older(const struct span *span);
void store_close(struct engine *engine, struct span *span, enum span_state state);
void store_evict(struct engine *engine, struct span *span);
void store_clear(struct engine *engine, struct stage *stage);
struct input *store_add_input(struct engine *engine, struct span *span, struct span *producer);
void store_remove_input(struct engine *engine, struct input **link);
void pool_free(struct pool *pool);

/* inputs.c */
void inputs_add_defaults(struct engine *engine, struct span *span);
void inputs_fix(struct engine *engine, struct span *span);
void inputs_explain(struct engine *engine, const struct stage *stage);

/* route.c */
struct node *node_child(struct engine *engine, struct node *parent, struct stage *stage);
struct route *route_at(struct engine *engine, struct node *node, bool given);
void route_add_sample(struct engine *engine, struct route *route, const struct slow_frame *sample,
                      bool inferred);
void routes_review(struct engine *engine, const struct stage *last);
void routes_free(struct engine *engine);

/* walk.c */
void walk_from(struct engine *engine, struct span *span);
void walk_catch_up(struct engine *engine, const struct stage *stage);

/* stall.c */
void habit_add(struct habit *habit, int64_t ns);
void stall_end(struct engine *engine, struct stage *stage, int64_t time_ns);
void stalls_check(struct engine *engine);
