/* Three events with the names and fields that Hailo's LTTng tutorial gives them. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER hailo_yolov8_pose

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "examples/pose/tracepoints.h"

#if !defined(POSE_TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define POSE_TRACEPOINTS_H

#include <lttng/tracepoint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT_CLASS(hailo_yolov8_pose, step,
    LTTNG_UST_TP_ARGS(int, number, const char *, text),
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_string(my_string_field, text)
        lttng_ust_field_integer(int, my_integer_field, number)))

LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(hailo_yolov8_pose, step, hailo_yolov8_pose, write,
    LTTNG_UST_TP_ARGS(int, number, const char *, text))

LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(hailo_yolov8_pose, step, hailo_yolov8_pose, read,
    LTTNG_UST_TP_ARGS(int, number, const char *, text))

LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(hailo_yolov8_pose, step, hailo_yolov8_pose, control,
    LTTNG_UST_TP_ARGS(int, number, const char *, text))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
