/*
 * A pose estimator in the shape of Hailo's LTTng tutorial, with sleeps in place of the chip. One
 * thread writes frames as fast as the device's queue takes them, and nine read its output streams.
 * It has LTTng tracepoints of its own, and prints what its own clock measured.
 *
 *     pose [FRAMES]
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "examples/pose/tracepoints.h"

enum { STREAMS = 9, QUEUE_DEPTH = 6, INFERENCE_US = 8000, COPY_US = 400 };

struct device {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int frames, written, inferred;
    int read[STREAMS];
    double written_ms[QUEUE_DEPTH];
};

struct stream {
    struct device *device;
    int index;
    char name[32];
    double total_ms;
    pthread_t thread;
};

static double now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void wait_until(struct device *device, const int *counter, int least)
{
    pthread_mutex_lock(&device->lock);
    while (*counter < least)
        pthread_cond_wait(&device->changed, &device->lock);
    pthread_mutex_unlock(&device->lock);
}

static void count_one(struct device *device, int *counter)
{
    pthread_mutex_lock(&device->lock);
    ++*counter;
    pthread_cond_broadcast(&device->changed);
    pthread_mutex_unlock(&device->lock);
}

static void *write_frames(void *argument)
{
    struct device *device = argument;

    for (int frame = 0; frame < device->frames; frame++) {
        for (int i = 0; i < STREAMS; i++)
            wait_until(device, &device->read[i], frame + 1 - QUEUE_DEPTH);
        device->written_ms[frame % QUEUE_DEPTH] = now_ms();
        lttng_ust_tracepoint(hailo_yolov8_pose, write, frame, "write");
        count_one(device, &device->written);
    }
    return NULL;
}

static void *read_stream(void *argument)
{
    struct stream *stream = argument;
    struct device *device = stream->device;

    for (int frame = 0; frame < device->frames; frame++) {
        wait_until(device, &device->inferred, frame + 1);
        usleep((unsigned)(stream->index + 1) * COPY_US);
        stream->total_ms += now_ms() - device->written_ms[frame % QUEUE_DEPTH];
        lttng_ust_tracepoint(hailo_yolov8_pose, read, frame, stream->name);
        count_one(device, &device->read[stream->index]);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    static const int layers[STREAMS] = {43, 44, 45, 57, 58, 59, 70, 71, 72};
    struct device device = {.lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER,
                            .frames = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 3000};
    struct stream streams[STREAMS];
    pthread_t writer;

    if (device.frames < 1) {
        fprintf(stderr, "usage: %s [FRAMES]\n", argv[0]);
        return 2;
    }
    lttng_ust_tracepoint(hailo_yolov8_pose, control, 0, "begin");
    for (int i = 0; i < STREAMS; i++) {
        streams[i] = (struct stream){.device = &device, .index = i};
        snprintf(streams[i].name, sizeof(streams[i].name), "yolov8s_pose/conv%d", layers[i]);
        pthread_create(&streams[i].thread, NULL, read_stream, &streams[i]);
    }
    pthread_create(&writer, NULL, write_frames, &device);
    for (int frame = 0; frame < device.frames; frame++) {
        wait_until(&device, &device.written, frame + 1);
        usleep(INFERENCE_US);
        count_one(&device, &device.inferred);
    }
    pthread_join(writer, NULL);
    for (int i = 0; i < STREAMS; i++) {
        pthread_join(streams[i].thread, NULL);
        printf("%s %d frames, mean %.4f ms\n", streams[i].name, device.frames,
               streams[i].total_ms / device.frames);
    }
    lttng_ust_tracepoint(hailo_yolov8_pose, control, 1, "end");
    return 0;
}
