/* Where the reports go, and when. */
#pragma once

#include <stdio.h>

#include "core/engine/budget.h"
#include "tui/watch.h"

struct reporter {
    const struct config *config;
    const struct budgets *budgets;
    FILE *json;
    bool created, written; /* the JSON file */
    int64_t from_ns;       /* where the present interval began, with the counts then */
    uint64_t events_read, events_lost;
};

/* Opens the --json file at once, so that a wrong name costs no run, but leaves what it holds. */
bool reporter_open(struct reporter *reporter, const struct config *config,
                   const struct budgets *budgets, struct error *err);

/* Appends the line for the interval that has just ended. */
bool reporter_interval(struct reporter *reporter, const struct watch *watch, struct error *err);

/* Writes the final reports, from a snapshot of WINDOW_ALL. */
bool reporter_finish(struct reporter *reporter, const struct watch *watch,
                     const struct snapshot *everything, struct error *err);

void reporter_close(struct reporter *reporter);
