#include <math.h>

#include "core/base/alloc.h"
#include "views/paths/parts.h"

enum { SCALE_WIDTH = 8, LABEL_SPACING = 20 };

struct bands {
    double low, high;
    int count;
    bool log;
};

static double scaled(const struct bands *bands, double ns)
{
    return bands->log ? log(fmax(ns, 1)) : ns;
}

/* From 0 for the fastest. */
static int band_of(const struct bands *bands, int64_t ns)
{
    double low = scaled(bands, bands->low);
    double share = (scaled(bands, (double)ns) - low) / fmax(scaled(bands, bands->high) - low, 1e-9);

    return (int)fmin(fmax(share * bands->count, 0), bands->count - 1);
}

static void count_column(const struct bands *bands, const struct time_slot *slot, double *counts)
{
    for (size_t i = 0; i < slot->bucket_count; i++) {
        int64_t ns = histogram_bucket_high(slot->buckets[i].bucket);

        /* Buckets are coarse, so the slowest is put where it is known to be. */
        if (i + 1 == slot->bucket_count)
            ns = slot->moments.max;
        counts[band_of(bands, MAX(ns, slot->moments.min))] += slot->buckets[i].count;
    }
}

/* Each column is shaded by its own frames, so that a change of rate does not hide the shape. */
static void draw_cells(struct area area, const struct bands *bands, const struct timeline *timeline,
                       int64_t budget_ns)
{
    double *counts = xcalloc((size_t)area.height, sizeof(*counts));

    for (int x = 0; x < area.width; x++) {
        size_t from = timeline->count * (size_t)x / (size_t)area.width;
        size_t to = MAX(timeline->count * (size_t)(x + 1) / (size_t)area.width, from + 1);
        double total = 0;

        for (size_t i = from; i < to; i++) {
            count_column(bands, &timeline->columns[i], counts);
            total += (double)timeline->columns[i].moments.count;
        }
        for (int band = 0; band < area.height; band++) {
            double share = counts[band] / fmax(total, 1);
            const char *shade = share >= 0.5 ? "█" : share >= 0.2 ? "▓" : share >= 0.05 ? "▒" : "░";
            bool late = budget_ns > 0 &&
                        (band > band_of(bands, budget_ns) || (double)budget_ns < bands->low);

            if (counts[band] > 0)
                area_text(area, x, area.height - 1 - band, late ? STYLE_BAD : STYLE_WORK, shade);
            counts[band] = 0;
        }
    }
    free(counts);
}

static void draw_clock(struct area line, const struct model *model, const struct timeline *timeline)
{
    int gaps = (int)CLAMP((size_t)(line.width / LABEL_SPACING), 1, timeline->count);

    for (int i = 0; i <= gaps; i++) {
        size_t column = timeline->count * (size_t)i / (size_t)gaps;
        int x = (int)(column * (size_t)line.width / timeline->count);
        int64_t time_ns =
            MIN(timeline->start_ns + (int64_t)column * timeline->column_ns, model->now_ns);
        struct figure label = units_clock(model_elapsed(model, time_ns));
        int length = canvas_text_width(label.text);

        area_text(line, CLAMP(x - length / 2, 0, line.width - length), 0, STYLE_FAINT, label.text);
    }
}

void draw_heat_map(struct area area, const struct model *model, const struct path *detail, bool log,
                   int64_t budget_ns)
{
    const struct moments *moments = &detail->latency.moments;
    struct area scale = area_cut_left(&area, SCALE_WIDTH);

    area_cut_right(&area, 1);
    if (!detail->timeline || !detail->timeline->count || !moments->count || area.height < 3 ||
        area.width < 8)
        return;
    draw_clock(area_cut_bottom(&area, 1), model, detail->timeline);

    struct bands bands = {(double)moments->min, (double)moments->max, area.height, log};

    for (int y = 0; y < area.height; y++)
        area_text(scale, SCALE_WIDTH - 1, y, STYLE_FAINT, "│");
    if (budget_ns >= moments->min && budget_ns <= moments->max) {
        int y = area.height - 1 - band_of(&bands, budget_ns);

        area_repeat(area, 0, y, STYLE_WARN, "╌", area.width);
        area_right(scale, SCALE_WIDTH - 1, y, STYLE_WARN,
                   y > 0 && y < area.height - 1 ? "budget" : "");
    }
    area_right(scale, SCALE_WIDTH - 1, 0, STYLE_FAINT, units_time(moments->max).text);
    area_right(scale, SCALE_WIDTH - 1, area.height - 1, STYLE_FAINT, units_time(moments->min).text);
    draw_cells(area, &bands, detail->timeline, budget_ns <= moments->max ? budget_ns : 0);
}
