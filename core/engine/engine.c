/* The engine as a whole: its life, its clock, and what it does to all stages at once. */
#include "core/base/alloc.h"
#include "core/engine/internal.h"

enum { DESCRIBED_FRAMES_MAX = 4096 };

struct engine *engine_new(struct model *model)
{
    struct engine *engine = xcalloc(1, sizeof(*engine));

    engine->model = model;
    engine->sampled = xcalloc(WALK_STEPS_MAX, sizeof(*engine->sampled));
    engine->blind_until_ns = engine->interval_start_ns = engine->aged_ns = TIME_UNKNOWN;
    engine->detect_stalls = true;
    return engine;
}

static void label_free(void *label)
{
    free(((struct label *)label)->stages);
    free(label);
}

void engine_free(struct engine *engine)
{
    if (!engine)
        return;
    routes_free(engine);
    for (size_t i = 0; i < engine->stage_count; i++)
        stage_free(engine->stages[i]);
    free(engine->stages);
    map_free(&engine->labels, label_free);
    map_free(&engine->edges, free);
    pool_free(&engine->spans);
    pool_free(&engine->inputs);
    free(engine->sampled);
    free(engine);
}

void engine_tick(struct engine *engine)
{
    limits_reword(engine);
    for (size_t i = 0; i < engine->stage_count; i++)
        inputs_explain(engine, engine->stages[i]);
    if (engine->detect_stalls && engine->model->now_ns != TIME_UNKNOWN)
        stalls_check(engine);
}

void engine_detect_stalls(struct engine *engine, bool on)
{
    engine->detect_stalls = on;
}

void engine_forget(struct engine *engine, int64_t until_ns)
{
    engine->blind_until_ns = MAX(engine->blind_until_ns, until_ns);
    if (time_is_sane(engine->model->now_ns))
        gaps_add(&engine->gaps, engine->model->now_ns, until_ns);
    for (size_t i = 0; i < engine->stage_count; i++) {
        struct stage *stage = engine->stages[i];

        stall_end(engine, stage, engine->model->now_ns);
        store_clear(engine, stage);
        stage->begun_ns = TIME_UNKNOWN;
        for (size_t j = 0; j < stage->consumer_count; j++)
            stage->consumers[j]->taken = stage->begun;
    }
    for (size_t i = 0; i < engine->route_count; i++)
        engine->routes[i]->origin_sequence = engine->routes[i]->stages[0]->begun;
}

void engine_describe(const struct engine *engine, const struct process *process,
                     struct alert *alert)
{
    for (size_t i = 0; i < engine->stage_count; i++) {
        const struct stage *stage = engine->stages[i];

        if (stage->process != process)
            continue;
        lines_add(&alert->stages, "%s", stage->label->name);
        for (const struct span *span = stage->open.oldest;
             span && alert->in_flight_count < DESCRIBED_FRAMES_MAX; span = span->next)
            alert_add_frame(alert, stage->label->name, span->frame);
    }
}

/* Ended spans stay: a consumer in another process may still be working through them. */
void engine_process_ended(struct engine *engine, const struct process *process)
{
    for (size_t i = 0; i < engine->stage_count; i++) {
        struct stage *stage = engine->stages[i];

        if (stage->process != process)
            continue;
        stall_end(engine, stage, process->ended ? process->ended_ns : engine->model->now_ns);
        while (stage->open.oldest)
            engine_abandon(engine,
                           (struct span_ref){stage->open.oldest, stage->open.oldest->serial});
        stage->retired = true;
    }
}

static void each_unmatched(const struct engine *engine, void (*change)(struct ledger *ledger))
{
    for (size_t i = 0; i < engine->nodes.capacity; i++)
        if (engine->nodes.entries[i].value)
            change(&((struct node *)engine->nodes.entries[i].value)->unmatched);
}

void engine_reset(struct engine *engine)
{
    for (size_t i = 0; i < engine->stage_count; i++)
        stage_clear_figures(engine->stages[i]);
    for (size_t i = 0; i < engine->route_count; i++) {
        struct route *route = engine->routes[i];

        if (route->figures) {
            figures_free(route->figures);
            route->figures = figures_new(route->length, engine->model->config);
        }
    }
    each_unmatched(engine, ledger_free);
}

void engine_start_interval(struct engine *engine)
{
    engine->interval_start_ns = engine->model->now_ns;
    for (size_t i = 0; i < engine->stage_count; i++) {
        ledger_start_interval(&engine->stages[i]->sums);
        histogram_clear(&engine->stages[i]->interval.duration);
        histogram_clear(&engine->stages[i]->interval.wait);
    }
    for (size_t i = 0; i < engine->route_count; i++)
        if (engine->routes[i]->figures)
            figures_start_interval(engine->routes[i]->figures);
    each_unmatched(engine, ledger_start_interval);
}
