/* What a launched command has printed on the terminal that pipetop gave it. */
#pragma once

#include <stddef.h>

/* Zeroed, it is empty. */
struct output {
    size_t count; /* lines held, with an unfinished last one such as a prompt */
};

/* Safe text; 0 is the oldest line held. */
const char *output_line(const struct output *output, size_t index);

void output_free(struct output *output);
