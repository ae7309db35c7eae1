/* Follows kernels and transfers until the device is done with them, and takes no lock to do so. */
#pragma once

#include "probes/opencl/layer.h"

uint64_t pending_new_id(void);

/* Emits command_done once `event` completes. Takes over one reference to it. */
void pending_watch(uint64_t id, cl_event event);

/*
 * Reports the commands that are complete though their callback has not come. A driver may send it
 * late, or never for a failed command, and a program may end as soon as its wait is over.
 */
void pending_sweep(void);
