/* An alert in words: the same lines go on the screen, in the text report and in a saved file. */
#pragma once

#include "core/model/alert.h"

enum alert_detail {
    ALERT_BRIEF, /* without the other threads' stacks, and with long lists cut */
    ALERT_FULL,
};

/* Adds what is known besides the message. A heading is unindented, and its items are indented. */
void alert_details(const struct alert *alert, enum alert_detail detail, struct lines *out);
