/* --replay of a trace or a recording. */
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "consumers/trace/path.h"
#include "consumers/trace/reader.h"
#include "core/base/alloc.h"

struct replay {
    struct run *run;
    struct reader *reader;
};

static void *replay_open(struct run *run, struct error *err)
{
    const char *path = run->config->replay;

    if (run->config->mode != MODE_REPLAY)
        return NULL;

    char *copy = xstrdup(path);
    bool is_metadata = path_file_size(path) >= 0 && strcmp(path_below(path, "."), "metadata") == 0;
    struct reader *reader = NULL;

    if (is_metadata || path_is_folder(path) || access(path, F_OK) != 0)
        reader = reader_open_traces(run, is_metadata ? dirname(copy) : path, err);
    free(copy);
    return reader ? xmemdup(&(struct replay){run, reader}, 1, sizeof(struct replay)) : NULL;
}

static void replay_watch(void *self, struct pollset *set)
{
    const struct replay *replay = self;

    if (replay->run->phase == PHASE_WATCHING)
        reader_watch(replay->reader, set);
}

static void replay_step(void *self, const struct pollset *set)
{
    struct replay *replay = self;
    struct run *run = replay->run;
    const struct reader_status *status = reader_status(replay->reader);

    if (run->phase != PHASE_WATCHING || run->source_ended)
        return;
    reader_step(replay->reader, set);
    if (status->paused && status->events)
        feed_advance(run->feed, run->horizon_ns);
    run->source_paused = status->paused;
    run->source_ended = status->state >= READER_ENDED;
    run->model->playback.progress = status->progress;
    if (status->state == READER_FAILED)
        run->failure = status->cause;
}

static void replay_close(void *self)
{
    struct replay *replay = self;

    reader_close(replay->reader);
    free(replay);
}

const struct consumer_ops replay_consumer = {
    .name = "replay",
    .open = replay_open,
    .watch = replay_watch,
    .step = replay_step,
    .close = replay_close,
};
