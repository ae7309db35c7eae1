/* Finds the stage that holds a frame, or the source that is silent, far longer than it ever does.
 */
#include <inttypes.h>

#include "core/base/alloc.h"
#include "core/base/text.h"
#include "core/engine/internal.h"

enum { HABIT_SAMPLES_MIN = 5, HABIT_FACTOR = 5 };

#define STALL_MIN_NS SECOND
#define HABIT_HALF_LIFE_NS (600 * SECOND)

void habit_add(struct habit *habit, int64_t ns)
{
    habit->count++;
    if (ns > habit->usual) {
        habit->usual = MIN(ns, habit->longest);
        habit->longest = MAX(ns, habit->longest);
    }
}

static void habit_fade(struct habit *habit)
{
    /* What happens only now and then needs its long memory. */
    if (habit->usual < 10 * SECOND) {
        habit->longest /= 2;
        habit->usual /= 2;
    }
}

/* How long is too long; INT64_MAX until there is a history to go by. */
static int64_t habit_limit(const struct habit *habit)
{
    if (habit->count < HABIT_SAMPLES_MIN || habit->usual > INT64_MAX / HABIT_FACTOR)
        return INT64_MAX;
    return MAX(habit->usual * HABIT_FACTOR, STALL_MIN_NS);
}

static void word(struct engine *engine, struct stage *stage, int64_t time_ns, bool over)
{
    struct alerts *alerts = &engine->model->alerts;
    struct alert *alert = alerts_find(alerts, stage->stall.alert_id);
    struct figure length = units_time(MAX(time_ns, stage->stall.since_ns) - stage->stall.since_ns);
    const char *verb = over ? "was" : "has been";

    stage->stall.worded_ns = time_ns;
    if (!alert)
        return;
    if (stage->stall.serial)
        text_format(alert->message, sizeof(alert->message), "%s %s on frame %" PRIu64 " for %s",
                    stage->label->name, verb, stage->stall.frame, length.text);
    else
        text_format(alert->message, sizeof(alert->message), "the source %s %s silent for %s",
                    stage->label->name, verb, length.text);
    alert->cleared = over;
    alerts_touch(alerts, alert);
}

void stall_end(struct engine *engine, struct stage *stage, int64_t time_ns)
{
    if (stage->stall.alert_id)
        word(engine, stage, time_ns, true);
    stage->stall = (struct stall){0};
}

static void stall_begin(struct engine *engine, struct stage *stage, const struct span *held,
                        int64_t since_ns, int64_t limit_ns)
{
    struct alert *alert =
        alerts_raise(&engine->model->alerts, ALERT_STALL, since_ns + limit_ns, "stall");

    stage->stall = (struct stall){.alert_id = alert->id, .since_ns = since_ns};
    alert->tid = held ? held->tid : stage->tid;
    if (stage->process) {
        alert->pid = stage->process->pid;
        alert->pid_ns = stage->process->pid_ns;
    }
    lines_add(&alert->stages, "%s", stage->label->name);
    if (held) {
        stage->stall.serial = held->serial;
        stage->stall.frame = held->frame;
        alert_add_frame(alert, stage->label->name, held->frame);
    }
    word(engine, stage, engine->model->now_ns, false);
}

struct suspect {
    const struct stage *stage;
    int64_t since_ns, now_ns;
};

/* Whether `stage` is stuck on a frame that it was given, so that the suspect only waits for it. */
static bool blocks(const struct stage *stage, const void *context)
{
    const struct suspect *suspect = context;
    const struct span *held = stage->open.oldest;

    if (!held || !held->inputs || stage == suspect->stage || (stage->flags & STAGE_QUEUE))
        return false;
    /* In a loop each is downstream of the other: the one that the frame reached last is at fault.
     */
    if (stage->on_cycle && suspect->stage->on_cycle && held->begin_ns < suspect->since_ns)
        return false;
    return (suspect->now_ns - stage->active_ns) / 2 >
           MAX(stage->duration_habit.usual, STALL_MIN_NS / 8);
}

/* A source that has run ahead may rest while the frames that it made are worked off. */
static bool blocks_or_drains(const struct stage *stage, const void *context)
{
    const struct suspect *suspect = context;

    return blocks(stage, context) ||
           (stage_backlog(stage) > 0 && stage->active_ns > suspect->now_ns - STALL_MIN_NS);
}

static void check_stage(struct engine *engine, struct stage *stage, int64_t now_ns)
{
    const struct span *held = stage->open.oldest;
    bool source = (stage->flags & STAGE_SOURCE) && stage->consumer_count > 0 &&
                  stage->producer_count == 0 && stage->begun_ns != TIME_UNKNOWN;

    if (!held && !source)
        return;

    int64_t since_ns = held ? held->begin_ns : stage->active_ns;
    struct suspect suspect = {stage, MAX(since_ns, stage->excused_ns), now_ns};
    int64_t limit_ns = habit_limit(held ? &stage->duration_habit : &stage->gap_habit);

    if (now_ns - suspect.since_ns > limit_ns &&
        !graph_any_downstream(engine, stage, held ? blocks : blocks_or_drains, &suspect))
        stall_begin(engine, stage, held, suspect.since_ns, limit_ns);
}

void stalls_check(struct engine *engine)
{
    int64_t now_ns = engine->model->now_ns;
    bool fade = engine->aged_ns == TIME_UNKNOWN || now_ns - engine->aged_ns > HABIT_HALF_LIFE_NS;

    if (fade)
        engine->aged_ns = now_ns;
    for (size_t i = 0; i < engine->stage_count; i++) {
        struct stage *stage = engine->stages[i];

        if (fade) {
            habit_fade(&stage->duration_habit);
            habit_fade(&stage->gap_habit);
        }
        if (stage->retired || (stage->process && stage->process->ended))
            continue;
        if (stage->flags & (STAGE_NO_STALL | STAGE_QUEUE)) {
            stage->excused_ns = now_ns;
            stall_end(engine, stage, now_ns);
        } else if (!stage->stall.alert_id) {
            check_stage(engine, stage, now_ns);
        } else if (now_ns - stage->stall.worded_ns >= SECOND) {
            word(engine, stage, now_ns, false);
        }
    }
}
