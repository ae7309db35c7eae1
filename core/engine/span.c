/* The life of a span, as plugins drive it. */
#include "core/base/alloc.h"
#include "core/engine/internal.h"

enum { SAME_ID_SEARCH = 64, THREAD_SEARCH = 16 };

static struct span_ref ref_to(struct span *span)
{
    return (struct span_ref){span, span ? span->serial : 0};
}

struct span_ref engine_begin(struct engine *engine, struct stage *stage, uint64_t frame,
                             int64_t time_ns, int32_t tid)
{
    bool wanted = stage && time_ns >= engine->blind_until_ns && time_is_sane(time_ns);
    struct span *span = wanted ? store_add(engine, stage, frame) : NULL;

    if (!span)
        return ref_to(NULL);
    span->begin_ns = time_ns;
    span->tid = stage->tid = tid;
    if (stage->born_ns == TIME_UNKNOWN)
        stage->born_ns = time_ns;
    if (stage->begun_ns != TIME_UNKNOWN)
        habit_add(&stage->gap_habit, time_ns - stage->begun_ns);
    if (stage->stall.alert_id && !stage->stall.serial)
        stall_end(engine, stage, time_ns);
    stage->begun_ns = stage->active_ns = time_ns;
    inputs_add_defaults(engine, span);
    return ref_to(span);
}

struct span_ref engine_find_open(const struct stage *stage, uint64_t frame)
{
    if (!stage || !stage->open.newest)
        return ref_to(NULL);
    if (stage->open.newest->frame == frame)
        return ref_to(stage->open.newest);

    struct span *span = store_newest(stage, frame);

    for (size_t i = 0; span && span->state != SPAN_OPEN; i++)
        span = i < SAME_ID_SEARCH ? store_older(span) : NULL;
    return ref_to(span);
}

static struct span *open_span_of(struct span_ref ref)
{
    struct span *span = span_of(ref);

    return span && span->state == SPAN_OPEN && span->index_link ? span : NULL;
}

static void close_span(struct engine *engine, struct span *span, int64_t time_ns,
                       enum span_state state)
{
    struct stage *stage = span->stage;

    inputs_fix(engine, span);
    span->end_ns = time_is_sane(time_ns) ? MAX(time_ns, span->begin_ns) : span->begin_ns;
    stage->active_ns = MAX(stage->active_ns, span->end_ns);
    habit_add(&stage->duration_habit, span->end_ns - span->begin_ns);
    if (stage->stall.serial == span->serial)
        stall_end(engine, stage, span->end_ns);
    store_close(engine, span, state);
}

/* From the last of its inputs to be handed over. */
static int64_t wait_of(const struct span *span)
{
    int64_t ready_ns = TIME_UNKNOWN;

    for (const struct input *input = span->inputs; input; input = input->next)
        ready_ns = MAX(ready_ns, input->handoff_ns);
    return time_is_sane(ready_ns) ? MAX(span->begin_ns - ready_ns, 0) : TIME_UNKNOWN;
}

void engine_end(struct engine *engine, struct span_ref span, int64_t time_ns)
{
    struct span *ending = open_span_of(span);

    if (!ending)
        return;

    struct stage *stage = ending->stage;

    close_span(engine, ending, time_ns, SPAN_ENDED);
    stage->ended_sequence = MAX(stage->ended_sequence, ending->sequence);
    stage_record(engine, stage, ending->begin_ns, ending->end_ns, wait_of(ending));
    if (ending->wants_input && !ending->inputs)
        ledger_row(&stage->sums, ending->end_ns)[SUM_UNMATCHED]++;
    if (ending->wants_input && (stage->is_leaf || stage->on_cycle))
        walk_from(engine, ending);
}

void engine_drop(struct engine *engine, struct span_ref span, int64_t time_ns)
{
    struct span *dropped = open_span_of(span);

    if (!dropped)
        return;
    close_span(engine, dropped, time_ns, SPAN_DROPPED);
    engine_count_drops(engine, dropped->stage, 1, dropped->end_ns);
}

void engine_abandon(struct engine *engine, struct span_ref span)
{
    struct span *abandoned = open_span_of(span);

    if (!abandoned)
        return;
    /* A consumer may hold it already, and then needs its inputs. */
    if (abandoned->references > 1)
        inputs_fix(engine, abandoned);
    if (abandoned->stage->stall.serial == abandoned->serial)
        stall_end(engine, abandoned->stage, engine->model->now_ns);
    store_evict(engine, abandoned);
}

struct stage *engine_stage_on_thread(const struct engine *engine, const struct process *process,
                                     int32_t tid)
{
    const struct span *best = NULL;

    for (size_t i = 0; i < engine->stage_count; i++) {
        const struct stage *stage = engine->stages[i];
        const struct span *span = stage->process == process ? stage->open.newest : NULL;

        for (size_t j = 0; span && span->tid != tid; j++)
            span = j < THREAD_SEARCH ? span->prev : NULL;
        if (span && (!best || span->serial > best->serial))
            best = span;
    }
    return best ? best->stage : NULL;
}
