/*
 * Prints the nanoseconds that a begin and an end take, through libpipetop or as two bare
 * tracepoints. Usage: probe_cost pipetop|bare PAIRS
 */
#include <pipetop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "tests/bench/bare_tracepoints.h"

static double thread_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;

    pipetop_stage *stage = pipetop_stage_new("inference", "preprocess");
    uint64_t pairs = strtoull(argv[2], NULL, 10);
    double began = thread_ns();

    if (strcmp(argv[1], "bare") == 0) {
        for (uint64_t frame = 0; frame < pairs; frame++) {
            lttng_ust_tracepoint(bare, begin, frame);
            lttng_ust_tracepoint(bare, end, frame);
        }
    } else {
        for (uint64_t frame = 0; frame < pairs; frame++) {
            pipetop_begin(stage, frame);
            pipetop_end(stage, frame);
        }
    }
    printf("%.2f\n", (thread_ns() - began) / (double)pairs);
    pipetop_stage_free(stage);
    return 0;
}
