#include "core/engine/budget.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "core/base/alloc.h"
#include "core/base/text.h"

#define FORM "write [GLOB:]STAT<TIME in quotes, such as 'p99<33ms' or 'cam,*,viz:max<50ms'"

static const struct {
    const char *typed, *name;
    double percent;
} statistics[] = {
    {"min", "min", 0},    {"mean", "mean", -1},   {"avg", "mean", -1},     {"average", "mean", -1},
    {"p50", "p50", 50},   {"median", "p50", 50},  {"p90", "p90", 90},      {"p95", "p95", 95},
    {"p99", "p99", 99},   {"p999", "p999", 99.9}, {"p99.9", "p999", 99.9}, {"max", "max", 100},
    {"p100", "max", 100},
};

/* People write "cam, *, viz", but keys have no spaces beside their commas. */
static void set_glob(struct budget *budget, char *glob)
{
    char *out = budget->glob;

    for (char *part = NULL; (part = strsep(&glob, ","));)
        out = stpcpy(stpcpy(out, text_trim(part)), glob ? "," : "");
    if (!budget->glob[0])
        text_copy(budget->glob, sizeof(budget->glob), "*");
}

static bool set_statistic(struct budget *budget, const char *typed, struct error *err)
{
    for (size_t i = 0; i < ARRAY_LEN(statistics); i++) {
        if (strcasecmp(typed, statistics[i].typed) == 0) {
            budget->stat = statistics[i].name;
            budget->percent = statistics[i].percent;
            return true;
        }
    }
    return error_set(err,
                     "the budget '%s' has the unknown statistic '%s'; use min, mean, p50, p90, "
                     "p95, p99, p999 or max",
                     budget->text, typed);
}

/* A service file or a Windows shell passes the quotes on. */
static char *unquote(char *text)
{
    size_t length = strlen(text);

    if (length < 2 || (*text != '\'' && *text != '"') || text[length - 1] != *text)
        return text;
    text[length - 1] = '\0';
    return text_trim(text + 1);
}

bool budget_parse(const char *text, struct budget *out, struct error *err)
{
    char copy[BUDGET_TEXT_MAX];
    struct error cause = {0};

    *out = (struct budget){.glob = "*"};
    if (strlen(text) >= sizeof(copy))
        return error_set(err, "a budget is limited to %d bytes; shorten its glob with *",
                         BUDGET_TEXT_MAX - 1);

    char *rule = unquote(text_trim(memcpy(copy, text, strlen(text) + 1)));
    char *colon = strrchr(rule, ':');
    char *stat = colon ? colon + 1 : rule;
    char *less = strchr(stat, '<');
    char *sign = less ? less : strstr(stat, "\u2264");

    text_copy(out->text, sizeof(out->text), rule);
    if (!sign)
        return error_set(err, "the budget '%s' %s; " FORM, out->text,
                         strchr(stat, '>') ? "has '>', but a budget is an upper limit"
                                           : "has no '<' (unquoted, the shell takes it)");

    char *limit = sign + (less ? 1 + (less[1] == '=') : strlen("\u2264"));

    out->inclusive = limit > sign + 1;
    *sign = '\0';
    if (colon) {
        *colon = '\0';
        set_glob(out, rule);
    }
    if (!set_statistic(out, text_trim(stat), err))
        return false;
    if (!units_parse_time(text_trim(limit), &out->limit_ns, &cause))
        return error_set(err, "in the budget '%s', %s", out->text, cause.text);
    return true;
}

bool budget_covers(const struct budget *budget, const struct path *path)
{
    /* The plain comparison serves names that hold brackets. */
    return strcmp(budget->glob, path->key) == 0 || fnmatch(budget->glob, path->key, 0) == 0;
}

int64_t budget_measure(const struct budget *budget, const struct path *path)
{
    if (budget->percent < 0 && path->latency.moments.count > 0)
        return llround(moments_mean(&path->latency.moments));
    return histogram_percentile(&path->latency, budget->percent);
}

static bool exceeds(const struct budget *budget, int64_t actual_ns)
{
    return budget->inclusive ? actual_ns > budget->limit_ns : actual_ns >= budget->limit_ns;
}

bool budget_is_broken_by(const struct budget *budget, const struct path *path)
{
    return budget_covers(budget, path) && exceeds(budget, budget_measure(budget, path));
}

struct verdict budget_judge(const struct budget *budget, const struct snapshot *snapshot)
{
    struct verdict verdict = {.actual_ns = TIME_UNKNOWN};

    for (size_t i = 0; i < snapshot->path_count; i++) {
        const struct path *path = &snapshot->paths[i];

        if (!budget_covers(budget, path))
            continue;

        int64_t actual_ns = budget_measure(budget, path);

        verdict.frames += path->latency.moments.count;
        if (actual_ns > verdict.actual_ns) {
            verdict.actual_ns = actual_ns;
            verdict.worst = path;
        }
    }
    verdict.passed = verdict.worst && !exceeds(budget, verdict.actual_ns);
    return verdict;
}

void budgets_alert(struct budgets *budgets, const struct snapshot *everything, struct model *model)
{
    for (size_t i = 0; i < budgets->count; i++) {
        struct budget *budget = &budgets->items[i];
        struct verdict verdict = budget_judge(budget, everything);
        struct alert *alert = alerts_find(&model->alerts, budget->alert_id);
        bool broken = verdict.worst && !verdict.passed;
        char message[sizeof(alert->message)];

        if (!broken && (!alert || alert->cleared))
            continue;
        if (!alert)
            alert = alerts_raise(&model->alerts, ALERT_BUDGET, model->now_ns, "budget");
        budget->alert_id = alert->id;
        if (broken)
            text_format(message, sizeof(message), "the budget %s is broken: %s is %s on %s",
                        budget->text, budget->stat, units_time(verdict.actual_ns).text,
                        verdict.worst->key);
        else
            text_format(message, sizeof(message), "the budget %s was broken for a time",
                        budget->text);
        if (strcmp(message, alert->message) != 0) {
            text_copy(alert->message, sizeof(alert->message), message);
            alert->cleared = !broken;
            alerts_touch(&model->alerts, alert);
        }
    }
}
