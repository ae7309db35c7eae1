/* A table that lays out its columns, filters, sorts, scrolls and keeps its selection. */
#pragma once

#include "core/base/units.h"
#include "views/widgets/list.h"

enum { TABLE_COLUMNS_MAX = 16 };

#define TABLE_NO_ITEM SIZE_MAX

struct column {
    const char *title;
    int width;     /* for a column that grows, its least */
    bool grows;    /* shares the room that is left */
    bool number;   /* aligned right, and sorted by `order`, largest first; else by its text */
    bool unsorted; /* the table cannot be sorted by it */
    int optional;  /* when room is short the highest goes first; 0 always stays */
};

struct table_cell {
    int width; /* given: the columns it has, or 0 when it is only wanted to sort or filter */
    char text[1024];
    unsigned style;
    struct metric order; /* unknown sorts last */
};

struct table_spec {
    const struct column *columns;
    size_t column_count;

    /* Fills a cell that starts empty. The filter is tried on the columns that are no `number`. */
    void (*cell)(const void *data, size_t item, size_t column, struct table_cell *out);

    /* What the selection sticks to while items come, go and move. NULL for the item's index. */
    uint64_t (*id)(const void *data, size_t item);

    size_t sort; /* the first order: 1 + a column's index, or 0 for the items' own */
};

/* Zeroed, it is ready. It holds no memory. */
struct table {
    struct list list;
    size_t item; /* after table_draw(): the selected item, or TABLE_NO_ITEM */
    uint64_t selected_id;
    bool pinned; /* the selection follows `selected_id`; until the user moves, it is the top row */
    bool moved, started, reversed;
    size_t sort;
    const struct table_spec *spec;
    struct area heading;
    int x[TABLE_COLUMNS_MAX], width[TABLE_COLUMNS_MAX]; /* a hidden column's width is 0 */
};

/* A heading, and `count` items of `data` as rows. `filter` may be empty. */
void table_draw(struct table *table, const struct table_spec *spec, struct area area,
                const void *data, size_t count, const char *filter);

/* Takes what list_act() does, the sort actions, and clicks on the heading. */
bool table_act(struct table *table, const struct input *input);

/* Selects the item with that id at the next draw. */
void table_select(struct table *table, uint64_t id);

/* For cell(): each sets the text and the order. */
void cell_printf(struct table_cell *cell, const char *format, ...) PRINTF_LIKE(2, 3);
void cell_time(struct table_cell *cell, int64_t ns); /* may be TIME_UNKNOWN */
void cell_mean_time(struct table_cell *cell, struct metric ns);
void cell_count(struct table_cell *cell, uint64_t count);
void cell_rate(struct table_cell *cell, struct metric per_second);
