/*
 * The functions that are only timed, with the types of their parameters. A STATUS function returns
 * its error, an OBJECT function writes it through one more parameter, and a POINTER one has none.
 * plain.c includes this list twice.
 */
/* clang-format off */
STATUS(clGetPlatformIDs, cl_uint, cl_platform_id *, cl_uint *)
STATUS(clGetPlatformInfo, cl_platform_id, cl_platform_info, size_t, void *, size_t *)
STATUS(clGetDeviceIDs, cl_platform_id, cl_device_type, cl_uint, cl_device_id *, cl_uint *)
STATUS(clGetDeviceInfo, cl_device_id, cl_device_info, size_t, void *, size_t *)
OBJECT(cl_context, clCreateContext, const cl_context_properties *, cl_uint, const cl_device_id *,
    context_notify_fn *, void *)
OBJECT(cl_context, clCreateContextFromType, const cl_context_properties *, cl_device_type,
    context_notify_fn *, void *)
STATUS(clRetainContext, cl_context)
STATUS(clReleaseContext, cl_context)
STATUS(clGetContextInfo, cl_context, cl_context_info, size_t, void *, size_t *)
OBJECT(cl_mem, clCreateBuffer, cl_context, cl_mem_flags, size_t, void *)
OBJECT(cl_mem, clCreateImage2D, cl_context, cl_mem_flags, const cl_image_format *, size_t, size_t,
    size_t, void *)
OBJECT(cl_mem, clCreateImage3D, cl_context, cl_mem_flags, const cl_image_format *, size_t, size_t,
    size_t, size_t, size_t, void *)
STATUS(clRetainMemObject, cl_mem)
STATUS(clReleaseMemObject, cl_mem)
STATUS(clGetSupportedImageFormats, cl_context, cl_mem_flags, cl_mem_object_type, cl_uint,
    cl_image_format *, cl_uint *)
STATUS(clGetMemObjectInfo, cl_mem, cl_mem_info, size_t, void *, size_t *)
STATUS(clGetImageInfo, cl_mem, cl_image_info, size_t, void *, size_t *)
OBJECT(cl_sampler, clCreateSampler, cl_context, cl_bool, cl_addressing_mode, cl_filter_mode)
STATUS(clRetainSampler, cl_sampler)
STATUS(clReleaseSampler, cl_sampler)
STATUS(clGetSamplerInfo, cl_sampler, cl_sampler_info, size_t, void *, size_t *)
OBJECT(cl_program, clCreateProgramWithSource, cl_context, cl_uint, const char **, const size_t *)
OBJECT(cl_program, clCreateProgramWithBinary, cl_context, cl_uint, const cl_device_id *,
    const size_t *, const unsigned char **, cl_int *)
STATUS(clRetainProgram, cl_program)
STATUS(clReleaseProgram, cl_program)
STATUS(clGetProgramInfo, cl_program, cl_program_info, size_t, void *, size_t *)
STATUS(clGetProgramBuildInfo, cl_program, cl_device_id, cl_program_build_info, size_t, void *,
    size_t *)
OBJECT(cl_kernel, clCreateKernel, cl_program, const char *)
STATUS(clCreateKernelsInProgram, cl_program, cl_uint, cl_kernel *, cl_uint *)
STATUS(clRetainKernel, cl_kernel)
STATUS(clReleaseKernel, cl_kernel)
STATUS(clSetKernelArg, cl_kernel, cl_uint, size_t, const void *)
STATUS(clGetKernelInfo, cl_kernel, cl_kernel_info, size_t, void *, size_t *)
STATUS(clGetKernelWorkGroupInfo, cl_kernel, cl_device_id, cl_kernel_work_group_info, size_t, void *,
    size_t *)
STATUS(clGetEventInfo, cl_event, cl_event_info, size_t, void *, size_t *)
STATUS(clRetainEvent, cl_event)
STATUS(clReleaseEvent, cl_event)
STATUS(clFlush, cl_command_queue)
STATUS(clEnqueueMarker, cl_command_queue, cl_event *)
STATUS(clEnqueueWaitForEvents, cl_command_queue, cl_uint, const cl_event *)
STATUS(clEnqueueBarrier, cl_command_queue)
POINTER(clGetExtensionFunctionAddress, const char *)
OBJECT(cl_mem, clCreateFromGLBuffer, cl_context, cl_mem_flags, cl_GLuint)
OBJECT(cl_mem, clCreateFromGLTexture2D, cl_context, cl_mem_flags, cl_GLenum, cl_GLint, cl_GLuint)
OBJECT(cl_mem, clCreateFromGLTexture3D, cl_context, cl_mem_flags, cl_GLenum, cl_GLint, cl_GLuint)
OBJECT(cl_mem, clCreateFromGLRenderbuffer, cl_context, cl_mem_flags, cl_GLuint)
STATUS(clGetGLObjectInfo, cl_mem, cl_gl_object_type *, cl_GLuint *)
STATUS(clGetGLTextureInfo, cl_mem, cl_gl_texture_info, size_t, void *, size_t *)
STATUS(clEnqueueAcquireGLObjects, cl_command_queue, cl_uint, const cl_mem *, cl_uint,
    const cl_event *, cl_event *)
STATUS(clEnqueueReleaseGLObjects, cl_command_queue, cl_uint, const cl_mem *, cl_uint,
    const cl_event *, cl_event *)
STATUS(clGetGLContextInfoKHR, const cl_context_properties *, cl_gl_context_info, size_t, void *,
    size_t *)
STATUS(clSetEventCallback, cl_event, cl_int, event_notify_fn *, void *)
OBJECT(cl_mem, clCreateSubBuffer, cl_mem, cl_mem_flags, cl_buffer_create_type, const void *)
STATUS(clSetMemObjectDestructorCallback, cl_mem, memory_notify_fn *, void *)
OBJECT(cl_event, clCreateUserEvent, cl_context)
STATUS(clSetUserEventStatus, cl_event, cl_int)
STATUS(clCreateSubDevicesEXT, cl_device_id, const cl_device_partition_property_ext *, cl_uint,
    cl_device_id *, cl_uint *)
STATUS(clRetainDeviceEXT, cl_device_id)
STATUS(clReleaseDeviceEXT, cl_device_id)
OBJECT(cl_event, clCreateEventFromGLsyncKHR, cl_context, cl_GLsync)
STATUS(clCreateSubDevices, cl_device_id, const cl_device_partition_property *, cl_uint,
    cl_device_id *, cl_uint *)
STATUS(clRetainDevice, cl_device_id)
STATUS(clReleaseDevice, cl_device_id)
OBJECT(cl_mem, clCreateImage, cl_context, cl_mem_flags, const cl_image_format *,
    const cl_image_desc *, void *)
OBJECT(cl_program, clCreateProgramWithBuiltInKernels, cl_context, cl_uint, const cl_device_id *,
    const char *)
STATUS(clUnloadPlatformCompiler, cl_platform_id)
STATUS(clGetKernelArgInfo, cl_kernel, cl_uint, cl_kernel_arg_info, size_t, void *, size_t *)
STATUS(clEnqueueMarkerWithWaitList, cl_command_queue, cl_uint, const cl_event *, cl_event *)
STATUS(clEnqueueBarrierWithWaitList, cl_command_queue, cl_uint, const cl_event *, cl_event *)
POINTER(clGetExtensionFunctionAddressForPlatform, cl_platform_id, const char *)
OBJECT(cl_mem, clCreateFromGLTexture, cl_context, cl_mem_flags, cl_GLenum, cl_GLint, cl_GLuint)
OBJECT(cl_mem, clCreateFromEGLImageKHR, cl_context, CLeglDisplayKHR, CLeglImageKHR, cl_mem_flags,
    const cl_egl_image_properties_khr *)
STATUS(clEnqueueAcquireEGLObjectsKHR, cl_command_queue, cl_uint, const cl_mem *, cl_uint,
    const cl_event *, cl_event *)
STATUS(clEnqueueReleaseEGLObjectsKHR, cl_command_queue, cl_uint, const cl_mem *, cl_uint,
    const cl_event *, cl_event *)
OBJECT(cl_event, clCreateEventFromEGLSyncKHR, cl_context, CLeglSyncKHR, CLeglDisplayKHR)
OBJECT(cl_mem, clCreatePipe, cl_context, cl_mem_flags, cl_uint, cl_uint, const cl_pipe_properties *)
STATUS(clGetPipeInfo, cl_mem, cl_pipe_info, size_t, void *, size_t *)
POINTER(clSVMAlloc, cl_context, cl_svm_mem_flags, size_t, unsigned int)
STATUS(clEnqueueSVMFree, cl_command_queue, cl_uint, void **, svm_free_fn *, void *, cl_uint,
    const cl_event *, cl_event *)
OBJECT(cl_sampler, clCreateSamplerWithProperties, cl_context, const cl_sampler_properties *)
STATUS(clSetKernelArgSVMPointer, cl_kernel, cl_uint, const void *)
STATUS(clSetKernelExecInfo, cl_kernel, cl_kernel_exec_info, size_t, const void *)
STATUS(clGetKernelSubGroupInfoKHR, cl_kernel, cl_device_id, cl_kernel_sub_group_info, size_t,
    const void *, size_t, void *, size_t *)
OBJECT(cl_kernel, clCloneKernel, cl_kernel)
OBJECT(cl_program, clCreateProgramWithIL, cl_context, const void *, size_t)
STATUS(clGetDeviceAndHostTimer, cl_device_id, cl_ulong *, cl_ulong *)
STATUS(clGetHostTimer, cl_device_id, cl_ulong *)
STATUS(clGetKernelSubGroupInfo, cl_kernel, cl_device_id, cl_kernel_sub_group_info, size_t,
    const void *, size_t, void *, size_t *)
STATUS(clSetDefaultDeviceCommandQueue, cl_context, cl_device_id, cl_command_queue)
STATUS(clSetProgramReleaseCallback, cl_program, program_notify_fn *, void *)
STATUS(clSetProgramSpecializationConstant, cl_program, cl_uint, size_t, const void *)
OBJECT(cl_mem, clCreateBufferWithProperties, cl_context, const cl_mem_properties *, cl_mem_flags,
    size_t, void *)
OBJECT(cl_mem, clCreateImageWithProperties, cl_context, const cl_mem_properties *, cl_mem_flags,
    const cl_image_format *, const cl_image_desc *, void *)
STATUS(clSetContextDestructorCallback, cl_context, context_end_fn *, void*)
/* clang-format on */
