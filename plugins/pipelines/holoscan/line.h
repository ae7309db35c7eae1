/* One line of a Data Flow Tracking log. */
#pragma once

#include "core/engine/engine.h"

enum flow_line_kind {
    FLOW_LINE_OTHER,  /* console output */
    FLOW_LINE_BLANK,  /* ends a record */
    FLOW_LINE_NUMBER, /* "12:" starts one */
    FLOW_LINE_PATH,   /* "(cam,1000,1400) -> (view,3610,5250)" */
    FLOW_LINE_MALFORMED,
};

struct flow_hop {
    const char *name; /* in the line's text; not NUL-terminated */
    size_t name_length;
    int64_t receive_ns, publish_ns; /* TIME_UNKNOWN where the log has -1 */
};

struct flow_line {
    const char *why; /* it is malformed */
    size_t count;
    struct flow_hop hops[ENGINE_PATH_LENGTH_MAX];
};

enum flow_line_kind flow_line_parse(const char *text, struct flow_line *line);
