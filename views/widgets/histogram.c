#include <math.h>
#include <string.h>

#include "core/base/alloc.h"
#include "views/widgets/widgets.h"

enum { COLUMNS_MAX = 512, LABEL_SPACING = 13 };

/* The time axis. Its ends are logarithms if it is logarithmic. */
struct axis {
    double low, high;
    int width;
    bool log;
};

static double position(const struct axis *axis, double ns)
{
    double value = axis->log ? log(fmax(ns, 1)) : ns;

    return (value - axis->low) / (axis->high - axis->low) * axis->width;
}

static int column_of(const struct axis *axis, int64_t ns)
{
    return (int)fmin(fmax(position(axis, (double)ns), 0), axis->width - 1);
}

static int64_t time_at(const struct axis *axis, double x)
{
    double value = axis->low + (axis->high - axis->low) * x / axis->width;

    return llround(fmin(axis->log ? exp(value) : value, (double)(INT64_MAX / 2)));
}

/* A budget joins the axis unless that would squeeze the bars into a corner. */
static struct axis make_axis(const struct moments *moments, struct histogram_look look, int width)
{
    double low = (double)moments->min;
    double high = (double)moments->max;
    double budget = (double)look.budget_ns;
    double reach = fmax(3 * (high - low), high / 4);

    if (budget > 0 && (look.log || (budget > low - reach && budget < high + reach))) {
        low = fmin(low, budget);
        high = fmax(high, budget);
    }

    double margin = fmax(fmax(high / 50 - (high - low), 0) / 2, 1);

    low = fmax(low - margin, 0);
    high += margin;
    if (look.log)
        return (struct axis){log(fmax(low, 1)), log(high + 1), width, true};
    return (struct axis){low, high, width, false};
}

/* A bucket that is wider than a column is shared among those it covers. Returns the tallest. */
static double spread(const struct histogram *histogram, const struct axis *axis, double *counts)
{
    double tallest = 0;

    for (uint32_t i = 0; i < histogram->length; i++) {
        if (!histogram->counts[i])
            continue;

        int64_t low = MAX(histogram_bucket_low(histogram->first + i), histogram->moments.min);
        int64_t high = MIN(histogram_bucket_high(histogram->first + i), histogram->moments.max);
        double from = position(axis, (double)low);
        double to = position(axis, (double)high);
        int first = column_of(axis, low);
        int last = column_of(axis, high);
        double count = (double)histogram->counts[i];

        if (last <= first || count < 2 * (last - first + 1)) {
            counts[(first + last) / 2] += count;
            continue;
        }
        for (int x = first; x <= last; x++)
            counts[x] += count * (fmin(to, x + 1) - fmax(from, x)) / (to - from);
    }
    for (int x = 0; x < axis->width; x++)
        tallest = fmax(tallest, counts[x]);
    return tallest;
}

/* Claims columns of the axis for a label, if they are free. */
static bool claim(bool *taken, int width, int x, int length)
{
    if (x < 0 || x + length > width || memchr(taken + x, true, (size_t)length))
        return false;
    memset(taken + x, true, (size_t)length);
    return true;
}

/* A tick with its name on whichever side has room; nothing if neither has. */
static void draw_mark(struct area line, bool *taken, int x, const char *name, unsigned style)
{
    int length = (int)strlen(name);

    if (claim(taken, line.width, x, length + 1))
        area_printf(line, x, 0, style, "┴%s", name);
    else if (claim(taken, line.width, x - length, length + 1))
        area_printf(line, x - length, 0, style, "%s┴", name);
}

static void draw_marks(struct area line, const struct axis *axis, const struct histogram *histogram,
                       int64_t budget_ns)
{
    static const struct {
        const char *name;
        double percent;
        int least_width;
    } marks[] = {{"p50", 50, 0}, {"p99", 99, 0}, {"p90", 90, 50}};
    bool taken[COLUMNS_MAX] = {0};
    double budget_x = position(axis, (double)budget_ns);
    int length = canvas_text_width("budget→");

    area_repeat(line, 0, 0, STYLE_FAINT, "─", line.width);
    if (budget_ns > 0 && budget_x < 0 && claim(taken, line.width, 0, length))
        area_text(line, 0, 0, STYLE_BAD, "←budget");
    else if (budget_ns > 0 && budget_x > line.width &&
             claim(taken, line.width, line.width - length, length))
        area_right(line, line.width, 0, STYLE_GOOD, "budget→");
    else if (budget_ns > 0)
        draw_mark(line, taken, column_of(axis, budget_ns), "budget", STYLE_WARN);
    for (size_t i = 0; i < ARRAY_LEN(marks); i++)
        if (line.width >= marks[i].least_width)
            draw_mark(line, taken,
                      column_of(axis, histogram_percentile(histogram, marks[i].percent)),
                      marks[i].name, STYLE_PLAIN);
}

static void draw_times(struct area line, const struct axis *axis)
{
    int gaps = MAX(line.width / LABEL_SPACING, 1);

    for (int i = 0; i <= gaps; i++) {
        int x = line.width * i / gaps;
        struct figure label = units_time(time_at(axis, x));
        int length = canvas_text_width(label.text);

        area_text(line, CLAMP(x - length / 2, 0, line.width - length), 0, STYLE_FAINT, label.text);
    }
}

void draw_histogram(struct area area, const struct histogram *histogram, struct histogram_look look)
{
    if (!histogram->moments.count) {
        area_text(area, 2, area.height / 2, STYLE_FAINT, "nothing measured");
        return;
    }

    struct area scale = area_cut_left(&area, 6);

    area = area_part(area, 0, 0, MIN(area.width - 1, COLUMNS_MAX), area.height);
    if (area.width < 8 || area.height < 3)
        return;

    struct axis axis = make_axis(&histogram->moments, look, area.width);
    double counts[COLUMNS_MAX] = {0};
    double tallest = spread(histogram, &axis, counts);

    draw_times(area_cut_bottom(&area, 1), &axis);
    draw_marks(area_cut_bottom(&area, 1), &axis, histogram, look.budget_ns);
    for (int y = 0; y < area.height; y++)
        area_text(scale, 5, y, STYLE_FAINT, "│");
    area_right(scale, 5, 0, STYLE_FAINT, units_count(round(tallest)).text);
    area_text(scale, 4, area.height, STYLE_FAINT, "0└");
    for (int x = 0; x < area.width; x++) {
        bool late = look.budget_ns > 0 && time_at(&axis, x + 0.5) > look.budget_ns;

        if (counts[x] > 0)
            draw_column(area, x, counts[x] / tallest, late ? STYLE_BAD : STYLE_WORK);
    }
}
