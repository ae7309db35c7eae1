#include "core/model/event_log.h"

#include <string.h>

#include "core/base/alloc.h"

/* A record is the event, then each value: 8 bytes, or a length byte, the text and a NUL. */
enum { RECORD_MAX = sizeof(struct event) + (size_t)EVENT_FIELDS_MAX * (EVENT_LOG_TEXT_MAX + 2) };

void event_log_add(struct event_log *log, const struct event *event)
{
    if (!log->bytes) {
        /* A record that starts near the end runs on into the slack, and never wraps. */
        log->bytes = xcalloc(EVENT_LOG_BYTES + RECORD_MAX, 1);
        log->offsets = xcalloc(EVENT_LOG_EVENTS, sizeof(*log->offsets));
    }

    unsigned char *start = log->bytes + log->written % EVENT_LOG_BYTES;
    unsigned char *at = mempcpy(start, event, sizeof(*event));

    for (size_t i = 0; i < event->class->field_count; i++) {
        const struct value *value = &event->values[i];

        if (event->class->fields[i].type == FIELD_TEXT) {
            size_t length = MIN(value->length, EVENT_LOG_TEXT_MAX);

            *at++ = (unsigned char)length;
            at = mempcpy(at, value->text, length);
            *at++ = '\0';
        } else {
            at = mempcpy(at, &value->u, sizeof(value->u));
        }
    }
    log->first += log->next - log->first == EVENT_LOG_EVENTS;
    log->offsets[log->next++ % EVENT_LOG_EVENTS] = log->written;
    log->written += (uint64_t)(at - start);
    while (log->written - log->offsets[log->first % EVENT_LOG_EVENTS] > EVENT_LOG_BYTES)
        log->first++;
}

bool event_log_get(const struct event_log *log, uint64_t number, struct event *event,
                   struct value values[EVENT_FIELDS_MAX])
{
    if (number < log->first || number >= log->next)
        return false;

    const unsigned char *at =
        log->bytes + log->offsets[number % EVENT_LOG_EVENTS] % EVENT_LOG_BYTES;

    memcpy(event, at, sizeof(*event));
    at += sizeof(*event);
    for (size_t i = 0; i < event->class->field_count; i++) {
        if (event->class->fields[i].type == FIELD_TEXT) {
            values[i] = (struct value){.text = (const char *)at + 1, .length = *at};
            at += *at + 2;
        } else {
            memcpy(&values[i].u, at, sizeof(values[i].u));
            at += sizeof(values[i].u);
        }
    }
    event->values = values;
    return true;
}

void event_log_free(struct event_log *log)
{
    free(log->bytes);
    free(log->offsets);
    *log = (struct event_log){0};
}
