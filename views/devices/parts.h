/* What one device is made of and who is using it: cores, engines, processes, threads, sensors. */
#pragma once

#include "core/model/device.h"
#include "views/widgets/canvas.h"

/* Draws from row `y`, and returns the next. `brief` leaves out limits, and folds many cores. */
int draw_device_parts(struct area area, int y, const struct device_sample *sample, bool brief);
