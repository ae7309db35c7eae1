/* What happens past a limit: the new thing is refused and counted, in one alert for each limit. */
#include "core/base/text.h"
#include "core/engine/internal.h"

#include <inttypes.h>

static const struct {
    int limit;
    const char *what, *remedy;
} wording[LIMIT_COUNT] = {
    [LIMIT_STAGES] = {ENGINE_STAGES_MAX, "stages",
                      "give stages fixed names, or watch fewer programs with --pid"},
    [LIMIT_PATHS] = {ENGINE_PATHS_MAX, "paths", "watch fewer programs with --pid, or fewer stages"},
    [LIMIT_SPANS] = {ENGINE_SPANS_MAX, "spans in flight",
                     "check that each begin is followed by an end or a drop"},
    [LIMIT_INPUTS] = {ENGINE_INPUTS_MAX, "inputs in flight", "make the batches smaller"},
    [LIMIT_WALK] = {ENGINE_PATH_LENGTH_MAX, "stages on a path, or too many ways back to a source",
                    "mark fewer stages"},
};

static void reword(struct engine *engine, enum limit limit)
{
    struct alerts *alerts = &engine->model->alerts;
    struct alert *alert = alerts_find(alerts, engine->limits[limit].alert_id);

    engine->limits[limit].worded = engine->limits[limit].refused;
    if (!alert)
        return;
    text_format(alert->message, sizeof(alert->message),
                "more than %d %s: %" PRIu64 " refused and left out of the figures; %s",
                wording[limit].limit, wording[limit].what, engine->limits[limit].refused,
                wording[limit].remedy);
    alerts_touch(alerts, alert);
}

void limit_refuse(struct engine *engine, enum limit limit)
{
    struct model *model = engine->model;

    if (engine->limits[limit].refused++ > 0)
        return;
    engine->limits[limit].alert_id =
        alerts_raise(&model->alerts, ALERT_LIMIT, model->now_ns, "limit")->id;
    reword(engine, limit);
}

void limits_reword(struct engine *engine)
{
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        if (engine->limits[limit].worded != engine->limits[limit].refused)
            reword(engine, limit);
}
