#include "core/engine/figures.h"

#include <string.h>

#include "core/base/alloc.h"

struct figures *figures_new(size_t length, const struct config *config)
{
    struct figures *figures = xcalloc(1, sizeof(*figures));

    figures->length = length;
    figures->splits.width = 2 * length;
    figures->held_capacity = config->skip_last;
    figures->held = xcalloc(figures->held_capacity, sizeof(*figures->held));
    return figures;
}

void figures_free(struct figures *figures)
{
    if (!figures)
        return;
    for (size_t i = 0; i < figures->held_capacity; i++)
        free(figures->held[i].splits);
    for (size_t i = 0; i < figures->slowest_count; i++)
        free(figures->slowest[i].splits);
    free(figures->held);
    histogram_free(&figures->warm_up);
    histogram_free(&figures->steady);
    histogram_free(&figures->interval);
    series_free(&figures->series);
    ledger_free(&figures->splits);
    free(figures);
}

/* Reuses the splits that `into` owns. */
static void copy_frame(struct slow_frame *into, const struct slow_frame *from, size_t length)
{
    struct split *splits = into->splits ? into->splits : xcalloc(length, sizeof(*splits));

    *into = *from;
    into->splits = memcpy(splits, from->splits, length * sizeof(*splits));
}

void slow_frames_add(struct slow_frame frames[WORST_FRAMES], size_t *count,
                     const struct slow_frame *frame, size_t length)
{
    if (*count == WORST_FRAMES && frame->latency_ns <= frames[WORST_FRAMES - 1].latency_ns)
        return;
    *count += *count < WORST_FRAMES;

    size_t at = *count - 1;
    struct slow_frame spare = frames[at];

    for (; at > 0 && frames[at - 1].latency_ns < frame->latency_ns; at--)
        frames[at] = frames[at - 1];
    copy_frame(&spare, frame, length);
    frames[at] = spare;
}

static void add_to_interval(struct figures *figures, int64_t latency_ns)
{
    const struct moments *moments = &figures->interval.moments;

    histogram_add(&figures->interval, latency_ns);
    if (latency_ns == moments->min)
        figures->interval_extremes.min_frame = moments->count;
    if (latency_ns == moments->max)
        figures->interval_extremes.max_frame = moments->count;
}

static void measure(struct figures *figures, const struct model *model, struct slow_frame sample)
{
    sample.number = ++figures->measured;
    if (sample.number == 1)
        figures->first_ns = figures->last_ns = sample.end_ns;
    figures->last_ns = MAX(figures->last_ns, sample.end_ns);
    if (sample.number == 1 || sample.latency_ns <= figures->min_ns) {
        figures->min_ns = sample.latency_ns;
        figures->extremes.min_frame = sample.number;
    }
    if (sample.latency_ns >= figures->max_ns) {
        figures->max_ns = sample.latency_ns;
        figures->extremes.max_frame = sample.number;
    }
    histogram_add(sample.number <= WARM_UP_FRAMES ? &figures->warm_up : &figures->steady,
                  sample.latency_ns);
    series_add(&figures->series, model->start_ns, sample.end_ns, sample.latency_ns);
    slow_frames_add(figures->slowest, &figures->slowest_count, &sample, figures->length);
    if (model->config->interval_ns)
        add_to_interval(figures, sample.latency_ns);

    /* The series' own second, so that the splits cover the same frames as the latencies. */
    double *sums = ledger_row(&figures->splits, figures->series.second * SECOND);

    for (size_t i = 0; i < figures->length; i++) {
        sums[2 * i] += (double)sample.splits[i].wait_ns;
        sums[2 * i + 1] += (double)sample.splits[i].work_ns;
    }
}

void figures_add(struct figures *figures, const struct model *model,
                 const struct slow_frame *sample)
{
    if (++figures->seen <= model->config->skip_first)
        return;
    if (figures->held_capacity == 0) {
        measure(figures, model, *sample);
        return;
    }

    struct slow_frame *oldest = &figures->held[figures->held_count % figures->held_capacity];

    if (figures->held_count++ >= figures->held_capacity)
        measure(figures, model, *oldest);
    copy_frame(oldest, sample, figures->length);
}

void figures_start_interval(struct figures *figures)
{
    histogram_clear(&figures->interval);
    figures->interval_extremes = (struct extremes){0};
    ledger_start_interval(&figures->splits);
}
