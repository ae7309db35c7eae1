/*
 * One writer and nine readers, with tracepoints in several styles.
 *
 *     counters FORM FRAMES [first=N] [queue=N] [noise]   prints "port frames low_ns high_ns"
 *     counters unrelated COUNT
 *     counters flood EVENTS THREADS
 *
 * FORM is `renamed`, `extra` (a second integer field) or `pairs`. With `queue`, the writer is held
 * back by that many frames in flight, not by a clock. `noise` adds two unrelated counters.
 */
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/programs/emitter.h"

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "tests/programs/counters.h"

#define EMIT(event, text, number, other) lttng_ust_tracepoint(acme, event, text, number, other)

enum { READERS = 9, PERIOD_US = 10000 };
enum form { RENAMED, EXTRA, PAIRS };

static const char *const ports[READERS] = {"out0", "out1", "out2", "out3", "out4",
                                           "out5", "out6", "out7", "out8"};

struct run {
    enum form form;
    long frames, first, queue;
    struct moment *written;
};

struct reader {
    const struct run *run;
    int index;
    sem_t ready, done;
    struct total total;
    pthread_t thread;
};

/* A size in bytes: it rises, as the frame does, but is each thread's own. */
static long bytes_after(long frames, int thread)
{
    return frames * (thread + 2);
}

static void *read_frames(void *argument)
{
    struct reader *reader = argument;
    const struct run *run = reader->run;
    const char *port = ports[reader->index];
    struct moment done;

    for (long i = 0, frame = run->first; i < run->frames; i++, frame++) {
        sem_wait(&reader->ready);
        if (run->form == PAIRS)
            EMIT(fetch_start, port, frame, 0);
        usleep(2000 + 500 * (unsigned)reader->index);
        if (run->form == PAIRS)
            TIMED(done, EMIT(fetch_stop, port, frame, 0));
        else if (run->form == EXTRA)
            TIMED(done, EMIT(get, port, frame, bytes_after(i, reader->index)));
        else
            TIMED(done, EMIT(collect, port, frame, 0));
        total_add(&reader->total, run->written[i], done);
        sem_post(&reader->done);
    }
    return NULL;
}

static void write_frames(const struct run *run, struct reader *readers)
{
    for (long i = 0, frame = run->first; i < run->frames; i++, frame++) {
        for (int k = 0; k < READERS && run->queue && i >= run->queue; k++)
            sem_wait(&readers[k].done);
        if (!run->queue)
            usleep(PERIOD_US);
        if (run->form == PAIRS) {
            TIMED(run->written[i], EMIT(send_begin, "", frame, 0));
            usleep(500);
            EMIT(send_end, "", frame, 0);
        } else if (run->form == EXTRA) {
            TIMED(run->written[i], EMIT(put, "in", frame, bytes_after(i, 0)));
        } else {
            TIMED(run->written[i], EMIT(submit, "camera", frame, 0));
        }
        for (int k = 0; k < READERS; k++)
            sem_post(&readers[k].ready);
    }
}

/* These two count as far as the pipeline does, one faster than it and one slower. */
static void *tick(void *argument)
{
    const struct run *run = argument;

    for (long i = 0; i < run->frames; i++, usleep(PERIOD_US / 3))
        EMIT(tick, "watchdog", run->first + i, 0);
    return NULL;
}

static void *tock(void *argument)
{
    const struct run *run = argument;

    for (long i = 0; i < run->frames; i++, usleep(PERIOD_US * 2))
        EMIT(tock, "logger", run->first + i, 0);
    return NULL;
}

static void run_pipeline(struct run *run)
{
    struct reader readers[READERS];

    run->written = calloc((size_t)run->frames, sizeof(*run->written));
    for (int i = 0; i < READERS; i++) {
        readers[i] = (struct reader){.run = run, .index = i};
        sem_init(&readers[i].ready, 0, 0);
        sem_init(&readers[i].done, 0, 0);
        pthread_create(&readers[i].thread, NULL, read_frames, &readers[i]);
    }
    write_frames(run, readers);
    for (int i = 0; i < READERS; i++) {
        const struct total *total = &readers[i].total;

        pthread_join(readers[i].thread, NULL);
        printf("%s %ld %lld %lld\n", ports[i], total->count, (long long)total->low_ns,
               (long long)total->high_ns);
    }
    free(run->written);
}

/* Each thread carries a stream of its own through three events. */
static void flood(int index, long events)
{
    for (long i = 0; i < events / 3; i++) {
        long frame = i * FLOOD_THREADS_MAX + index;

        EMIT(submit, ports[index], frame, 0);
        EMIT(get, ports[index], frame, 0);
        EMIT(collect, ports[index], frame, 0);
    }
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;

    struct run run = {.frames = strtol(argv[2], NULL, 10)};
    bool unrelated = strcmp(argv[1], "unrelated") == 0;
    bool noise = unrelated;
    pthread_t others[2];

    if (strcmp(argv[1], "flood") == 0)
        return flood_run(run.frames, argc > 3 ? strtol(argv[3], NULL, 10) : 1, flood);
    run.form = !strcmp(argv[1], "pairs") ? PAIRS : !strcmp(argv[1], "extra") ? EXTRA : RENAMED;
    for (int i = 3; i < argc; i++) {
        if (strncmp(argv[i], "first=", 6) == 0)
            run.first = strtol(argv[i] + 6, NULL, 10);
        if (strncmp(argv[i], "queue=", 6) == 0)
            run.queue = strtol(argv[i] + 6, NULL, 10);
        noise |= strcmp(argv[i], "noise") == 0;
    }
    for (int i = 0; noise && i < 2; i++)
        pthread_create(&others[i], NULL, i ? tock : tick, &run);
    if (!unrelated)
        run_pipeline(&run);
    for (int i = 0; noise && i < 2; i++)
        pthread_join(others[i], NULL);
    return 0;
}
