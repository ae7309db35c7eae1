/* spinners PERCENT...: until it is ended, a thread with two stages for each share of a core. */
#include <pipetop.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define PERIOD_NS 20000000L

static long long read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void *spin(void *percent)
{
    long share_ns = PERIOD_NS / 100 * strtol(percent, NULL, 10);
    char name[32];
    char sink_name[32];

    snprintf(name, sizeof(name), "spin%s", (const char *)percent);
    snprintf(sink_name, sizeof(sink_name), "sink%s", (const char *)percent);

    pipetop_stage *stage = pipetop_stage_new(name, NULL);
    pipetop_stage *sink = pipetop_stage_new(sink_name, name);

    for (uint64_t frame = 0;; frame++) {
        long long next_ns = read_clock(CLOCK_MONOTONIC) + PERIOD_NS;
        long long until_ns = read_clock(CLOCK_THREAD_CPUTIME_ID) + share_ns;
        struct timespec next = {next_ns / 1000000000, next_ns % 1000000000};

        pipetop_begin(stage, frame);
        while (read_clock(CLOCK_THREAD_CPUTIME_ID) < until_ns)
            continue;
        pipetop_end(stage, frame);
        pipetop_begin(sink, frame);
        pipetop_end(sink, frame);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    for (int i = 1; i < argc; i++)
        if (pthread_create(&thread, NULL, spin, argv[i]) != 0)
            return 1;
    pause();
    return 0;
}
