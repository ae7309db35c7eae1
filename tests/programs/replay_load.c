/*
 * replay_load FRAMES [PATHS [PAUSE_US [crash|stall]]]
 *
 * Passes frames through camera, resize and infer to one of PATHS sinks in turn: 8 events a frame.
 * It then crashes in infer, or stays there for two seconds, if told to.
 */
#include <pipetop.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATHS_MAX = 512 };

static void pass(pipetop_stage *stage, uint64_t frame, unsigned pause_us)
{
    pipetop_begin(stage, frame);
    if (pause_us)
        usleep(pause_us);
    pipetop_end(stage, frame);
}

int main(int argc, char **argv)
{
    uint64_t frames = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
    unsigned long paths = argc > 2 ? strtoul(argv[2], NULL, 10) : 1;
    unsigned pause_us = argc > 3 ? (unsigned)strtoul(argv[3], NULL, 10) : 0;
    pipetop_stage *camera = pipetop_stage_new("camera", NULL);
    pipetop_stage *resize = pipetop_stage_new("resize", "camera");
    pipetop_stage *infer = pipetop_stage_new("infer", "resize");
    pipetop_stage *sinks[PATHS_MAX];
    char name[32];

    if (paths < 1 || paths > PATHS_MAX)
        return 2;
    for (unsigned long i = 0; i < paths; i++) {
        snprintf(name, sizeof(name), "sink%lu", i);
        sinks[i] = pipetop_stage_new(name, "infer");
    }
    for (uint64_t frame = 0; frame < frames; frame++) {
        pass(camera, frame, 0);
        pass(resize, frame, 0);
        pass(infer, frame, pause_us);
        pass(sinks[frame % paths], frame, 0);
    }
    if (argc > 4) {
        pass(camera, frames, 0);
        pass(resize, frames, 0);
        pipetop_begin(infer, frames);
        if (strcmp(argv[4], "crash") == 0)
            raise(SIGSEGV);
        sleep(2);
        pipetop_end(infer, frames);
    }
    return 0;
}
