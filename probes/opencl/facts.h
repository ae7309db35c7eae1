/* What the layer asks the driver about a command, to put in its events. */
#pragma once

#include <stdint.h>

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

enum { NAME_BYTES = 256 };

struct device {
    char id[24]; /* its PCI address, or else "clP.D": its platform's number and its own */
    char name[64];
    cl_ulong local_bytes_max;
};

struct queue {
    cl_device_id device_handle;
    const struct device *device; /* never NULL; a sub-device's root */
    uintptr_t ordered;           /* the queue's handle if it runs commands in order; else 0 */
};

/* What is unknown, or left to the driver, is 0. */
struct launch {
    cl_uint dimensions;
    size_t global[3], local[3];
    size_t group_max, group_multiple;
    cl_ulong local_bytes, local_bytes_max;
};

struct queue facts_queue(cl_command_queue handle);
void facts_kernel_name(cl_kernel kernel, char name[NAME_BYTES]);

struct launch facts_launch(cl_kernel kernel, const struct queue *queue, cl_uint dimensions,
                           const size_t *global, const size_t *local);

/* Sizes in bytes; 0 if unknown. */
size_t facts_region_bytes(const size_t *region);
size_t facts_image_bytes(cl_mem image, const size_t *region);
