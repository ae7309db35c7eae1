/* Draws a layout's wires as lines and arrows. */
#pragma once

#include "views/graph/layout.h"
#include "views/widgets/canvas.h"

/* The area shows the layout from (left, top). `lit` has a flag for each edge. */
void draw_wires(struct area area, int left, int top, const struct layout *layout, const bool *lit);
