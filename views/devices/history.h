/* Plots of device readings under a path's latency, all on one time axis. */
#pragma once

#include "views/view.h"

/* The last minute; or the whole run, if that is the window on show. */
struct time_axis {
    int64_t start_ns, slot_ns;
    size_t count;                    /* at most TIMELINE_COLUMNS */
    const struct time_slot *latency; /* `latency_count` slots from `start_ns`; or NULL */
    size_t latency_count;
};

struct time_axis history_axis(const struct view_context *context);

/* A rule that says what is plotted. */
void history_title(struct area area, const struct view_context *context);

/* Each fills `area`, with its label and its scale on the left. */
void history_latency(struct area area, const struct time_axis *axis);
void history_reading(struct area area, const struct time_axis *axis, const struct device *device,
                     enum reading reading, const char *label);
void history_times(struct area area, const struct time_axis *axis, const struct model *model);

/* A reading with its unit: 93%, 1.5GiB, 71°C, n/a. */
struct figure reading_figure(enum reading reading, struct metric value);
