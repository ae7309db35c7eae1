/* What the programs that emit other frameworks' events share: a clock, and a flood of events. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <time.h>

enum { FLOOD_THREADS_MAX = 8 };

/* When a tracepoint fired: the thread may be preempted on either side of it. */
struct moment {
    int64_t before_ns, after_ns;
};

/* Bounds on the sum of some latencies. */
struct total {
    long count;
    int64_t low_ns, high_ns;
};

struct flood {
    int index;
    long events;
    void (*emit)(int index, long events);
};

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

#define TIMED(moment, statement)                        \
    do {                                                \
        (moment).before_ns = clock_ns(CLOCK_MONOTONIC); \
        statement;                                      \
        (moment).after_ns = clock_ns(CLOCK_MONOTONIC);  \
    } while (0)

static inline void total_add(struct total *total, struct moment from, struct moment to)
{
    total->count++;
    total->low_ns += to.before_ns - from.after_ns;
    total->high_ns += to.after_ns - from.before_ns;
}

static inline void *flood_thread(void *argument)
{
    const struct flood *flood = argument;
    cpu_set_t allowed;
    cpu_set_t one;

    sched_getaffinity(0, sizeof(allowed), &allowed);
    CPU_ZERO(&one);
    for (size_t cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && (int)seen++ == flood->index % CPU_COUNT(&allowed))
            CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof(one), &one);
    flood->emit(flood->index, flood->events);
    return NULL;
}

/* Shares the events out between threads, each on a CPU of its own while there are enough. */
static inline int flood_run(long events, long threads, void (*emit)(int index, long events))
{
    struct flood floods[FLOOD_THREADS_MAX];
    pthread_t running[FLOOD_THREADS_MAX];

    if (threads < 1 || threads > FLOOD_THREADS_MAX)
        return 2;
    for (int i = 0; i < threads; i++) {
        floods[i] = (struct flood){i, events / threads, emit};
        pthread_create(&running[i], NULL, flood_thread, &floods[i]);
    }
    for (int i = 0; i < threads; i++)
        pthread_join(running[i], NULL);
    return 0;
}
