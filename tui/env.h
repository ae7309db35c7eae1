/* --env: the settings that leave the probes dormant in a program that pipetop does not start. */
#pragma once

#include "tui/options.h"

/* Settings go to stdout, and remarks to stderr, so that the output can be saved or evaluated. */
void env_print(enum env_style style, const struct config *config);
