/* The least that a begin and an end could be: one integer each. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bare

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tests/bench/bare_tracepoints.h"

#if !defined(BARE_TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define BARE_TRACEPOINTS_H

#include <lttng/tracepoint.h>

LTTNG_UST_TRACEPOINT_EVENT(bare, begin, LTTNG_UST_TP_ARGS(uint64_t, frame),
                           LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint64_t, frame, frame)))
LTTNG_UST_TRACEPOINT_EVENT(bare, end, LTTNG_UST_TP_ARGS(uint64_t, frame),
                           LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint64_t, frame, frame)))

#endif

#include <lttng/tracepoint-event.h>
