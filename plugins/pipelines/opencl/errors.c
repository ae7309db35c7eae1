#include "plugins/pipelines/opencl/errors.h"

#include "core/base/alloc.h"
#include "core/base/text.h"

enum { FIRST_INVALID = 30, PLATFORM_NOT_FOUND = 1001 };

/* clang-format off */
static const char *const failures[] = { /* from -1 */
    "DEVICE_NOT_FOUND", "DEVICE_NOT_AVAILABLE", "COMPILER_NOT_AVAILABLE",
    "MEM_OBJECT_ALLOCATION_FAILURE", "OUT_OF_RESOURCES", "OUT_OF_HOST_MEMORY",
    "PROFILING_INFO_NOT_AVAILABLE", "MEM_COPY_OVERLAP", "IMAGE_FORMAT_MISMATCH",
    "IMAGE_FORMAT_NOT_SUPPORTED", "BUILD_PROGRAM_FAILURE", "MAP_FAILURE",
    "MISALIGNED_SUB_BUFFER_OFFSET", "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
    "COMPILE_PROGRAM_FAILURE", "LINKER_NOT_AVAILABLE", "LINK_PROGRAM_FAILURE",
    "DEVICE_PARTITION_FAILED", "KERNEL_ARG_INFO_NOT_AVAILABLE",
};

static const char *const invalid[] = { /* from -30 */
    "INVALID_VALUE", "INVALID_DEVICE_TYPE", "INVALID_PLATFORM", "INVALID_DEVICE", "INVALID_CONTEXT",
    "INVALID_QUEUE_PROPERTIES", "INVALID_COMMAND_QUEUE", "INVALID_HOST_PTR", "INVALID_MEM_OBJECT",
    "INVALID_IMAGE_FORMAT_DESCRIPTOR", "INVALID_IMAGE_SIZE", "INVALID_SAMPLER", "INVALID_BINARY",
    "INVALID_BUILD_OPTIONS", "INVALID_PROGRAM", "INVALID_PROGRAM_EXECUTABLE", "INVALID_KERNEL_NAME",
    "INVALID_KERNEL_DEFINITION", "INVALID_KERNEL", "INVALID_ARG_INDEX", "INVALID_ARG_VALUE",
    "INVALID_ARG_SIZE", "INVALID_KERNEL_ARGS", "INVALID_WORK_DIMENSION", "INVALID_WORK_GROUP_SIZE",
    "INVALID_WORK_ITEM_SIZE", "INVALID_GLOBAL_OFFSET", "INVALID_EVENT_WAIT_LIST", "INVALID_EVENT",
    "INVALID_OPERATION", "INVALID_GL_OBJECT", "INVALID_BUFFER_SIZE", "INVALID_MIP_LEVEL",
    "INVALID_GLOBAL_WORK_SIZE", "INVALID_PROPERTY", "INVALID_IMAGE_DESCRIPTOR",
    "INVALID_COMPILER_OPTIONS", "INVALID_LINKER_OPTIONS", "INVALID_DEVICE_PARTITION_COUNT",
    "INVALID_PIPE_SIZE", "INVALID_DEVICE_QUEUE", "INVALID_SPEC_ID", "MAX_SIZE_RESTRICTION_EXCEEDED",
};
/* clang-format on */

void opencl_add_error(struct call *call, int64_t code)
{
    uint64_t number = 0 - (uint64_t)code;
    char text[sizeof(call->last_error)];

    if (number - 1 < ARRAY_LEN(failures))
        text_format(text, sizeof(text), "CL_%s", failures[number - 1]);
    else if (number - FIRST_INVALID < ARRAY_LEN(invalid))
        text_format(text, sizeof(text), "CL_%s", invalid[number - FIRST_INVALID]);
    else if (number == PLATFORM_NOT_FOUND)
        text_copy(text, sizeof(text), "CL_PLATFORM_NOT_FOUND_KHR");
    else
        text_format(text, sizeof(text), "error %lld", (long long)code);
    call_add_error(call, text);
}
