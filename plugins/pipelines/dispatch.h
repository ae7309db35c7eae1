/* Binds the events of a provider with a fixed set of them to one function each. */
#pragma once

#include "core/model/event.h"

/* `fields[i]` is where the event holds the plugin's i-th field, or FIELD_NONE. */
typedef void dispatch_fn(void *self, const struct event *event, const int *fields);

/* A table of these ends with a zeroed one. */
struct dispatch_entry {
    const char *event;
    dispatch_fn *handle;
    int needed; /* a class that lacks this field is not the event meant */
};

/*
 * For a plugin's bind(). `fields` is NULL-terminated, and lists `text_count` text fields, then the
 * integers. The binding is kept in `bindings`, to be freed with map_free(bindings, free).
 */
void *dispatch_bind(struct map *bindings, const struct event_class *class,
                    const struct dispatch_entry *entries, const char *const *fields,
                    int text_count);

/* Serves as a plugin's event(). */
void dispatch_event(void *self, void *binding, const struct event *event);
