/* The reports: the same figures as the screen, as text or JSON. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "core/engine/budget.h"

struct report {
    const struct model *model;
    const struct snapshot *snapshot; /* of WINDOW_ALL, or of WINDOW_INTERVAL */
    const struct budgets *budgets;
    int64_t from_ns; /* what it covers starts here; TIME_UNKNOWN for the whole run */
    uint64_t events_read, events_lost; /* in that time */
};

void report_text(const struct report *report, FILE *out);
void report_holoscan(const struct report *report, FILE *out);
json_t *report_json(const struct report *report);

/* One verdict a line. */
void report_budgets_text(const struct report *report, FILE *out);

/* Sections. As text, one prints nothing if it is empty, and else a blank line and a heading first.
 */
void report_alerts_text(const struct report *report, FILE *out);
void report_devices_text(const struct report *report, FILE *out);
void report_calls_text(const struct report *report, FILE *out);
json_t *report_alerts_json(const struct report *report);
json_t *report_devices_json(const struct report *report);
json_t *report_calls_json(const struct report *report);
