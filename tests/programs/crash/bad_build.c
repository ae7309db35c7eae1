/* Makes the OpenCL driver, a stripped library, fault inside clBuildProgram. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "tests/programs/crash/crash.h"

int main(void)
{
    const char *source = "kernel void nothing(void) {}";
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;

    if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS)
        return 1;

    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);

    warm_up(NULL, 1000);
    hold_frames();
    device = (cl_device_id)16;
    return clBuildProgram(program, 1, &device, "-DTILE=16 -cl-fast-relaxed-math", NULL, NULL);
}
