#include "views/view.h"

static void draw_missing(void *self, struct view_context *context, struct area area)
{
    (void)self;
    (void)context;
    area_text(area, 1, 1, STYLE_WARN, "This view is not built in.");
}

#define PLACEHOLDER(symbol, title)       \
    extern const struct view_ops symbol; \
    __attribute__((weak))                \
    const struct view_ops symbol = {.name = (title), .summary = "", .draw = draw_missing}

PLACEHOLDER(paths_view, "Paths");
PLACEHOLDER(graph_view, "Graph");
PLACEHOLDER(frames_view, "Frames");
PLACEHOLDER(devices_view, "Devices");
PLACEHOLDER(calls_view, "Calls");
PLACEHOLDER(alerts_view, "Alerts");
PLACEHOLDER(events_view, "Events");
PLACEHOLDER(sessions_view, "Sessions");
PLACEHOLDER(output_view, "Output");

const struct view_ops *const *view_table(void)
{
    static const struct view_ops *const views[] = {
        &paths_view,  &graph_view,  &frames_view,   &devices_view, &calls_view,
        &alerts_view, &events_view, &sessions_view, &output_view,  NULL,
    };

    return views;
}
