/* What the launched command prints, and a way to type to it. */
#include <string.h>

#include "core/base/alloc.h"
#include "views/view.h"
#include "views/widgets/list.h"
#include "views/widgets/widgets.h"

enum { ACTION_TYPE = ACTION_OWN };

/* A row of the view: a line, or one piece of a line too long for the width. */
struct row {
    uint64_t line; /* counted from the first ever printed */
    int piece;
};

struct output_pane {
    bool scrolled;     /* back from the newest line */
    bool held;         /* `bottom` stays where it is */
    struct row bottom; /* the lowest on show */
    int width, height;
};

struct page {
    const struct output *output;
    const char *filter;
    int width;
};

static const char *text_of(const struct page *page, uint64_t line)
{
    return output_line(page->output, line - page->output->first);
}

static const char *skip_piece(const struct page *page, const char *text)
{
    size_t fits = canvas_text_fit(text, page->width);

    return text + (fits ? fits : strlen(text));
}

/* 0 for a line that the filter hides. */
static int count_pieces(const struct page *page, uint64_t line)
{
    const char *text = text_of(page, line);
    int count = 1;

    if (!filter_matches(page->filter, text))
        return 0;
    while (*(text = skip_piece(page, text)))
        count++;
    return count;
}

/* Each moves by one row, or returns false at the end. */
static bool row_up(const struct page *page, struct row *row)
{
    if (row->piece > 0) {
        row->piece--;
        return true;
    }
    for (uint64_t line = row->line; line-- > page->output->first;) {
        int pieces = count_pieces(page, line);

        if (pieces) {
            *row = (struct row){line, pieces - 1};
            return true;
        }
    }
    return false;
}

static bool row_down(const struct page *page, struct row *row)
{
    for (struct row next = {row->line, row->piece + 1};
         next.line < page->output->first + page->output->count;
         next = (struct row){next.line + 1, 0}) {
        if (next.piece < count_pieces(page, next.line)) {
            *row = next;
            return true;
        }
    }
    return false;
}

static void draw_rows(struct output_pane *view, const struct page *page, struct area area)
{
    struct row end = {page->output->first + page->output->count, 0};
    struct row row = view->held ? view->bottom : end;
    int y = 0;

    /* From just past the row that should be lowest, go up a page, then draw downwards. */
    if (view->held && (row.line < page->output->first || !row_down(page, &row)))
        row = row.line < page->output->first ? (struct row){page->output->first, 0} : end;
    for (int i = 0; i < area.height && row_up(page, &row); i++)
        continue;
    if (row.line == end.line || (!count_pieces(page, row.line) && !row_down(page, &row))) {
        area_text(area, 1, 0, STYLE_FAINT,
                  page->output->count ? "No line matches. Esc shows them all."
                                      : "The command has printed nothing.");
        return;
    }
    do {
        const char *text = text_of(page, row.line);

        for (int i = 0; i < row.piece; i++)
            text = skip_piece(page, text);
        area_text(area, 0, y, STYLE_PLAIN, text);
        view->bottom = row;
    } while (++y < area.height && row_down(page, &row));
    view->scrolled &= row_down(page, &row);
}

static void output_draw(void *self, struct view_context *context, struct area area)
{
    struct output_pane *view = self;
    const struct model *model = context->model;
    struct page page = {&model->output, context->filter, area.width};

    if (model->command_state == COMMAND_NONE) {
        draw_wrapped(area, 1, 0, STYLE_FAINT,
                     "This shows what a program prints when pipetop starts it:\n"
                     "pipetop -- COMMAND [ARG...]");
        return;
    }
    view->held = view->scrolled || (context->frozen && view->height);
    if (view->scrolled)
        draw_rule(area_cut_bottom(&area, 1), 0, "line %llu of %llu; End follows the newest",
                  (unsigned long long)view->bottom.line + 1,
                  (unsigned long long)model->output.first + model->output.count);
    else if (model->command_state == COMMAND_ENDED)
        draw_rule(area_cut_bottom(&area, 1), 0, "the command has ended: %s", model->command_end);
    view->width = area.width;
    view->height = area.height;
    draw_rows(view, &page, area);
}

static void scroll(struct output_pane *view, const struct view_context *context, int action)
{
    struct page page = {&context->model->output, context->filter, view->width};
    bool up = action == ACTION_UP || action == ACTION_PAGE_UP;
    int rows = action == ACTION_UP || action == ACTION_DOWN ? 1 : view->height;
    bool moved = true;

    /* The rule takes the lowest row as soon as the view is scrolled. */
    rows += up && !view->scrolled && context->model->command_state != COMMAND_ENDED;
    for (int i = 0; i < rows && moved; i++)
        moved = up ? row_up(&page, &view->bottom) : row_down(&page, &view->bottom);
    if (action == ACTION_HOME)
        view->bottom = (struct row){page.output->first, 0};
    view->scrolled = up || action == ACTION_HOME || moved;
}

static bool output_act(void *self, struct view_context *context, const struct input *input)
{
    struct output_pane *view = self;
    struct request *request = NULL;

    switch (input->action) {
    case ACTION_TYPE:
        view->scrolled = false;
        if (context->model->command_state == COMMAND_RUNNING)
            view_take_keys(context);
        else
            view_say(context, "No command is running to type to.");
        return true;
    case ACTION_TYPED:
        request = view_request(context, REQUEST_COMMAND_INPUT);
        request->number = (int64_t)MIN(input->length, sizeof(request->detail));
        memcpy(request->detail, input->text, (size_t)request->number);
        return true;
    case ACTION_END:
        view->scrolled = false;
        return true;
    case ACTION_UP:
    case ACTION_DOWN:
    case ACTION_PAGE_UP:
    case ACTION_PAGE_DOWN:
    case ACTION_HOME:
        scroll(view, context, input->action);
        return true;
    default:
        return false;
    }
}

static const struct binding bindings[] = {
    {'i', ACTION_TYPE, "type", "Pass all keys to the command, until Ctrl-]"},
    {K_ENTER, ACTION_TYPE, NULL, NULL},
    {0},
};

const struct view_ops output_view = {
    .name = "Output",
    .summary = "What is the command printing, and is it waiting for a key?",
    .state_size = sizeof(struct output_pane),
    .filters = true,
    .bindings = bindings,
    .draw = output_draw,
    .act = output_act,
};
