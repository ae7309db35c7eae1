#include "probes/opencl/facts.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "probes/opencl/layer.h"

enum { DEVICES_MAX = 64, PLATFORMS_MAX = 16, NESTING_MAX = 8 };

/* Queries of cl_khr_pci_bus_info, which older headers lack. */
enum { DEVICE_PCI_BUS_INFO = 0x410F };

struct pci_address {
    cl_uint domain, bus, device, function;
};

static cl_device_id root_of(cl_device_id device)
{
    for (int i = 0; i < NESTING_MAX; i++) {
        cl_device_id parent = NULL;

        if (next.clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof(parent), &parent, NULL) ||
            !parent)
            break;
        device = parent;
    }
    return device;
}

/* The same in every process, so that their work on one device adds up. */
static void find_id(cl_device_id handle, struct device *device)
{
    struct pci_address pci = {0};
    cl_platform_id platform = NULL;
    cl_platform_id platforms[PLATFORMS_MAX] = {0};
    cl_device_id devices[DEVICES_MAX] = {0};
    int p = 0;
    int d = 0;

    if (next.clGetDeviceInfo(handle, DEVICE_PCI_BUS_INFO, sizeof(pci), &pci, NULL) == CL_SUCCESS) {
        snprintf(device->id, sizeof(device->id), "%04x:%02x:%02x.%x", pci.domain, pci.bus & 0xff,
                 pci.device & 0xff, pci.function & 0xf);
        return;
    }
    next.clGetDeviceInfo(handle, CL_DEVICE_PLATFORM, sizeof(platform), &platform, NULL);
    next.clGetPlatformIDs(PLATFORMS_MAX, platforms, NULL);
    next.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, DEVICES_MAX, devices, NULL);
    while (p < PLATFORMS_MAX && platforms[p] != platform)
        p++;
    while (d < DEVICES_MAX && devices[d] != handle)
        d++;
    snprintf(device->id, sizeof(device->id), "cl%d.%d", p, d);
}

static void describe(cl_device_id handle, struct device *device)
{
    char name[1024] = "OpenCL device";

    find_id(handle, device);
    next.clGetDeviceInfo(handle, CL_DEVICE_NAME, sizeof(name) - 1, name, NULL);
    snprintf(device->name, sizeof(device->name), "%.*s", (int)sizeof(device->name) - 1, name);
    next.clGetDeviceInfo(handle, CL_DEVICE_LOCAL_MEM_SIZE, sizeof(device->local_bytes_max),
                         &device->local_bytes_max, NULL);
}

static struct {
    _Atomic(cl_device_id) handle; /* set once `device` is filled in */
    struct device device;
} known[DEVICES_MAX];
static atomic_uint known_count;

static const struct device *find_known(cl_device_id handle)
{
    for (size_t i = 0; i < DEVICES_MAX && i < known_count; i++)
        if (known[i].handle == handle)
            return &known[i].device;
    return NULL;
}

static const struct device *find_device(cl_device_id handle)
{
    static const struct device unknown = {.id = "", .name = ""};

    if (!handle)
        return &unknown;

    /* Only roots are kept: a sub-device's handle may be reused. */
    const struct device *device = find_known(handle);

    if (device)
        return device;
    handle = root_of(handle);
    device = find_known(handle);
    if (device)
        return device;

    unsigned index = known_count < DEVICES_MAX ? known_count++ : DEVICES_MAX;

    if (index >= DEVICES_MAX)
        return &unknown;
    describe(handle, &known[index].device);
    known[index].handle = handle;
    return &known[index].device;
}

struct queue facts_queue(cl_command_queue handle)
{
    cl_command_queue_properties flags = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    cl_device_id device = NULL;

    next.clGetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof(device), &device, NULL);
    next.clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES, sizeof(flags), &flags, NULL);
    return (struct queue){
        .device_handle = device,
        .device = find_device(device),
        .ordered = flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE ? 0 : (uintptr_t)handle,
    };
}

void facts_kernel_name(cl_kernel kernel, char name[NAME_BYTES])
{
    size_t size = 0;

    if (next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, NAME_BYTES, name, NULL) == CL_SUCCESS)
        return;
    snprintf(name, NAME_BYTES, "(invalid kernel)");
    if (next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size) != CL_SUCCESS)
        return;

    /* Generated names can be long, and often differ only at the end: keep both ends. */
    char *whole = calloc(size + 1, 1);
    int half = NAME_BYTES / 2 - 2;

    if (whole && size > NAME_BYTES &&
        next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, whole, NULL) == CL_SUCCESS)
        snprintf(name, NAME_BYTES, "%.*s...%.*s", half, whole, half, whole + size - 1 - half);
    free(whole);
}

struct launch facts_launch(cl_kernel kernel, const struct queue *queue, cl_uint dimensions,
                           const size_t *global, const size_t *local)
{
    struct launch launch = {.dimensions = global && dimensions <= 3 ? dimensions : 0};
    cl_device_id device = queue->device_handle;

    for (cl_uint i = 0; i < launch.dimensions; i++) {
        launch.global[i] = global[i];
        launch.local[i] = local ? local[i] : 0;
    }
    if (!device)
        return launch;
    next.clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE,
                                  sizeof(launch.group_max), &launch.group_max, NULL);
    next.clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
                                  sizeof(launch.group_multiple), &launch.group_multiple, NULL);
    if (next.clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE,
                                      sizeof(launch.local_bytes), &launch.local_bytes,
                                      NULL) == CL_SUCCESS)
        launch.local_bytes_max = queue->device->local_bytes_max;
    return launch;
}

size_t facts_region_bytes(const size_t *region)
{
    return region ? region[0] * region[1] * region[2] : 0;
}

size_t facts_image_bytes(cl_mem image, const size_t *region)
{
    size_t pixel = 0;

    next.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof(pixel), &pixel, NULL);
    return pixel * facts_region_bytes(region);
}
