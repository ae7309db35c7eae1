/* The main process: one thread, one wait, from the first event to the report. */
#pragma once

#include "tui/options.h"

/* Returns the exit status, having printed any failure. */
int loop_run(struct options *options);
