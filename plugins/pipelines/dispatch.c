#include "plugins/pipelines/dispatch.h"

#include <string.h>

#include "core/base/alloc.h"

struct dispatch {
    dispatch_fn *handle;
    int fields[EVENT_FIELDS_MAX];
};

void *dispatch_bind(struct map *bindings, const struct event_class *class,
                    const struct dispatch_entry *entries, const char *const *fields, int text_count)
{
    while (entries->event && strcmp(entries->event, class->name) != 0)
        entries++;
    if (!entries->event)
        return NULL;

    struct dispatch found = {.handle = entries->handle};

    for (int i = 0; i < EVENT_FIELDS_MAX && fields[i]; i++)
        found.fields[i] = i < text_count ? event_text_field(class, fields[i])
                                         : event_integer_field(class, fields[i]);
    if (found.fields[entries->needed] == FIELD_NONE)
        return NULL;

    void *binding = xmemdup(&found, 1, sizeof(found));

    map_put(bindings, bindings->count, 0, binding);
    return binding;
}

void dispatch_event(void *self, void *binding, const struct event *event)
{
    const struct dispatch *dispatch = binding;

    dispatch->handle(self, event, dispatch->fields);
}
