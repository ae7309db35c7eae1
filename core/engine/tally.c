#include "core/engine/tally.h"

#include <string.h>

#include "core/base/alloc.h"

enum { ROW_OLDER = TALLY_SECONDS, ROW_PAST_INTERVALS, ROW_COUNT };

int64_t window_first_second(enum window window, int64_t now_ns)
{
    return second_of(now_ns) + 1 - (window == WINDOW_10S ? 10 : RECENT_SECONDS);
}

static double *row(const struct tally *tally, size_t index)
{
    return tally->rows + index * tally->width;
}

static double *row_of_second(const struct tally *tally, int64_t second)
{
    return row(tally, (uint64_t)second % TALLY_SECONDS);
}

static void add_row(double *into, const double *from, size_t width, double sign)
{
    for (size_t i = 0; i < width; i++)
        into[i] += sign * from[i];
}

double *tally_row(struct tally *tally, int64_t time_ns)
{
    int64_t second = second_of(time_ns);

    if (!tally->rows) {
        tally->rows = xcalloc(ROW_COUNT * tally->width, sizeof(*tally->rows));
        tally->second = second;
    }
    for (tally->second = MAX(tally->second, second - TALLY_SECONDS); tally->second < second;) {
        double *reused = row_of_second(tally, ++tally->second);

        add_row(row(tally, ROW_OLDER), reused, tally->width, 1);
        memset(reused, 0, tally->width * sizeof(*reused));
    }
    return second > tally->second - TALLY_SECONDS ? row_of_second(tally, second)
                                                  : row(tally, ROW_OLDER);
}

void tally_read(const struct tally *tally, enum window window, int64_t now_ns, double *sums)
{
    if (!tally->rows)
        return;
    if (window == WINDOW_ALL || window == WINDOW_INTERVAL) {
        for (size_t i = 0; i <= ROW_OLDER; i++)
            add_row(sums, row(tally, i), tally->width, 1);
        if (window == WINDOW_INTERVAL)
            add_row(sums, row(tally, ROW_PAST_INTERVALS), tally->width, -1);
        return;
    }

    int64_t first = MAX(window_first_second(window, now_ns), tally->second + 1 - TALLY_SECONDS);

    for (int64_t second = first; second <= tally->second; second++)
        add_row(sums, row_of_second(tally, second), tally->width, 1);
}

void tally_start_interval(struct tally *tally)
{
    if (!tally->rows)
        return;
    memset(row(tally, ROW_PAST_INTERVALS), 0, tally->width * sizeof(*tally->rows));
    tally_read(tally, WINDOW_ALL, 0, row(tally, ROW_PAST_INTERVALS));
}

void tally_free(struct tally *tally)
{
    free(tally->rows);
    tally->rows = NULL;
}
