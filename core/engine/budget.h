/* Latency budgets: '[GLOB:]STAT<TIME', and their verdicts. */
#pragma once

#include "core/engine/snapshot.h"

enum { BUDGET_TEXT_MAX = 512 };

struct budget {
    char text[BUDGET_TEXT_MAX]; /* as typed, made safe */
    char glob[BUDGET_TEXT_MAX]; /* "*" if none was given */
    const char *stat;           /* "min", "mean", "p99", ... */
    double percent;             /* negative for the mean */
    int64_t limit_ns;
    bool inclusive;    /* written with <= */
    uint64_t alert_id; /* of the alert that stands for it; 0 if none */
};

struct budgets {
    struct budget *items;
    size_t count;
};

struct verdict {
    bool passed;              /* never, on no frames */
    int64_t actual_ns;        /* on the worst path; TIME_UNKNOWN if no frame matched */
    const struct path *worst; /* or NULL */
    uint64_t frames;
};

bool budget_parse(const char *text, struct budget *out, struct error *err);
bool budget_covers(const struct budget *budget, const struct path *path);

/* The budget's statistic on that path; TIME_UNKNOWN if it has no frames. */
int64_t budget_measure(const struct budget *budget, const struct path *path);
bool budget_is_broken_by(const struct budget *budget, const struct path *path);

/* Each path that the budget covers must keep it. Verdicts that count use WINDOW_ALL. */
struct verdict budget_judge(const struct budget *budget, const struct snapshot *snapshot);

/* Raises an alert for each budget that is broken, and clears it if the budget is kept again. */
void budgets_alert(struct budgets *budgets, const struct snapshot *everything, struct model *model);
