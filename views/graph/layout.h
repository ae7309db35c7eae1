/*
 * Places the boxes of a directed graph in layers, top to bottom, and routes its arrows between
 * them. Pure arithmetic, in columns and rows.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { LAYOUT_WAYPOINTS_MAX = 32768 };

struct layout_box {
    int width; /* given; 9 or more */
    int x, y;
    bool loops; /* it has an edge to itself, which is not routed */
};

struct layout_edge {
    size_t from, to; /* given */
    bool back;       /* it closes a cycle, so runs upwards */
};

/* A piece of an edge: down from (x1, y1) to row `turn`, across to x2, and down to y2. */
struct layout_wire {
    size_t edge;
    int x1, y1, turn, x2, y2;
    bool top_box, bottom_box; /* that end is next to a box, not to another piece */
};

struct layout {
    struct layout_box *boxes;
    size_t box_count;
    struct layout_edge *edges;
    size_t edge_count;
    int box_height;
    int page_width; /* parts that are not connected go side by side up to this width */

    /* Set by layout_run() */
    struct layout_wire *wires;
    size_t wire_count;
    size_t unrouted; /* edges left out, past LAYOUT_WAYPOINTS_MAX */
    int width, height;
};

void layout_run(struct layout *layout);

/* Frees the boxes, the edges and the wires. */
void layout_free(struct layout *layout);
