/* Calls that queue a kernel or a transfer, and the calls that wait for them. */
#include "probes/opencl/pending.h"

/* A command on its way to the driver. */
struct command {
    uint64_t id; /* 0 if no one is tracing */
    struct call call;
    cl_event *event; /* to pass on: the program's, or else `own_event` */
    cl_event own_event;
};

/*
 * Commands are announced before the driver sees them: on a CPU device, a kernel can crash the
 * program before the call that queued it returns.
 */
static uint64_t announce_kernel(cl_command_queue handle, cl_kernel kernel, cl_uint dimensions,
                                const size_t *global, const size_t *local)
{
    uint64_t id = pending_new_id();
    struct queue queue = facts_queue(handle);
    struct launch launch = facts_launch(kernel, &queue, dimensions, global, local);
    char name[NAME_BYTES];

    facts_kernel_name(kernel, name);
    lttng_ust_tracepoint(pipetop_opencl, kernel_queued, id, name, &queue, &launch);
    return id;
}

static uint64_t announce_native_kernel(cl_command_queue handle)
{
    uint64_t id = pending_new_id();
    struct queue queue = facts_queue(handle);
    struct launch launch = {0};

    lttng_ust_tracepoint(pipetop_opencl, kernel_queued, id, "(native kernel)", &queue, &launch);
    return id;
}

static uint64_t announce_transfer(cl_command_queue handle, const char *function, size_t bytes)
{
    uint64_t id = pending_new_id();
    struct queue queue = facts_queue(handle);

    lttng_ust_tracepoint(pipetop_opencl, transfer_queued, id, function + sizeof("clEnqueue") - 1,
                         &queue, bytes);
    return id;
}

static void command_begin(struct command *command, const char *function, uint64_t id,
                          cl_event *event)
{
    *command = (struct command){.id = id, .event = event || !id ? event : &command->own_event};
    command->call = call_begin(function);
}

/* Returns `error`. */
static cl_int command_end(struct command *command, cl_int error)
{
    call_end(command->call, error);
    if (!command->id)
        return error;
    if (error != CL_SUCCESS || !*command->event) {
        lttng_ust_tracepoint(pipetop_opencl, command_done, command->id, -1, -1, error);
        return error;
    }
    if (command->event != &command->own_event)
        next.clRetainEvent(*command->event);
    pending_watch(command->id, *command->event);
    pending_sweep();
    return error;
}

#define SPREAD(...) __VA_ARGS__

/* Wraps `function`, whose parameters are a queue, then `parameters`, then a wait list and event. */
#define COMMAND(function, announce, parameters, arguments)                                      \
    static cl_int wrap_##function(cl_command_queue queue, SPREAD parameters, cl_uint waits,     \
                                  const cl_event *list, cl_event *event)                        \
    {                                                                                           \
        struct command command;                                                                 \
                                                                                                \
        command_begin(&command, #function, TRACING(command_done) ? (announce) : 0, event);      \
        return command_end(&command,                                                            \
                           next.function(queue, SPREAD arguments, waits, list, command.event)); \
    }

#define TRANSFER(function, bytes, parameters, arguments) \
    COMMAND(function, announce_transfer(queue, #function, bytes), parameters, arguments)

/* The same, for a function that returns a pointer. */
#define MAPPING(function, bytes, parameters, arguments)                                           \
    static void *wrap_##function(cl_command_queue queue, SPREAD parameters, cl_uint waits,        \
                                 const cl_event *list, cl_event *event, cl_int *error)            \
    {                                                                                             \
        struct command command;                                                                   \
        cl_int own = CL_SUCCESS;                                                                  \
                                                                                                  \
        error = error ? error : &own;                                                             \
        command_begin(&command, #function,                                                        \
                      TRACING(command_done) ? announce_transfer(queue, #function, bytes) : 0,     \
                      event);                                                                     \
                                                                                                  \
        void *mapped = next.function(queue, SPREAD arguments, waits, list, command.event, error); \
                                                                                                  \
        command_end(&command, *error);                                                            \
        return mapped;                                                                            \
    }

typedef const size_t *sizes;

/* clang-format off */
COMMAND(clEnqueueNDRangeKernel, announce_kernel(queue, kernel, dimensions, global, local),
    (cl_kernel kernel, cl_uint dimensions, sizes offset, sizes global, sizes local),
    (kernel, dimensions, offset, global, local))
COMMAND(clEnqueueTask, announce_kernel(queue, kernel, 1, &(size_t){1}, &(size_t){1}),
    (cl_kernel kernel), (kernel))
COMMAND(clEnqueueNativeKernel, announce_native_kernel(queue),
    (void (*run)(void *), void *data, size_t size, cl_uint count, const cl_mem *objects,
     const void **places), (run, data, size, count, objects, places))

TRANSFER(clEnqueueReadBuffer, size,
    (cl_mem from, cl_bool block, size_t at, size_t size, void *to), (from, block, at, size, to))
TRANSFER(clEnqueueWriteBuffer, size,
    (cl_mem to, cl_bool block, size_t at, size_t size, const void *from),
    (to, block, at, size, from))
TRANSFER(clEnqueueCopyBuffer, size,
    (cl_mem from, cl_mem to, size_t from_at, size_t to_at, size_t size),
    (from, to, from_at, to_at, size))
TRANSFER(clEnqueueFillBuffer, size,
    (cl_mem to, const void *pattern, size_t pattern_size, size_t at, size_t size),
    (to, pattern, pattern_size, at, size))
TRANSFER(clEnqueueReadBufferRect, facts_region_bytes(region),
    (cl_mem from, cl_bool block, sizes from_at, sizes to_at, sizes region, size_t from_row,
     size_t from_slice, size_t to_row, size_t to_slice, void *to),
    (from, block, from_at, to_at, region, from_row, from_slice, to_row, to_slice, to))
TRANSFER(clEnqueueWriteBufferRect, facts_region_bytes(region),
    (cl_mem to, cl_bool block, sizes to_at, sizes from_at, sizes region, size_t to_row,
     size_t to_slice, size_t from_row, size_t from_slice, const void *from),
    (to, block, to_at, from_at, region, to_row, to_slice, from_row, from_slice, from))
TRANSFER(clEnqueueCopyBufferRect, facts_region_bytes(region),
    (cl_mem from, cl_mem to, sizes from_at, sizes to_at, sizes region, size_t from_row,
     size_t from_slice, size_t to_row, size_t to_slice),
    (from, to, from_at, to_at, region, from_row, from_slice, to_row, to_slice))
TRANSFER(clEnqueueReadImage, facts_image_bytes(from, region),
    (cl_mem from, cl_bool block, sizes at, sizes region, size_t row, size_t slice, void *to),
    (from, block, at, region, row, slice, to))
TRANSFER(clEnqueueWriteImage, facts_image_bytes(to, region),
    (cl_mem to, cl_bool block, sizes at, sizes region, size_t row, size_t slice, const void *from),
    (to, block, at, region, row, slice, from))
TRANSFER(clEnqueueCopyImage, facts_image_bytes(from, region),
    (cl_mem from, cl_mem to, sizes from_at, sizes to_at, sizes region),
    (from, to, from_at, to_at, region))
TRANSFER(clEnqueueFillImage, facts_image_bytes(to, region),
    (cl_mem to, const void *color, const size_t at[3], const size_t region[3]),
    (to, color, at, region))
TRANSFER(clEnqueueCopyImageToBuffer, facts_image_bytes(from, region),
    (cl_mem from, cl_mem to, sizes from_at, sizes region, size_t to_at),
    (from, to, from_at, region, to_at))
TRANSFER(clEnqueueCopyBufferToImage, facts_image_bytes(to, region),
    (cl_mem from, cl_mem to, size_t from_at, sizes to_at, sizes region),
    (from, to, from_at, to_at, region))
MAPPING(clEnqueueMapBuffer, size,
    (cl_mem buffer, cl_bool block, cl_map_flags flags, size_t at, size_t size),
    (buffer, block, flags, at, size))
MAPPING(clEnqueueMapImage, facts_image_bytes(image, region),
    (cl_mem image, cl_bool block, cl_map_flags flags, sizes at, sizes region, size_t *row,
     size_t *slice), (image, block, flags, at, region, row, slice))
TRANSFER(clEnqueueUnmapMemObject, 0, (cl_mem object, void *mapped), (object, mapped))
TRANSFER(clEnqueueMigrateMemObjects, 0,
    (cl_uint count, const cl_mem *objects, cl_mem_migration_flags flags), (count, objects, flags))
TRANSFER(clEnqueueSVMMemcpy, size,
    (cl_bool block, void *to, const void *from, size_t size), (block, to, from, size))
TRANSFER(clEnqueueSVMMemFill, size,
    (void *to, const void *pattern, size_t pattern_size, size_t size),
    (to, pattern, pattern_size, size))
TRANSFER(clEnqueueSVMMap, size,
    (cl_bool block, cl_map_flags flags, void *memory, size_t size), (block, flags, memory, size))
TRANSFER(clEnqueueSVMUnmap, 0, (void *memory), (memory))
TRANSFER(clEnqueueSVMMigrateMem, 0,
    (cl_uint count, const void **pointers, sizes lengths, cl_mem_migration_flags flags),
    (count, pointers, lengths, flags))
/* clang-format on */

static cl_int wait_end(struct call call, cl_int error)
{
    call_end(call, error);
    if (call.function)
        pending_sweep();
    return error;
}

static cl_int wrap_clFinish(cl_command_queue queue)
{
    struct call call = call_begin("clFinish");

    return wait_end(call, next.clFinish(queue));
}

static cl_int wrap_clWaitForEvents(cl_uint count, const cl_event *events)
{
    struct call call = call_begin("clWaitForEvents");

    return wait_end(call, next.clWaitForEvents(count, events));
}

void wrap_commands(cl_icd_dispatch *table)
{
    WRAP(table, clEnqueueNDRangeKernel);
    WRAP(table, clEnqueueTask);
    WRAP(table, clEnqueueNativeKernel);
    WRAP(table, clEnqueueReadBuffer);
    WRAP(table, clEnqueueWriteBuffer);
    WRAP(table, clEnqueueCopyBuffer);
    WRAP(table, clEnqueueFillBuffer);
    WRAP(table, clEnqueueReadBufferRect);
    WRAP(table, clEnqueueWriteBufferRect);
    WRAP(table, clEnqueueCopyBufferRect);
    WRAP(table, clEnqueueReadImage);
    WRAP(table, clEnqueueWriteImage);
    WRAP(table, clEnqueueCopyImage);
    WRAP(table, clEnqueueFillImage);
    WRAP(table, clEnqueueCopyImageToBuffer);
    WRAP(table, clEnqueueCopyBufferToImage);
    WRAP(table, clEnqueueMapBuffer);
    WRAP(table, clEnqueueMapImage);
    WRAP(table, clEnqueueUnmapMemObject);
    WRAP(table, clEnqueueMigrateMemObjects);
    WRAP(table, clEnqueueSVMMemcpy);
    WRAP(table, clEnqueueSVMMemFill);
    WRAP(table, clEnqueueSVMMap);
    WRAP(table, clEnqueueSVMUnmap);
    WRAP(table, clEnqueueSVMMigrateMem);
    WRAP(table, clFinish);
    WRAP(table, clWaitForEvents);
}
