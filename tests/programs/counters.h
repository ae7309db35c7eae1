#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER acme

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tests/programs/counters.h"

#if !defined(COUNTERS_TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define COUNTERS_TRACEPOINTS_H

#include <lttng/tracepoint.h>

/* clang-format off */
#define COUNTERS_EVENT(name, ...) LTTNG_UST_TRACEPOINT_EVENT(acme, name, \
    LTTNG_UST_TP_ARGS(const char *, text, long, number, long, other), \
    LTTNG_UST_TP_FIELDS(__VA_ARGS__))

/* The later stage is declared first and sorts first, and the two name their fields differently. */
COUNTERS_EVENT(collect, lttng_ust_field_integer(long, k, number) lttng_ust_field_string(port, text))
COUNTERS_EVENT(submit, lttng_ust_field_string(who, text) lttng_ust_field_integer(long, n, number))

COUNTERS_EVENT(put, lttng_ust_field_integer(long, a, other) lttng_ust_field_string(port, text)
                    lttng_ust_field_integer(long, b, number))
COUNTERS_EVENT(get, lttng_ust_field_integer(long, a, other) lttng_ust_field_string(port, text)
                    lttng_ust_field_integer(long, b, number))

COUNTERS_EVENT(send_begin, lttng_ust_field_integer(long, n, number))
COUNTERS_EVENT(send_end, lttng_ust_field_integer(long, n, number))
COUNTERS_EVENT(fetch_start, lttng_ust_field_string(port, text)
                            lttng_ust_field_integer(long, n, number))
COUNTERS_EVENT(fetch_stop, lttng_ust_field_string(port, text)
                           lttng_ust_field_integer(long, n, number))

COUNTERS_EVENT(tick, lttng_ust_field_string(who, text) lttng_ust_field_integer(long, n, number))
COUNTERS_EVENT(tock, lttng_ust_field_string(who, text) lttng_ust_field_integer(long, n, number))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
