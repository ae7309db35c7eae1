#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "pipetop.h"
#include "tests/programs/crash/crash.h"

static pipetop_stage *camera, *inference, *display;
static unsigned long next_frame = 1;

static bool is_traced(void)
{
    char line[256];
    bool traced = false;
    FILE *status = fopen("/proc/self/status", "re");

    while (status && fgets(line, sizeof(line), status))
        traced |= strncmp(line, "TracerPid:\t", 11) == 0 && line[11] != '0';
    if (status)
        fclose(status);
    return traced;
}

static bool holds(const char *until)
{
    return !until || (strcmp(until, "traced") == 0 ? is_traced() : access(until, F_OK) == 0);
}

static void pass(pipetop_stage *stage, unsigned long frame)
{
    pipetop_begin(stage, frame);
    pipetop_end(stage, frame);
}

void warm_up(const char *until, unsigned period_us)
{
    if (!camera) {
        camera = pipetop_stage_new("camera", NULL);
        inference = pipetop_stage_new("inference", "camera");
        display = pipetop_stage_new("display", "inference");
    }
    for (int count = 0; count < 10 || !holds(until); count++, next_frame++) {
        usleep(period_us);
        pass(camera, next_frame);
        pass(inference, next_frame);
        pass(display, next_frame);
    }
}

void hold_frames(void)
{
    pass(camera, next_frame);
    pass(inference, next_frame);
    pipetop_begin(display, next_frame);
    printf("held display %lu\n", next_frame);
    for (unsigned long frame = next_frame + 1; frame <= next_frame + 2; frame++) {
        pass(camera, frame);
        pipetop_begin(inference, frame);
        printf("held inference %lu\n", frame);
    }
    fflush(stdout);
}

void release_frames(void)
{
    pipetop_end(display, next_frame);
    for (unsigned long frame = next_frame + 1; frame <= next_frame + 2; frame++) {
        pipetop_end(inference, frame);
        pass(display, frame);
    }
    next_frame += 3;
}
