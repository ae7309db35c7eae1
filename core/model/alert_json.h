/* An alert as JSON: the form that the report and recordings share. */
#pragma once

#include <jansson.h>

#include "core/model/alert.h"

/* "time_ns" is the trace's time. The id and the revision are left out. */
json_t *alert_to_json(const struct alert *alert);

/*
 * Replaces all of the alert but its id and revision; call alerts_touch() afterwards. Takes any
 * JSON: false, with the alert unchanged, if it has no known "kind" or no "time_ns".
 */
bool alert_from_json(struct alert *alert, const json_t *json);
