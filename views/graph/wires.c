#include "views/graph/wires.h"

#include "core/base/alloc.h"

/* What passes through a cell. */
enum {
    UP = 1,
    DOWN = 2,
    LEFT = 4,
    RIGHT = 8,
    SIDES = 15,
    JOINT = 16, /* a wire turns here, so lines that meet are joined and do not merely cross */
    LIT = 32,
    FORWARD = 64,
};

struct grid {
    unsigned char *cells;
    int left, top, width, height;
};

static void mark(struct grid *grid, int x, int y, unsigned bits)
{
    x -= grid->left;
    y -= grid->top;
    if (x >= 0 && x < grid->width && y >= 0 && y < grid->height)
        grid->cells[y * grid->width + x] |= (unsigned char)bits;
}

static void mark_wire(struct grid *grid, const struct layout_wire *wire, unsigned kind)
{
    bool rightward = wire->x2 > wire->x1;
    int from = MAX(MIN(wire->x1, wire->x2) + 1, grid->left);
    int to = MIN(MAX(wire->x1, wire->x2), grid->left + grid->width);

    for (int y = MAX(wire->y1, grid->top); y <= MIN(wire->y2, grid->top + grid->height); y++)
        if (y != wire->turn || wire->x1 == wire->x2)
            mark(grid, y < wire->turn ? wire->x1 : wire->x2, y, kind | UP | DOWN);
    if (wire->x1 == wire->x2)
        return;
    mark(grid, wire->x1, wire->turn, kind | JOINT | UP | (rightward ? RIGHT : LEFT));
    mark(grid, wire->x2, wire->turn, kind | JOINT | DOWN | (rightward ? LEFT : RIGHT));
    for (int x = from; x < to; x++)
        mark(grid, x, wire->turn, kind | LEFT | RIGHT);
}

static const char *glyph_of(unsigned bits)
{
    static const char *const thin[] = {"", "",  "",  "│", "",  "┘", "┐", "┤",
                                       "", "└", "┌", "├", "─", "┴", "┬", "┼"};
    static const char *const thick[] = {"", "",  "",  "┃", "",  "┛", "┓", "┫",
                                        "", "┗", "┏", "┣", "━", "┻", "┳", "╋"};
    unsigned sides = (bits & SIDES) == SIDES && !(bits & JOINT) ? UP | DOWN : bits & SIDES;

    if (!(bits & (FORWARD | LIT)) && (sides == (UP | DOWN) || sides == (LEFT | RIGHT)))
        return sides & UP ? "┆" : "╌";
    return bits & LIT ? thick[sides] : thin[sides];
}

static unsigned style_of(bool lit)
{
    return lit ? STYLE_ACCENT | STYLE_BOLD : STYLE_FAINT;
}

void draw_wires(struct area area, int left, int top, const struct layout *layout, const bool *lit)
{
    struct grid grid = {xcalloc((size_t)area.width * (size_t)area.height, 1), left, top, area.width,
                        area.height};

    for (size_t i = 0; i < layout->wire_count; i++) {
        const struct layout_wire *wire = &layout->wires[i];

        if (wire->y2 >= top && wire->y1 < top + area.height)
            mark_wire(&grid, wire,
                      (lit[wire->edge] ? LIT : 0U) |
                          (layout->edges[wire->edge].back ? 0U : FORWARD));
    }
    for (int y = 0; y < area.height; y++)
        for (int x = 0; x < area.width; x++)
            if (grid.cells[y * area.width + x])
                area_text(area, x, y, style_of(grid.cells[y * area.width + x] & LIT),
                          glyph_of(grid.cells[y * area.width + x]));

    /* The lit arrows last, as several may end in one place. */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < layout->wire_count; i++) {
            const struct layout_wire *wire = &layout->wires[i];
            bool back = layout->edges[wire->edge].back;

            if (lit[wire->edge] == pass && (back ? wire->top_box : wire->bottom_box))
                area_text(area, (back ? wire->x1 : wire->x2) - left,
                          (back ? wire->y1 : wire->y2) - top, style_of(pass), back ? "▲" : "▼");
        }
    }
    free(grid.cells);
}
