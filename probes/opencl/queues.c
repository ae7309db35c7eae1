/*
 * Device times need profiling on the queue. This file switches it on for queues that are made
 * while someone traces, and hides that from the program.
 */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "probes/opencl/layer.h"

enum { QUEUES_MAX = 512, PROPERTIES_MAX = 16 };

static const cl_command_queue_properties profiling = CL_QUEUE_PROFILING_ENABLE;

/* A queue that profiles though the program did not ask it to. */
struct forced {
    atomic_bool taken;
    _Atomic(cl_command_queue) queue;
    atomic_uint references; /* the program's */
    size_t asked_count;     /* with the final 0; none if it gave no list */
    cl_queue_properties asked[PROPERTIES_MAX];
};

static struct forced forced[QUEUES_MAX];
static atomic_size_t forced_end; /* no record from here on has ever been taken */
static bool always_force;

static struct forced *find_forced(cl_command_queue queue)
{
    for (size_t i = 0, end = queue ? forced_end : 0; i < end; i++)
        if (forced[i].queue == queue)
            return &forced[i];
    return NULL;
}

/* NULL if the queue is to be left as the program asked for it. */
static struct forced *take_record(cl_command_queue_properties flags)
{
    if (!(always_force || TRACING(command_done)) || (flags & (profiling | CL_QUEUE_ON_DEVICE)))
        return NULL;
    for (size_t i = 0; i < QUEUES_MAX; i++) {
        size_t end = forced_end;

        if (atomic_exchange(&forced[i].taken, true))
            continue;
        while (end <= i && !atomic_compare_exchange_weak(&forced_end, &end, i + 1))
            continue;
        forced[i].asked_count = 0;
        forced[i].references = 1;
        return &forced[i];
    }
    return NULL;
}

/* Ties the record to its queue, or frees it if that is NULL. Returns `queue`. */
static cl_command_queue settle(struct forced *record, cl_command_queue queue)
{
    record->queue = queue;
    record->taken = queue != NULL;
    return queue;
}

static cl_command_queue wrap_clCreateCommandQueue(cl_context context, cl_device_id device,
                                                  cl_command_queue_properties flags, cl_int *error)
{
    struct call call = call_begin("clCreateCommandQueue");
    struct forced *record = take_record(flags);
    cl_command_queue queue = NULL;
    cl_int own = CL_SUCCESS;

    error = error ? error : &own;
    if (record)
        queue =
            settle(record, next.clCreateCommandQueue(context, device, flags | profiling, error));
    if (!queue)
        queue = next.clCreateCommandQueue(context, device, flags, error);
    call_end(call, *error);
    return queue;
}

/* Writes to `changed` the list `asked` with profiling added, unless it returns NULL. */
static struct forced *force_list(const cl_queue_properties *asked,
                                 cl_queue_properties changed[PROPERTIES_MAX + 2])
{
    size_t count = 0;
    size_t at = 0;

    for (; asked && asked[count]; count += 2) {
        if (count + 2 >= PROPERTIES_MAX)
            return NULL;
        memcpy(changed + count, asked + count, 2 * sizeof(*asked));
    }
    while (at < count && changed[at] != CL_QUEUE_PROPERTIES)
        at += 2;

    struct forced *record = take_record(changed[at + 1]);

    if (record && asked) {
        record->asked_count = count + 1;
        memcpy(record->asked, asked, record->asked_count * sizeof(*asked));
    }
    changed[at] = CL_QUEUE_PROPERTIES;
    changed[at + 1] |= profiling;
    return record;
}

static cl_command_queue wrap_clCreateCommandQueueWithProperties(cl_context context,
                                                                cl_device_id device,
                                                                const cl_queue_properties *asked,
                                                                cl_int *error)
{
    struct call call = call_begin("clCreateCommandQueueWithProperties");
    cl_queue_properties changed[PROPERTIES_MAX + 2] = {0};
    struct forced *record = force_list(asked, changed);
    cl_command_queue queue = NULL;
    cl_int own = CL_SUCCESS;

    error = error ? error : &own;
    if (record)
        queue = settle(record,
                       next.clCreateCommandQueueWithProperties(context, device, changed, error));
    if (!queue)
        queue = next.clCreateCommandQueueWithProperties(context, device, asked, error);
    call_end(call, *error);
    return queue;
}

static cl_int wrap_clRetainCommandQueue(cl_command_queue queue)
{
    struct call call = call_begin("clRetainCommandQueue");
    struct forced *record = find_forced(queue);

    if (record)
        record->references++;
    return call_end(call, next.clRetainCommandQueue(queue));
}

static cl_int wrap_clReleaseCommandQueue(cl_command_queue queue)
{
    struct call call = call_begin("clReleaseCommandQueue");
    struct forced *record = find_forced(queue);

    /* First, because another thread's new queue may get this handle at once. */
    if (record && --record->references == 0)
        settle(record, NULL);
    return call_end(call, next.clReleaseCommandQueue(queue));
}

static cl_int queue_info(cl_command_queue queue, cl_command_queue_info what, size_t room, void *out,
                         size_t *size)
{
    bool telling = what == CL_QUEUE_PROPERTIES || what == CL_QUEUE_PROPERTIES_ARRAY;
    const struct forced *record = telling ? find_forced(queue) : NULL;
    cl_command_queue_properties flags = 0;
    size_t list_size = 0;

    if (record && what == CL_QUEUE_PROPERTIES &&
        next.clGetCommandQueueInfo(queue, what, sizeof(flags), &flags, NULL) == CL_SUCCESS) {
        flags &= ~profiling;
        return answer(&flags, sizeof(flags), room, out, size);
    }
    if (record && next.clGetCommandQueueInfo(queue, what, 0, NULL, &list_size) == CL_SUCCESS)
        return answer(record->asked, record->asked_count * sizeof(*record->asked), room, out, size);
    return next.clGetCommandQueueInfo(queue, what, room, out, size);
}

static cl_int wrap_clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info what,
                                         size_t room, void *out, size_t *size)
{
    struct call call = call_begin("clGetCommandQueueInfo");

    return call_end(call, queue_info(queue, what, room, out, size));
}

static cl_int wrap_clSetCommandQueueProperty(cl_command_queue queue,
                                             cl_command_queue_properties flags, cl_bool enable,
                                             cl_command_queue_properties *old)
{
    struct call call = call_begin("clSetCommandQueueProperty");
    struct forced *record = find_forced(queue);
    cl_int error = next.clSetCommandQueueProperty(queue, flags, enable, old);

    if (record && error == CL_SUCCESS && old)
        *old &= ~profiling;
    if (record && error == CL_SUCCESS && (flags & profiling))
        settle(record, NULL);
    return call_end(call, error);
}

static cl_int wrap_clGetEventProfilingInfo(cl_event event, cl_profiling_info what, size_t room,
                                           void *out, size_t *size)
{
    struct call call = call_begin("clGetEventProfilingInfo");
    cl_command_queue queue = NULL;

    if (forced_end)
        next.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(queue), &queue, NULL);
    if (find_forced(queue))
        return call_end(call, CL_PROFILING_INFO_NOT_AVAILABLE);
    return call_end(call, next.clGetEventProfilingInfo(event, what, room, out, size));
}

void wrap_queues(cl_icd_dispatch *table)
{
    const char *setting = getenv("PIPETOP_OPENCL_PROFILING");

    always_force = setting && strcmp(setting, "1") == 0;
    WRAP(table, clCreateCommandQueue);
    WRAP(table, clCreateCommandQueueWithProperties);
    WRAP(table, clRetainCommandQueue);
    WRAP(table, clReleaseCommandQueue);
    WRAP(table, clGetCommandQueueInfo);
    WRAP(table, clSetCommandQueueProperty);
    WRAP(table, clGetEventProfilingInfo);
}
