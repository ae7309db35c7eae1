#include "core/model/histogram.h"

#include <math.h>
#include <string.h>

#include "core/base/alloc.h"
#include "core/base/units.h"

enum { SUB_BUCKETS = 1 << HISTOGRAM_SUB_BITS, GROWTH = 32 };

void moments_add(struct moments *moments, int64_t value)
{
    if (moments->count++ == 0)
        moments->min = moments->max = moments->pivot = value;

    double distance = (double)(value - moments->pivot);

    moments->min = MIN(moments->min, value);
    moments->max = MAX(moments->max, value);
    moments->sum += distance;
    moments->squares += distance * distance;
}

void moments_merge(struct moments *into, const struct moments *from)
{
    if (from->count == 0)
        return;
    if (into->count == 0) {
        *into = *from;
        return;
    }

    double shift = (double)(from->pivot - into->pivot);
    double count = (double)from->count;

    into->squares += from->squares + 2 * shift * from->sum + count * shift * shift;
    into->sum += from->sum + count * shift;
    into->count += from->count;
    into->min = MIN(into->min, from->min);
    into->max = MAX(into->max, from->max);
}

double moments_mean(const struct moments *moments)
{
    return moments->count ? (double)moments->pivot + moments->sum / (double)moments->count : 0;
}

uint32_t histogram_bucket(int64_t value)
{
    uint64_t bits = (uint64_t)MAX(value, 0);
    int shift = 63 - HISTOGRAM_SUB_BITS - __builtin_clzll(bits | SUB_BUCKETS);

    return (uint32_t)shift * SUB_BUCKETS + (uint32_t)(bits >> shift);
}

static uint32_t bucket_shift(uint32_t bucket)
{
    return MAX(bucket / SUB_BUCKETS, 1) - 1;
}

int64_t histogram_bucket_low(uint32_t bucket)
{
    uint32_t shift = bucket_shift(bucket);

    return (int64_t)((uint64_t)(bucket - shift * SUB_BUCKETS) << shift);
}

int64_t histogram_bucket_high(uint32_t bucket)
{
    return histogram_bucket_low(bucket) + ((INT64_C(1) << bucket_shift(bucket)) - 1);
}

static void widen(struct histogram *histogram, uint32_t bucket)
{
    uint32_t first = bucket / GROWTH * GROWTH;
    uint32_t end = first + GROWTH;

    if (histogram->length) {
        first = MIN(first, histogram->first);
        end = MAX(end, histogram->first + histogram->length);
    }

    uint64_t *counts = xcalloc(end - first, sizeof(*counts));

    if (histogram->length)
        memcpy(counts + (histogram->first - first), histogram->counts,
               histogram->length * sizeof(*counts));
    free(histogram->counts);
    histogram->counts = counts;
    histogram->first = first;
    histogram->length = end - first;
}

void histogram_add_bucket(struct histogram *histogram, uint32_t bucket, uint64_t count)
{
    if (bucket - histogram->first >= histogram->length)
        widen(histogram, bucket);
    histogram->counts[bucket - histogram->first] += count;
}

void histogram_add(struct histogram *histogram, int64_t value)
{
    moments_add(&histogram->moments, MAX(value, 0));
    histogram_add_bucket(histogram, histogram_bucket(value), 1);
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    if (from->moments.count == 0)
        return;
    moments_merge(&into->moments, &from->moments);
    histogram_add_bucket(into, histogram_bucket(from->moments.min), 0);
    histogram_add_bucket(into, histogram_bucket(from->moments.max), 0);
    for (uint32_t i = 0; i < from->length; i++)
        if (from->counts[i])
            histogram_add_bucket(into, from->first + i, from->counts[i]);
}

int64_t histogram_percentile(const struct histogram *histogram, double percent)
{
    const struct moments *moments = &histogram->moments;
    /* The small term keeps 99.9% of 1,000 from rounding up to the 1,000th. */
    double rank = ceil((double)moments->count * percent / 100 - 1e-7);
    uint64_t seen = 0;

    if (moments->count == 0)
        return TIME_UNKNOWN;
    if (rank <= 1)
        return moments->min;
    for (uint32_t i = 0; i < histogram->length && rank < (double)moments->count; i++) {
        seen += histogram->counts[i];
        if ((double)seen >= rank) {
            int64_t low = histogram_bucket_low(histogram->first + i);
            int64_t middle = low + (histogram_bucket_high(histogram->first + i) - low) / 2;

            return CLAMP(middle, moments->min, moments->max);
        }
    }
    return moments->max;
}

struct stats histogram_stats(const struct histogram *histogram)
{
    const struct moments *moments = &histogram->moments;
    double count = (double)MAX(moments->count, 1);
    double offset = moments->sum / count;

    return (struct stats){
        .count = moments->count,
        .min = histogram_percentile(histogram, 0),
        .p50 = histogram_percentile(histogram, 50),
        .p90 = histogram_percentile(histogram, 90),
        .p95 = histogram_percentile(histogram, 95),
        .p99 = histogram_percentile(histogram, 99),
        .p999 = histogram_percentile(histogram, 99.9),
        .max = moments->count ? moments->max : TIME_UNKNOWN,
        .mean = moments_mean(moments),
        .stddev = sqrt(fmax(moments->squares / count - offset * offset, 0)),
    };
}

void histogram_clear(struct histogram *histogram)
{
    histogram->moments = (struct moments){0};
    if (histogram->length)
        memset(histogram->counts, 0, histogram->length * sizeof(*histogram->counts));
}

void histogram_free(struct histogram *histogram)
{
    free(histogram->counts);
    *histogram = (struct histogram){0};
}
