#include "tui/reporter.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "views/report/report.h"

static bool is_same_file(const char *one, const char *other)
{
    struct stat a;
    struct stat b;

    return other && stat(one, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool reporter_open(struct reporter *reporter, const struct config *config,
                   const struct budgets *budgets, struct error *err)
{
    const char *path = config->json;

    *reporter = (struct reporter){.config = config, .budgets = budgets, .from_ns = TIME_UNKNOWN};
    if (!path || strcmp(path, "-") == 0) {
        reporter->json = path ? stdout : NULL;
        return true;
    }
    if (is_same_file(path, config->replay) || is_same_file(path, config->rules))
        return error_set(err, "%s is an input, and the report would replace it; name another file",
                         path);
    reporter->created = access(path, F_OK) != 0;
    reporter->json = fopen(path, "ae");
    return reporter->json ||
           error_set(err,
                     "cannot write the report to %s: %s; name a file in a folder that you can "
                     "write to",
                     path, strerror(errno));
}

static bool write_json(struct reporter *reporter, const struct report *report, struct error *err)
{
    FILE *out = reporter->json;
    bool lines = reporter->config->interval_ns != 0;
    json_t *json = report_json(report);
    struct stat file;
    bool replace = !lines && out != stdout && fstat(fileno(out), &file) == 0 &&
                   S_ISREG(file.st_mode) && strncmp(reporter->config->json, "/dev/", 5) != 0;
    bool done =
        (!replace || ftruncate(fileno(out), 0) == 0) &&
        json_dumpf(json, out, (lines ? JSON_COMPACT : JSON_INDENT(1)) | JSON_REAL_PRECISION(15)) ==
            0 &&
        fputc('\n', out) != EOF && fflush(out) == 0;

    reporter->written = true;
    json_decref(json);
    return done || errno == EPIPE ||
           error_set(err,
                     "cannot write the report to %s: %s; free some space, or name another file",
                     reporter->config->json, strerror(errno));
}

bool reporter_interval(struct reporter *reporter, const struct watch *watch, struct error *err)
{
    const struct model *model = &watch->model;
    struct snapshot snapshot = {0};
    struct report report = {
        .model = model,
        .snapshot = &snapshot,
        .budgets = reporter->budgets,
        .from_ns = reporter->from_ns == TIME_UNKNOWN ? model->start_ns : reporter->from_ns,
        .events_read = model->events_read - reporter->events_read,
        .events_lost = model->events_lost - reporter->events_lost,
    };

    snapshot_take(&snapshot, watch->run.engine, WINDOW_INTERVAL, 0);

    bool done = write_json(reporter, &report, err);

    snapshot_free(&snapshot);
    engine_start_interval(watch->run.engine);
    reporter->from_ns = model->now_ns;
    reporter->events_read = model->events_read;
    reporter->events_lost = model->events_lost;
    return done;
}

bool reporter_finish(struct reporter *reporter, const struct watch *watch,
                     const struct snapshot *everything, struct error *err)
{
    const struct config *config = reporter->config;
    struct report report = {
        .model = &watch->model,
        .snapshot = everything,
        .budgets = reporter->budgets,
        .from_ns = TIME_UNKNOWN,
        .events_read = watch->model.events_read,
        .events_lost = watch->model.events_lost,
    };

    if (config->report == REPORT_TEXT)
        report_text(&report, stdout);
    if (config->report == REPORT_HOLOSCAN)
        report_holoscan(&report, stdout);
    if (config->report != REPORT_NONE && fflush(stdout) != 0 && errno != EPIPE)
        return error_set(err, "cannot write the report: %s; send it elsewhere", strerror(errno));
    /* The other forms have a fixed layout, or none, so what a person must see goes beside them. */
    if (config->report == REPORT_HOLOSCAN)
        report_alerts_text(&report, stderr);
    if (config->report != REPORT_TEXT)
        report_budgets_text(&report, stderr);
    if (config->interval_ns)
        return reporter_interval(reporter, watch, err);
    return !reporter->json || write_json(reporter, &report, err);
}

void reporter_close(struct reporter *reporter)
{
    if (!reporter->json || reporter->json == stdout)
        return;
    fclose(reporter->json);
    if (reporter->created && !reporter->written)
        unlink(reporter->config->json);
}
