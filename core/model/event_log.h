/* The newest events, in a fixed amount of memory. */
#pragma once

#include "core/model/event.h"

enum { EVENT_LOG_EVENTS = 16384, EVENT_LOG_BYTES = 2 << 20, EVENT_LOG_TEXT_MAX = 255 };

/* Zeroed, it is empty. Events are numbered from 0; those in [first, next) are still held. */
struct event_log {
    uint64_t first, next;
    uint64_t written;     /* bytes ever used */
    uint64_t *offsets;    /* of each event, as a value of `written` */
    unsigned char *bytes; /* a ring */
};

void event_log_add(struct event_log *log, const struct event *event);

/* Fills `event`, using `values` for its fields. It is valid until the next event is added. */
bool event_log_get(const struct event_log *log, uint64_t number, struct event *event,
                   struct value values[EVENT_FIELDS_MAX]);

void event_log_free(struct event_log *log);
