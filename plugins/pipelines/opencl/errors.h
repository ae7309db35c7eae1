/* OpenCL's error codes by name. pipetop itself builds without OpenCL's headers. */
#pragma once

#include "core/model/call.h"

void opencl_add_error(struct call *call, int64_t code);
