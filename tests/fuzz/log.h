/* What the fuzz targets of the text logs share. */
#pragma once

#include <string.h>

#include "consumers/feed/feed.h"
#include "core/base/alloc.h"
#include "core/engine/snapshot.h"

/* Feeds each line to that plugin. No latency that comes out may be negative. */
static inline void fuzz_log(const struct pipeline_ops *ops, const uint8_t *data, size_t size)
{
    struct config config = {.mode = MODE_REPLAY, .plugin = ops->name};
    struct snapshot snapshot = {0};
    struct error err = {0};
    struct model model;

    model_init(&model, &config);

    struct engine *engine = engine_new(&model);
    struct feed *feed = feed_new(&model, engine, &err);
    char *text = memcpy(xcalloc(size + 1, 1), data, size);
    uint64_t number = 0;

    for (char *rest = text; rest;) {
        char *line = xstrdup(strsep(&rest, "\n")); /* so that a read past its end is caught */

        ops->recognise(line);
        feed_line(feed, ops, line, ++number);
        free(line);
    }
    feed_finish(feed, &err);
    snapshot_take(&snapshot, engine, WINDOW_ALL, 0);
    for (size_t i = 0; i < snapshot.path_count; i++)
        if (snapshot.paths[i].latency.moments.min < 0)
            abort();
    snapshot_free(&snapshot);
    free(text);
    feed_free(feed);
    engine_free(engine);
    model_free(&model);
}
