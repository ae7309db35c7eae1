/* Things that scroll. Zeroed, each is at its top. Offer them inputs from act(). */
#pragma once

#include "views/input.h"
#include "views/widgets/canvas.h"

/* Rows that the view draws itself, one of them selected. */
struct list {
    size_t count, selected;
    size_t top, end; /* the rows on show are [top, end); row i is at y = i - top */
    struct area area;
};

/* In draw(), before the rows: scrolls so that the selected one is on show. */
void list_place(struct list *list, struct area area, size_t count);

/* In draw(), after the rows: lights the selected one, with '>' in column 0, and shows the place. */
void list_mark(const struct list *list);

/* Takes Up, Down, the pages, Home, End and clicks. */
bool list_act(struct list *list, const struct input *input);

/* Text with no selection. Start drawing at y = -top, then tell scroll_end() where it ended. */
struct scroll {
    int top, height, total;
};

void scroll_end(struct scroll *scroll, struct area area, int end_y);
bool scroll_act(struct scroll *scroll, const struct input *input);

/* A thumb in the area's last column, if `shown` rows from `top` are not all of `total`. */
void draw_scrollbar(struct area area, size_t top, size_t shown, size_t total);

/* Whether `text` holds `filter`, ignoring case. A filter with * or ? is a glob. */
bool filter_matches(const char *filter, const char *text);
