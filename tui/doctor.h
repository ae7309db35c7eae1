/* --doctor: what works on this machine, what does not, and what mends it. */
#pragma once

#include "core/model/config.h"

/* Prints a line for each finding. Returns the exit status: 1 if live tracing cannot work. */
int doctor_run(const struct config *config);
