/* The sessions of an LTTng daemon. */
#pragma once

#include <stddef.h>

/* Zeroed, it is empty. */
struct sessions {
    struct session *items;
    size_t count;
};

void sessions_free(struct sessions *sessions);
