#include "tui/watch.h"

#include "core/base/alloc.h"
#include "core/base/text.h"

static void name_source(struct model *model)
{
    const struct config *config = model->config;
    const char *name = config->demo      ? "demo"
                       : config->replay  ? config->replay
                       : config->command ? config->command[0]
                       : config->relay   ? config->relay
                       : config->session ? config->session
                                         : "all programs";

    text_copy(model->source_name, sizeof(model->source_name), name);
}

struct watch *watch_open(const struct config *config, int64_t horizon_ns, struct error *err)
{
    struct watch *watch = xcalloc(1, sizeof(*watch));
    struct run *run = &watch->run;

    model_init(&watch->model, config);
    name_source(&watch->model);
    run->config = config;
    run->model = &watch->model;
    run->horizon_ns = horizon_ns;
    run->engine = engine_new(run->model);
    run->feed = feed_new(run->model, run->engine, err);
    for (const struct consumer_ops *const *ops = consumer_table(); *ops && !error_is_set(err);
         ops++) {
        void *self = (*ops)->open(run, err);

        if (self)
            *ARRAY_PUSH(watch->consumers, watch->consumer_count) =
                (struct open_consumer){*ops, self};
    }
    if (error_is_set(err)) {
        watch_close(watch);
        return NULL;
    }
    return watch;
}

void watch_close(struct watch *watch)
{
    if (!watch)
        return;
    for (size_t i = watch->consumer_count; i-- > 0;)
        watch->consumers[i].ops->close(watch->consumers[i].self);
    free(watch->consumers);
    feed_free(watch->run.feed);
    engine_free(watch->run.engine);
    model_free(&watch->model);
    free(watch);
}

void watch_watch(struct watch *watch, struct pollset *set)
{
    for (size_t i = 0; i < watch->consumer_count; i++)
        if (watch->consumers[i].ops->watch)
            watch->consumers[i].ops->watch(watch->consumers[i].self, set);
}

void watch_step(struct watch *watch, const struct pollset *set)
{
    for (size_t i = 0; i < watch->consumer_count; i++)
        watch->consumers[i].ops->step(watch->consumers[i].self, set);
}

bool watch_request(struct watch *watch, const struct request *request)
{
    for (size_t i = 0; i < watch->consumer_count; i++)
        if (watch->consumers[i].ops->request &&
            watch->consumers[i].ops->request(watch->consumers[i].self, request))
            return true;
    return false;
}

bool watch_is_busy(const struct watch *watch)
{
    for (size_t i = 0; i < watch->consumer_count; i++)
        if (watch->consumers[i].ops->busy &&
            watch->consumers[i].ops->busy(watch->consumers[i].self))
            return true;
    return false;
}

void watch_finish(struct watch *watch)
{
    struct error err = {0};

    if (watch->finished)
        return;
    watch->finished = true;
    if (!feed_finish(watch->run.feed, &err) && !error_is_set(&watch->run.failure))
        watch->run.failure = err;
    for (size_t i = 0; i < watch->consumer_count; i++)
        if (watch->consumers[i].ops->finish)
            watch->consumers[i].ops->finish(watch->consumers[i].self);
}

bool watch_has_ended(const struct watch *watch)
{
    return watch->run.source_ended || feed_is_over(watch->run.feed);
}
