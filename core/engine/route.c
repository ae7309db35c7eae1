/* The tree of suffixes, its routes, and which of those are paths. */
#include "core/base/alloc.h"
#include "core/engine/internal.h"

static struct node *add_node(struct engine *engine, struct node *parent, struct stage *stage,
                             uint64_t parent_key)
{
    if (engine->nodes.count >= NODES_MAX) {
        limit_refuse(engine, LIMIT_WALK);
        return NULL;
    }

    struct node *node = xcalloc(1, sizeof(*node));

    node->stage = stage;
    node->parent = parent;
    node->unmatched.width = 1;
    map_put(&engine->nodes, parent_key, stage->index, node);
    return node;
}

/* With no parent, the root for walks that start in `stage`. */
struct node *node_child(struct engine *engine, struct node *parent, struct stage *stage)
{
    struct node **cache = parent ? &parent->last_child : &stage->node;

    if (*cache && (*cache)->stage == stage)
        return *cache;
    *cache = map_get(&engine->nodes, (uintptr_t)parent, stage->index);
    if (!*cache)
        *cache = add_node(engine, parent, stage, (uintptr_t)parent);
    return *cache;
}

static bool is_path(const struct engine *engine, const struct route *route)
{
    const struct stage *last = route->stages[route->length - 1];
    bool closes_loop = last == route->stages[0];

    if (route->given)
        return true;
    for (size_t i = 0; i < route->length; i++) {
        const struct edge *onward = i + 1 < route->length
                                        ? edge_find(engine, route->stages[i], route->stages[i + 1])
                                        : NULL;
        const struct edge *back = last->on_cycle ? edge_find(engine, last, route->stages[i]) : NULL;

        if (onward && onward->mistaken)
            return false;
        closes_loop |= back && !back->mistaken;
    }
    return last->is_leaf || closes_loop || route->sealed;
}

struct route *route_at(struct engine *engine, struct node *node, bool given)
{
    if (node->route)
        return node->route;

    struct route *route = xcalloc(1, sizeof(*route));

    for (const struct node *step = node; step; step = step->parent)
        *ARRAY_PUSH(route->stages, route->length) = step->stage;
    route->node = node;
    route->given = given;
    route->is_path = route->catching_up = is_path(engine, route);
    node->route = route;
    *ARRAY_PUSH(engine->routes, engine->route_count) = route;
    return route;
}

static bool has_figures(struct engine *engine, struct route *route)
{
    if (route->figures)
        return true;
    if (engine->path_count >= ENGINE_PATHS_MAX) {
        limit_refuse(engine, LIMIT_PATHS);
        return false;
    }
    route->figures = figures_new(route->length, engine->model->config);
    engine->path_count++;
    return true;
}

void route_add_sample(struct engine *engine, struct route *route, const struct slow_frame *sample,
                      bool inferred)
{
    if (!has_figures(engine, route))
        return;
    route->figures->inferred |= inferred;
    figures_add(route->figures, engine->model, sample);
}

/* Reviews the routes that end in `last`, or all of them. */
void routes_review(struct engine *engine, const struct stage *last)
{
    for (size_t i = 0; i < engine->route_count; i++) {
        struct route *route = engine->routes[i];

        if (last && route->stages[route->length - 1] != last)
            continue;

        bool was_path = route->is_path;

        route->is_path = is_path(engine, route);
        route->catching_up = route->is_path && !was_path;
        if (!route->is_path && route->figures) {
            figures_free(route->figures);
            route->figures = NULL;
            engine->path_count--;
        }
    }
}

/* Given routes have a tree of their own, under a parent key that no node has. */
static struct node *given_node(struct engine *engine, const struct hop *hops, size_t count)
{
    struct stage *last = hops[count - 1].stage;

    if (!last->given_node)
        last->given_node = add_node(engine, NULL, last, 1);

    struct node *node = last->given_node;

    for (size_t i = count - 1; node && i-- > 0;)
        node = node_child(engine, node, hops[i].stage);
    for (size_t i = 1; node && !node->route && i < count; i++)
        edge_use(engine, hops[i - 1].stage, hops[i].stage);
    return node;
}

void engine_route(struct engine *engine, const struct hop *hops, size_t count, uint64_t frame)
{
    struct split splits[ENGINE_PATH_LENGTH_MAX];

    if (count > ENGINE_PATH_LENGTH_MAX)
        limit_refuse(engine, LIMIT_WALK);
    if (count == 0 || count > ENGINE_PATH_LENGTH_MAX)
        return;
    for (size_t i = 0; i < count; i++) {
        if (!hops[i].stage || !time_is_sane(hops[i].begin_ns) || !time_is_sane(hops[i].end_ns))
            return;
        splits[i] = (struct split){i ? hops[i].begin_ns - hops[i - 1].end_ns : 0,
                                   hops[i].end_ns - hops[i].begin_ns};
    }

    struct node *node = given_node(engine, hops, count);
    struct slow_frame sample = {
        .frame = frame,
        .end_ns = hops[count - 1].end_ns,
        .latency_ns = hops[count - 1].end_ns - hops[0].begin_ns,
        .splits = splits,
    };

    if (!node || !has_figures(engine, route_at(engine, node, true)))
        return;
    if (sample.latency_ns < 0)
        ledger_row(&node->unmatched, sample.end_ns)[0]++;
    else
        route_add_sample(engine, node->route, &sample, false);
}

static void node_free(void *node)
{
    ledger_free(&((struct node *)node)->unmatched);
    free(node);
}

void routes_free(struct engine *engine)
{
    for (size_t i = 0; i < engine->route_count; i++) {
        figures_free(engine->routes[i]->figures);
        free(engine->routes[i]->stages);
        free(engine->routes[i]);
    }
    free(engine->routes);
    map_free(&engine->nodes, node_free);
}
