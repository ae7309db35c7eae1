/* Copies the figures out, pooling the routes whose stages have the same names. */
#include <string.h>

#include "core/base/alloc.h"
#include "core/base/text.h"
#include "core/engine/internal.h"

struct scope {
    const struct engine *engine;
    struct snapshot *out;
    enum window window;
    int64_t now_ns;
};

struct keyed_route {
    const struct route *route;
    char *key;
    uint64_t id;
};

static bool is_recent(enum window window)
{
    return window == WINDOW_10S || window == WINDOW_60S;
}

static struct metric ratio(double sum, double count)
{
    return count > 0 ? metric_of(sum / count) : (struct metric){0};
}

/* `first_ns` and `last_ns` are those of the whole run. */
static struct metric rate_of(const struct scope *scope, uint64_t count, int64_t first_ns,
                             int64_t last_ns)
{
    int64_t from_ns = is_recent(scope->window)
                          ? window_first_second(scope->window, scope->now_ns) * SECOND
                      : scope->window == WINDOW_INTERVAL ? scope->engine->interval_start_ns
                                                         : TIME_UNKNOWN;
    const struct gaps *gaps = &scope->engine->gaps;
    double frames = (double)count;

    if (first_ns < from_ns)
        return ratio(frames * 1e9, gaps_watched(gaps, from_ns, MAX(scope->now_ns, last_ns)));
    if (count < 2)
        return (struct metric){0};

    /* The time after the last frame counts only once the next one is overdue. */
    double length = gaps_watched(gaps, first_ns, last_ns);
    double silence = gaps_watched(gaps, last_ns, scope->now_ns) - length / (frames - 1);

    return ratio((frames - 1) * 1e9, length + (scope->window == WINDOW_ALL ? 0 : MAX(silence, 0)));
}

static void read_stage(const struct scope *scope, const struct stage *stage,
                       struct stage_figures *out)
{
    double sums[SUM_WIDTH] = {0};

    ledger_read(&stage->sums, scope->window, scope->now_ns, sums);
    *out = (struct stage_figures){
        .name = stage->label->name,
        .plugin = stage->plugin,
        .process = stage->process,
        .flags = stage->flags,
        .shared_name = stage->label->count > 1,
        .tid = stage->tid,
        .in_flight = stage->open.count,
        .queued = stage_backlog(stage),
        .count = (uint64_t)sums[SUM_COUNT],
        .dropped = (uint64_t)sums[SUM_DROPPED],
        .unmatched = (uint64_t)sums[SUM_UNMATCHED],
        .mean_duration_ns = ratio(sums[SUM_DURATION], sums[SUM_COUNT]),
        .mean_wait_ns = ratio(sums[SUM_WAIT], sums[SUM_WAITS]),
    };
    if (stage->all.duration.moments.count)
        out->rate = rate_of(scope, out->count, stage->first_end_ns, stage->last_end_ns);
    if (!is_recent(scope->window)) {
        const struct stage_times *times =
            scope->window == WINDOW_ALL ? &stage->all : &stage->interval;

        histogram_merge(&out->duration, &times->duration);
        histogram_merge(&out->wait, &times->wait);
    }
}

static void read_graph(const struct scope *scope)
{
    const struct engine *engine = scope->engine;
    struct snapshot *out = scope->out;

    out->stage_count = engine->stage_count;
    out->stages = xcalloc(out->stage_count, sizeof(*out->stages));
    out->edges = xcalloc(engine->edges.count, sizeof(*out->edges));
    for (size_t i = 0; i < engine->stage_count; i++) {
        const struct stage *stage = engine->stages[i];

        read_stage(scope, stage, &out->stages[i]);
        for (size_t j = 0; j < stage->consumer_count; j++)
            if (!stage->consumers[j]->mistaken)
                out->edges[out->edge_count++] =
                    (struct stage_edge){i, stage->consumers[j]->to->index};
    }
}

static struct keyed_route key_route(const struct route *route)
{
    struct keyed_route keyed = {.route = route};
    size_t size = 0;

    for (size_t i = 0; i < route->length; i++)
        size += strlen(route->stages[i]->label->name) + 1;
    keyed.key = xcalloc(size, 1);
    for (size_t i = 0, at = 0; i < route->length; i++)
        at = (size_t)(stpcpy(keyed.key + at, route->stages[i]->label->name) - keyed.key) + 1;
    /* Hashed while NULs part the names, since a name may hold a comma. */
    keyed.id = map_hash_text(keyed.key, size) >> 1 | 1;
    for (size_t i = 0; i + 1 < size; i++)
        if (!keyed.key[i])
            keyed.key[i] = ',';
    return keyed;
}

static int compare_keyed(const void *left, const void *right)
{
    const struct keyed_route *a = left;
    const struct keyed_route *b = right;
    int order = strcmp(a->key, b->key);

    if (order != 0)
        return order;
    if (a->id != b->id)
        return a->id < b->id ? -1 : 1;
    return (a->route->stages[0]->index > b->route->stages[0]->index) -
           (a->route->stages[0]->index < b->route->stages[0]->index);
}

/* The distinct rules by which the stages find their inputs. */
static const char *rule_of(const struct engine *engine, const struct route *route)
{
    const char *rule = NULL;
    char joined[NAME_MAX_BYTES];

    for (size_t i = route->length > 1; i < route->length; i++) {
        const char *next = route->stages[i]->rule;

        if (!next || next == rule || (rule && strstr(rule, next)))
            continue;
        rule = rule ? text_format(joined, sizeof(joined), "%s; %s", rule, next) : next;
    }
    if (rule == joined)
        rule = names_get(&engine->model->names, joined);
    return rule ? rule : route->stages[0]->rule;
}

static void start_path(const struct scope *scope, const struct keyed_route *keyed,
                       struct path *path)
{
    const struct route *route = keyed->route;

    path->id = keyed->id;
    path->key = xstrdup(keyed->key);
    path->plugin = route->stages[0]->plugin;
    path->rule = rule_of(scope->engine, route);
    path->step_count = route->length;
    path->steps = xcalloc(route->length, sizeof(*path->steps));
    for (size_t i = 0; i < route->length; i++) {
        const struct stage *stage = route->stages[i];

        path->steps[i] = (struct path_step){.name = stage->label->name,
                                            .group = stage->group,
                                            .flags = stage->flags,
                                            .stage = stage->index};
    }
}

static bool earlier_route_has(const struct keyed_route *routes, size_t count, size_t step)
{
    for (size_t i = 0; i < count; i++)
        if (routes[i].route->stages[step] == routes[count].route->stages[step])
            return true;
    return false;
}

static bool earlier_route_passes(const struct keyed_route *routes, size_t count,
                                 const struct node *node)
{
    for (size_t i = 0; i < count; i++)
        for (const struct node *other = routes[i].route->node; other; other = other->parent)
            if (other == node)
                return true;
    return false;
}

/* Those begun since the newest that arrived, less those that have since arrived unmatched. */
static uint64_t frames_in_flight(const struct route *route)
{
    uint64_t count = route->stages[0]->begun - route->origin_sequence;

    for (const struct node *node = route->node; node; node = node->parent)
        count -= MIN(count, node->missed);
    return count;
}

/* Drops and unmatched frames of `routes[index]`, but for those that an earlier route shares. */
static void read_misses(const struct scope *scope, const struct keyed_route *routes, size_t index,
                        struct path *path)
{
    const struct route *route = routes[index].route;
    bool lap = route->length > 1 && route->stages[0] == route->stages[route->length - 1];
    double unmatched = 0;

    for (const struct node *node = route->node; node; node = route->given ? NULL : node->parent)
        if (node->unmatched.rows && !earlier_route_passes(routes, index, node))
            ledger_read(&node->unmatched, scope->window, scope->now_ns, &unmatched);
    path->unmatched += (uint64_t)unmatched;
    for (size_t i = lap; i < route->length; i++) {
        uint64_t dropped = scope->out->stages[route->stages[i]->index].dropped;

        if (dropped && !earlier_route_has(routes, index, i))
            path->dropped += dropped;
    }
    for (size_t i = 0; i < route->length && !path->caveat; i++)
        path->caveat = route->stages[i]->caveat;
    if (!route->given && !lap && !route->stages[0]->retired && !earlier_route_has(routes, index, 0))
        path->in_flight += frames_in_flight(route);
}

static void read_latency(const struct scope *scope, const struct figures *figures,
                         struct histogram *into)
{
    if (is_recent(scope->window)) {
        series_read_since(&figures->series, window_first_second(scope->window, scope->now_ns),
                          into);
    } else if (scope->window == WINDOW_INTERVAL) {
        histogram_merge(into, &figures->interval);
    } else {
        histogram_merge(into, &figures->warm_up);
        histogram_merge(into, &figures->steady);
    }
}

static void read_detail(const struct figures *figures, struct path *path)
{
    if (!path->timeline) {
        path->timeline = xcalloc(1, sizeof(*path->timeline));
        path->timeline->column_ns = SECOND;
        path->slowest = xcalloc(WORST_FRAMES, sizeof(*path->slowest));
    }
    histogram_merge(&path->warm_up, &figures->warm_up);
    histogram_merge(&path->steady, &figures->steady);
    series_read_timeline(&figures->series, path->timeline);
    for (size_t i = 0; i < figures->slowest_count; i++)
        slow_frames_add(path->slowest, &path->slowest_count, &figures->slowest[i], figures->length);
}

/* When and how fast the frames of the routes read so far were, over the whole run. */
struct reach {
    int64_t first_ns, last_ns, min_ns, max_ns;
};

static void read_extremes(const struct scope *scope, const struct figures *figures,
                          struct reach *reach, struct path *path)
{
    bool interval = scope->window == WINDOW_INTERVAL;
    const struct extremes *extremes = interval ? &figures->interval_extremes : &figures->extremes;
    int64_t min_ns = interval ? figures->interval.moments.min : figures->min_ns;
    int64_t max_ns = interval ? figures->interval.moments.max : figures->max_ns;

    if (figures->measured) {
        reach->first_ns = MIN(reach->first_ns, figures->first_ns);
        reach->last_ns = MAX(reach->last_ns, figures->last_ns);
    }
    if (extremes->min_frame && min_ns <= reach->min_ns) {
        reach->min_ns = min_ns;
        path->min_frame = extremes->min_frame;
    }
    if (extremes->max_frame && max_ns >= reach->max_ns) {
        reach->max_ns = max_ns;
        path->max_frame = extremes->max_frame;
        path->max_end_ns = figures->slowest[0].end_ns;
    }
}

static void read_path(const struct scope *scope, const struct keyed_route *routes, size_t count,
                      bool detailed, struct path *path)
{
    struct reach reach = {INT64_MAX, INT64_MIN, INT64_MAX, INT64_MIN};
    double *sums = xcalloc(2 * routes->route->length, sizeof(*sums));
    unsigned flags = 0;

    start_path(scope, routes, path);
    for (size_t i = 0; i < count; i++) {
        const struct figures *figures = routes[i].route->figures;

        path->copies += !earlier_route_has(routes, i, 0);
        path->seen += figures->seen;
        if (figures->inferred)
            path->join = JOIN_INFERRED;
        read_misses(scope, routes, i, path);
        read_latency(scope, figures, &path->latency);
        read_extremes(scope, figures, &reach, path);
        ledger_read(&figures->splits, scope->window, scope->now_ns, sums);
        series_read_recent(&figures->series, scope->now_ns, path->recent);
        if (detailed)
            read_detail(figures, path);
    }
    if (reach.first_ns != INT64_MAX)
        path->rate = rate_of(scope, path->latency.moments.count, reach.first_ns, reach.last_ns);
    for (size_t i = 0; i < path->step_count; i++)
        flags |= path->steps[i].flags;
    for (size_t i = 0; i < path->step_count && !(flags & STAGE_ENDS_ONLY); i++) {
        path->steps[i].mean_wait_ns = ratio(sums[2 * i], (double)path->latency.moments.count);
        path->steps[i].mean_work_ns = ratio(sums[2 * i + 1], (double)path->latency.moments.count);
    }
    free(sums);
}

void snapshot_take(struct snapshot *out, const struct engine *engine, enum window window,
                   uint64_t detail_id)
{
    int64_t now_ns = engine->model->now_ns;
    struct scope scope = {engine, out, window, now_ns == TIME_UNKNOWN ? 0 : now_ns};
    struct keyed_route *routes = xcalloc(engine->path_count, sizeof(*routes));
    size_t count = 0;

    snapshot_free(out);
    out->window = window;
    read_graph(&scope);
    for (size_t i = 0; i < engine->route_count; i++)
        if (engine->routes[i]->figures)
            routes[count++] = key_route(engine->routes[i]);
    qsort(routes, count, sizeof(*routes), compare_keyed);
    out->paths = xcalloc(count, sizeof(*out->paths));
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && routes[end].id == routes[first].id &&
               routes[end].route->length == routes[first].route->length)
            end++;
        read_path(&scope, routes + first, end - first, routes[first].id == detail_id,
                  &out->paths[out->path_count++]);
    }
    for (size_t i = 0; i < count; i++)
        free(routes[i].key);
    free(routes);
}

static void path_free(struct path *path)
{
    for (size_t i = 0; i < path->slowest_count; i++)
        free(path->slowest[i].splits);
    if (path->timeline)
        timeline_free(path->timeline);
    histogram_free(&path->latency);
    histogram_free(&path->warm_up);
    histogram_free(&path->steady);
    free(path->timeline);
    free(path->slowest);
    free(path->steps);
    free(path->key);
}

void snapshot_free(struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->path_count; i++)
        path_free(&snapshot->paths[i]);
    for (size_t i = 0; i < snapshot->stage_count; i++) {
        histogram_free(&snapshot->stages[i].duration);
        histogram_free(&snapshot->stages[i].wait);
    }
    free(snapshot->paths);
    free(snapshot->stages);
    free(snapshot->edges);
    *snapshot = (struct snapshot){0};
}

struct metric path_match_percent(const struct path *path)
{
    double matched = (double)path->latency.moments.count;

    return ratio(100 * matched, matched + (double)path->unmatched);
}

const char *path_wait_kind(const struct path_step *step)
{
    return step->flags & STAGE_PACED ? "pacing" : step->flags & STAGE_POINT ? "between" : "wait";
}

size_t path_bottleneck(const struct path *path)
{
    size_t worst = path->step_count;
    double most = -1;

    for (size_t i = 0; i < path->step_count; i++) {
        const struct path_step *step = &path->steps[i];
        double time =
            step->mean_work_ns.value + (step->flags & STAGE_PACED ? 0 : step->mean_wait_ns.value);

        if (step->mean_work_ns.valid && time > most) {
            most = time;
            worst = i;
        }
    }
    return worst;
}
