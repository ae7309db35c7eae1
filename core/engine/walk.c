/* Walks back from a span that has ended, and takes a sample for each source or lap that it finds.
 */
#include <string.h>

#include "core/base/alloc.h"
#include "core/engine/internal.h"

struct walk {
    struct engine *engine;
    bool catching_up; /* over old spans, for the routes that have just become paths */
    size_t steps, sampled;
    struct span *spans[ENGINE_PATH_LENGTH_MAX];         /* the last stage's first */
    const struct input *inputs[ENGINE_PATH_LENGTH_MAX]; /* from each span to the next in `spans` */
};

/* A frame that was split and merged again reaches the same origin by the same route many times. */
static bool is_first_visit(struct walk *walk, const struct route *route, struct span *origin)
{
    struct engine *engine = walk->engine;

    for (size_t i = walk->sampled; origin->walk == engine->walk && i-- > 0;)
        if (engine->sampled[i].origin == origin && engine->sampled[i].route == route)
            return false;
    origin->walk = engine->walk;
    engine->sampled[walk->sampled++] = (struct sampled){route, origin};
    return true;
}

static void count_unmatched(const struct walk *walk, struct node *node)
{
    if (!walk->catching_up)
        ledger_row(&node->unmatched, walk->spans[0]->end_ns)[0]++;
}

/* Times are held in order along the path, so that no part is negative and the parts add up. */
static void take_sample(struct walk *walk, struct node *node, size_t depth)
{
    struct route *route = route_at(walk->engine, node, false);
    struct span *origin = walk->spans[depth];
    struct split splits[ENGINE_PATH_LENGTH_MAX];
    int64_t end_ns = walk->spans[0]->end_ns;
    int64_t at = origin->begin_ns;
    bool inferred = false;

    if (!route->is_path || (walk->catching_up && !route->catching_up) ||
        !is_first_visit(walk, route, origin))
        return;
    if (end_ns < at) {
        count_unmatched(walk, node);
        return;
    }
    splits[0].wait_ns = 0;
    for (size_t i = 0; i < depth; i++) {
        const struct input *input = walk->inputs[depth - 1 - i];
        int64_t handoff_ns = CLAMP(input->handoff_ns, at, end_ns);
        int64_t begin_ns = CLAMP(walk->spans[depth - 1 - i]->begin_ns, handoff_ns, end_ns);

        splits[i].work_ns = handoff_ns - at;
        splits[i + 1].wait_ns = begin_ns - handoff_ns;
        at = begin_ns;
        inferred |= input->inferred;
    }
    splits[depth].work_ns = end_ns - at;
    route->origin_sequence = MAX(route->origin_sequence, origin->sequence);

    struct slow_frame sample = {.frame = origin->frame,
                                .end_ns = end_ns,
                                .latency_ns = end_ns - origin->begin_ns,
                                .splits = splits};

    route_add_sample(walk->engine, route, &sample, inferred);
}

/* A loop counts once, from the stage whose name sorts first. */
static bool starts_lap(const struct walk *walk, size_t depth)
{
    const struct stage *start = walk->spans[0]->stage;

    for (size_t i = 1; i <= depth; i++) {
        const struct stage *other = walk->spans[i]->stage;
        int order = strcmp(other->label->name, start->label->name);

        if (order < 0 || (order == 0 && other->index < start->index))
            return false;
    }
    return true;
}

static void visit(struct walk *walk, struct node *node, size_t depth)
{
    struct span *span = walk->spans[depth];

    if (!span->fixed || (span->wants_input && !span->inputs)) {
        count_unmatched(walk, node);
        node->missed++;
        return;
    }
    node->missed = 0;
    if (!span->inputs && depth > 0)
        take_sample(walk, node, depth);
    span->stage->on_walk = true;
    for (const struct input *input = span->inputs; input; input = input->next) {
        struct stage *from = input->producer->stage;
        bool lap = from == walk->spans[0]->stage && starts_lap(walk, depth);

        if (from->on_walk && !lap)
            continue;
        if (depth + 1 == ENGINE_PATH_LENGTH_MAX || ++walk->steps >= WALK_STEPS_MAX) {
            limit_refuse(walk->engine, LIMIT_WALK);
            break;
        }

        struct node *next = node_child(walk->engine, node, from);

        walk->inputs[depth] = input;
        walk->spans[depth + 1] = input->producer;
        if (next && lap)
            take_sample(walk, next, depth + 1);
        else if (next)
            visit(walk, next, depth + 1);
    }
    span->stage->on_walk = false;
}

static void walk_span(struct engine *engine, struct span *span, bool catching_up)
{
    struct node *root = node_child(engine, NULL, span->stage);
    struct walk walk; /* not zeroed: the arrays are large, and filled as it goes */

    walk.engine = engine;
    walk.catching_up = catching_up;
    walk.steps = walk.sampled = 0;
    walk.spans[0] = span;
    engine->walk++;
    if (root)
        visit(&walk, root, 0);
}

void walk_from(struct engine *engine, struct span *span)
{
    walk_span(engine, span, false);
}

/* An edge has closed a loop, so routes that end in `stage` were paths all along. */
void walk_catch_up(struct engine *engine, const struct stage *stage)
{
    for (struct span *span = stage->ended.oldest; span; span = span->next)
        if (span->state == SPAN_ENDED)
            walk_span(engine, span, true);
}
