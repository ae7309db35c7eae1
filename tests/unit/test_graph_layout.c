/* Whatever the graph, boxes keep apart and every edge can be followed from box to box. */
#include "core/base/alloc.h"
#include "tests/unit/support/rig.h"
#include "views/graph/layout.h"

static void add_edge(struct layout *layout, size_t from, size_t to)
{
    for (size_t i = 0; i < layout->edge_count; i++)
        if (layout->edges[i].from == from && layout->edges[i].to == to)
            return;
    *ARRAY_PUSH(layout->edges, layout->edge_count) = (struct layout_edge){from, to, false};
}

static void assert_clear_of_boxes(const struct layout *layout, int x1, int y1, int x2, int y2,
                                  size_t except)
{
    assert_true(MIN(x1, x2) >= 0 && MAX(x1, x2) < layout->width && y1 >= 0 && y1 <= y2 &&
                y2 < layout->height);
    for (size_t i = 0; i < layout->box_count; i++) {
        const struct layout_box *box = &layout->boxes[i];

        assert_true(i == except || MAX(x1, x2) < box->x || MIN(x1, x2) >= box->x + box->width ||
                    y2 < box->y || y1 >= box->y + layout->box_height);
    }
}

static void assert_edge_is_unbroken(const struct layout *layout, size_t index)
{
    const struct layout_edge *edge = &layout->edges[index];
    const struct layout_box *upper = &layout->boxes[edge->back ? edge->to : edge->from];
    const struct layout_box *lower = &layout->boxes[edge->back ? edge->from : edge->to];
    int y = upper->y + layout->box_height;
    int x = -1;

    for (size_t i = 0; i < layout->wire_count; i++) {
        const struct layout_wire *wire = &layout->wires[i];

        if (wire->edge != index)
            continue;
        assert_int_equal(wire->y1, y);
        assert_true(x < 0 ? wire->x1 > upper->x && wire->x1 < upper->x + upper->width
                          : wire->x1 == x);
        assert_clear_of_boxes(layout, wire->x1, wire->y1, wire->x1, wire->turn, SIZE_MAX);
        assert_clear_of_boxes(layout, wire->x1, wire->turn, wire->x2, wire->y2, SIZE_MAX);
        x = wire->x2;
        y = wire->y2 + 1;
    }
    assert_int_equal(y, lower->y);
    assert_true(x > lower->x && x < lower->x + lower->width);
}

static void random_graphs_are_readable(void **state)
{
    uint64_t seed = 7;

    (void)state;
    for (int round = 0; round < 300; round++) {
        struct layout layout = {.box_height = 2 + round % 2, .page_width = 78};
        uint32_t count = 1 + rig_random(&seed, round % 30 ? 12 : 100);

        for (uint32_t i = 0; i < count; i++)
            ARRAY_PUSH(layout.boxes, layout.box_count)->width = 9 + (int)rig_random(&seed, 30);
        for (uint32_t i = rig_random(&seed, 2 * count); i > 0; i--) {
            size_t from = rig_random(&seed, count);

            add_edge(&layout, from, rig_random(&seed, count));
        }
        layout_run(&layout);
        for (size_t i = 0; i < count; i++) {
            const struct layout_box *box = &layout.boxes[i];

            assert_clear_of_boxes(&layout, box->x, box->y, box->x + box->width - 1,
                                  box->y + layout.box_height - 1, i);
        }
        for (size_t i = 0; i < layout.edge_count; i++) {
            if (layout.edges[i].from == layout.edges[i].to)
                assert_true(layout.boxes[layout.edges[i].from].loops);
            else
                assert_edge_is_unbroken(&layout, i);
        }
        layout_free(&layout);
    }
}

static void a_chain_is_straight_and_a_wide_fork_and_join_take_one_track_each(void **state)
{
    struct layout layout = {.box_height = 3, .page_width = 78};

    (void)state;
    for (size_t i = 0; i < 43; i++)
        ARRAY_PUSH(layout.boxes, layout.box_count)->width = 25;
    for (size_t i = 1; i <= 40; i++) {
        add_edge(&layout, 0, i);
        add_edge(&layout, i, 41);
    }
    add_edge(&layout, 41, 42);
    layout_run(&layout);
    assert_int_equal(layout.boxes[41].x, layout.boxes[42].x);
    assert_int_equal(layout.height, 4 * 3 + 2 + 2 + 1);
    layout_free(&layout);
}

static void too_many_long_edges_are_counted_and_left_out(void **state)
{
    struct layout layout = {.box_height = 2, .page_width = 78};

    (void)state;
    for (size_t i = 0; i < 400; i++) {
        ARRAY_PUSH(layout.boxes, layout.box_count)->width = 25;
        add_edge(&layout, i - (i > 0), i);
        add_edge(&layout, 0, i);
    }
    layout_run(&layout);
    assert_true(layout.unrouted > 0);
    assert_true(layout.wire_count <= LAYOUT_WAYPOINTS_MAX + layout.edge_count);
    layout_free(&layout);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_graphs_are_readable),
        cmocka_unit_test(a_chain_is_straight_and_a_wide_fork_and_join_take_one_track_each),
        cmocka_unit_test(too_many_long_edges_are_counted_and_left_out),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
