/*
 * A log-linear histogram of times that are not negative. Count, min, max and mean are exact. A
 * percentile is the middle of the bucket that holds the nearest-rank value, so within 0.4% of it.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { HISTOGRAM_SUB_BITS = 7 }; /* 128 buckets to each power of two */

/* What is known exactly of a set of times. Zeroed, the set is empty. */
struct moments {
    uint64_t count;
    int64_t min, max;
    int64_t pivot;       /* the first value; sums are taken about it to keep their precision */
    double sum, squares; /* of the distances from the pivot */
};

/* Zeroed, it is empty. Holds only the buckets between the lowest and the highest in use. */
struct histogram {
    struct moments moments;
    uint32_t first, length; /* counts[i] belongs to bucket first + i */
    uint64_t *counts;
};

/* The report's STATS. With a count of 0, each time is TIME_UNKNOWN. */
struct stats {
    uint64_t count;
    int64_t min, p50, p90, p95, p99, p999, max;
    double mean, stddev; /* of the population */
};

void moments_add(struct moments *moments, int64_t value);
void moments_merge(struct moments *into, const struct moments *from);
double moments_mean(const struct moments *moments); /* 0 when empty */

uint32_t histogram_bucket(int64_t value);
int64_t histogram_bucket_low(uint32_t bucket);  /* the smallest value in it */
int64_t histogram_bucket_high(uint32_t bucket); /* the largest value in it */

/* A negative value counts as 0. Allocates only when the range of values widens. */
void histogram_add(struct histogram *histogram, int64_t value);

/* Adds to one bucket, leaving the moments to the caller. */
void histogram_add_bucket(struct histogram *histogram, uint32_t bucket, uint64_t count);

void histogram_merge(struct histogram *into, const struct histogram *from);

/* `percent` is 0 to 100. TIME_UNKNOWN when empty. */
int64_t histogram_percentile(const struct histogram *histogram, double percent);

struct stats histogram_stats(const struct histogram *histogram);

/* Empties it, and keeps the memory. */
void histogram_clear(struct histogram *histogram);
void histogram_free(struct histogram *histogram);
