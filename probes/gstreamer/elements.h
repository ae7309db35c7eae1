/* What the tracer asks of elements. Nothing here changes them. */
#pragma once

#include <gst/gst.h>
#include <stdbool.h>
#include <stdint.h>

/* The element that owns the pad, with a reference; NULL if there is none. */
GstElement *element_of(GstPad *pad);

/* Emits its `element` event. */
void element_describe(GstElement *element);

bool element_is_compositor(GstElement *element);

/* Emits a `select` event for each buffer in the picture that the compositor is pushing. */
void element_tell_selection(GstElement *compositor);

/* How long ago the sink was due to render that running time. False if it keeps no time. */
bool element_lateness(GstElement *sink, GstClockTime running, int64_t *late_ns);
