/* One reading of the source: the model, the engine, the feed and the consumers that fill them. */
#pragma once

#include "consumers/consumer.h"

struct watch {
    struct run run;
    struct model model;
    struct open_consumer {
        const struct consumer_ops *ops;
        void *self;
    } * consumers;
    size_t consumer_count;
    bool finished;
};

/* A replay holds back what is later than `horizon_ns`. NULL sets `err`. */
struct watch *watch_open(const struct config *config, int64_t horizon_ns, struct error *err);
void watch_close(struct watch *watch);

/* Each of these calls every consumer's function of the same name; see consumer.h. */
void watch_watch(struct watch *watch, struct pollset *set);
void watch_step(struct watch *watch, const struct pollset *set);
bool watch_request(struct watch *watch, const struct request *request);
bool watch_is_busy(const struct watch *watch);
void watch_finish(struct watch *watch); /* acts once, however often it is called */

/* Whether there is no more to read. */
bool watch_has_ended(const struct watch *watch);
