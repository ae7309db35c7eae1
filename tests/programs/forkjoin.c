/*
 * A pipeline with a fork and a join, which times its own frames:
 *
 *     source -+- slow1 - slow2 -+- join
 *             +- fast ----------+
 *
 * Usage: forkjoin FRAMES [split] [ids=N] [hold=N] [period=MICROSECONDS]
 *
 * `split` moves slow2 and the join to a second process, `ids` restarts the frame ids every N
 * frames, and `hold` keeps N frames in flight before the join. The clock is read on both sides of
 * each mark, so the true latency lies between the two figures printed, however the threads were
 * run.
 */
#include <pipetop.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { TO_SLOW1, TO_SLOW2, TO_FAST, SLOW_TO_JOIN, FAST_TO_JOIN, QUEUES, FIRST_FD = 100 };

struct frame {
    uint64_t id;
    int64_t before_ns, after_ns; /* the source's begin */
};

struct relay {
    const char *name, *upstream;
    int from, to;
    useconds_t work_us;
};

static long frames, ids, hold, period_us = 2000;

static int64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Queues are pipes at fixed descriptors, so that they cross an exec. */
static void push(int queue, const struct frame *frame)
{
    if (write(FIRST_FD + 2 * queue + 1, frame, sizeof(*frame)) != sizeof(*frame))
        abort();
}

static struct frame pop(int queue)
{
    struct frame frame;

    if (read(FIRST_FD + 2 * queue, &frame, sizeof(frame)) != sizeof(frame))
        abort();
    return frame;
}

static long queued(int queue)
{
    int bytes = 0;

    ioctl(FIRST_FD + 2 * queue, FIONREAD, &bytes);
    return bytes / (long)sizeof(struct frame);
}

static void *run_source(void *unused)
{
    pipetop_stage *stage = pipetop_stage_new("source", NULL);

    for (long n = 0; n < frames; n++) {
        struct frame frame = {.id = (uint64_t)(ids ? n % ids : n)};

        /* An id is used again only once its last frame has left. */
        while (ids && queued(FAST_TO_JOIN) + queued(TO_FAST) > ids / 2)
            usleep(1000);
        frame.before_ns = now_ns();
        pipetop_begin(stage, frame.id);
        frame.after_ns = now_ns();
        usleep((useconds_t)period_us);
        pipetop_end(stage, frame.id);
        push(TO_SLOW1, &frame);
        push(TO_FAST, &frame);
    }
    return unused;
}

static void *run_relay(void *argument)
{
    const struct relay *relay = argument;
    pipetop_stage *stage = pipetop_stage_new(relay->name, relay->upstream);

    for (long n = 0; n < frames; n++) {
        struct frame frame = pop(relay->from);

        pipetop_begin(stage, frame.id);
        usleep(relay->work_us * (useconds_t)period_us / 2000);
        pipetop_end(stage, frame.id);
        push(relay->to, &frame);
    }
    return NULL;
}

static void run_join(void)
{
    pipetop_stage *stage = pipetop_stage_new("join", "slow2, fast");
    double low_sum = 0;
    double high_sum = 0;
    int64_t least = INT64_MAX;
    int64_t most = 0;

    for (long n = 0; n < frames; n++) {
        while (queued(SLOW_TO_JOIN) < (hold < frames - n ? hold : frames - n))
            usleep(200);

        struct frame frame = pop(SLOW_TO_JOIN);

        pop(FAST_TO_JOIN);
        pipetop_begin(stage, frame.id);

        int64_t low = now_ns() - frame.after_ns;

        pipetop_end(stage, frame.id);

        int64_t high = now_ns() - frame.before_ns;

        low_sum += (double)low;
        high_sum += (double)high;
        least = low < least ? low : least;
        most = high > most ? high : most;
        if (n == 10)
            fputs("flowing\n", stderr);
    }
    printf(
        "{\"count\": %ld, \"mean_low\": %.0f, \"mean_high\": %.0f, \"min\": %lld, \"max\": %lld}\n",
        frames, low_sum / (double)frames, high_sum / (double)frames, (long long)least,
        (long long)most);
}

static void open_queues(void)
{
    for (int queue = 0; queue < QUEUES; queue++) {
        int ends[2];

        if (pipe(ends) != 0)
            abort();
        for (int end = 0; end < 2; end++) {
            dup2(ends[end], FIRST_FD + 2 * queue + end);
            close(ends[end]);
        }
    }
}

static long option(char **argv, const char *prefix, long otherwise)
{
    for (; *argv; argv++)
        if (strncmp(*argv, prefix, strlen(prefix)) == 0)
            return strtol(*argv + strlen(prefix), NULL, 10);
    return otherwise;
}

int main(int argc, char **argv)
{
    static struct relay relays[] = {{"slow1", "source", TO_SLOW1, TO_SLOW2, 1200},
                                    {"fast", "source", TO_FAST, FAST_TO_JOIN, 100},
                                    {"slow2", "slow1", TO_SLOW2, SLOW_TO_JOIN, 800}};
    bool second = getenv("FORKJOIN_SECOND") != NULL;
    bool split = option(argv, "split", -1) >= 0;
    pthread_t threads[4];
    int count = 0;

    frames = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
    ids = option(argv, "ids=", 0);
    hold = option(argv, "hold=", 0);
    period_us = option(argv, "period=", period_us);
    if (!second) {
        open_queues();
        setenv("FORKJOIN_SECOND", "1", 1);
        if (split && fork() == 0) {
            execv(argv[0], argv);
            _exit(127);
        }
        pthread_create(&threads[count++], NULL, run_source, NULL);
        pthread_create(&threads[count++], NULL, run_relay, &relays[0]);
        pthread_create(&threads[count++], NULL, run_relay, &relays[1]);
    }
    if (second || !split) {
        pthread_create(&threads[count++], NULL, run_relay, &relays[2]);
        run_join();
    }
    while (count > 0)
        pthread_join(threads[--count], NULL);
    wait(NULL);
    return 0;
}
