#include "views/path.h"

#include <math.h>
#include <string.h>

#include "core/base/alloc.h"
#include "core/base/text.h"

#define ARROW " › "
#define GAP " … "

enum { STEP_WIDTH_MIN = 5, JOINT_WIDTH = 3 };

const char *window_name(enum window window)
{
    return window == WINDOW_10S ? "10 s" : window == WINDOW_60S ? "60 s" : "all";
}

const struct path *path_find(const struct snapshot *snapshot, uint64_t id)
{
    for (size_t i = 0; i < snapshot->path_count; i++)
        if (snapshot->paths[i].id == id)
            return &snapshot->paths[i];
    return NULL;
}

/* The mean latency in steps of about a fifth. */
static int slowness(const struct path *path)
{
    const struct moments *moments = &path->latency.moments;

    return moments->count ? (int)(4 * log2(fmax(moments_mean(moments), 1))) : -1;
}

static int compare_paths(const void *left, const void *right, void *slownesses)
{
    const int *ranks = slownesses;
    size_t a = *(const size_t *)left;
    size_t b = *(const size_t *)right;

    return ranks[a] != ranks[b] ? ranks[b] - ranks[a] : (a > b) - (a < b);
}

void path_order(const struct snapshot *snapshot, size_t *order)
{
    int *ranks = xcalloc(snapshot->path_count + 1, sizeof(*ranks));

    for (size_t i = 0; i < snapshot->path_count; i++) {
        order[i] = i;
        ranks[i] = slowness(&snapshot->paths[i]);
    }
    qsort_r(order, snapshot->path_count, sizeof(*order), compare_paths, ranks);
    free(ranks);
}

const struct path *path_foremost(const struct snapshot *snapshot)
{
    const struct path *best = NULL;

    for (size_t i = 0; i < snapshot->path_count; i++)
        if (!best || slowness(&snapshot->paths[i]) > slowness(best))
            best = &snapshot->paths[i];
    return best;
}

const struct path *path_beside(const struct snapshot *snapshot, const struct path *path, bool after)
{
    size_t count = snapshot->path_count;
    size_t *order = xcalloc(count + 1, sizeof(*order));
    const struct path *beside = path;

    path_order(snapshot, order);
    for (size_t i = 0; i < count; i++)
        if (&snapshot->paths[order[i]] == path)
            beside = &snapshot->paths[order[(i + (after ? 1 : count - 1)) % count]];
    free(order);
    return beside;
}

char *stage_label(char *out, size_t size, const struct stage_figures *stage)
{
    const struct process *process = stage->process;

    if (!stage->shared_name || !process)
        return text_copy(out, size, stage->name);
    return text_format(out, size, "%s (%s%s%d)", stage->name, process->name,
                       process->name[0] ? " " : "", process->pid);
}

/* A path that pools several copies of a program belongs to none of them. */
char *step_label(char *out, size_t size, const struct snapshot *snapshot, const struct path *path,
                 size_t step)
{
    size_t stage = path->steps[step].stage;

    if (path->copies > 1 || stage >= snapshot->stage_count)
        return text_copy(out, size, path->steps[step].name);
    return stage_label(out, size, &snapshot->stages[stage]);
}

enum brevity { EVERY_STEP, NO_QUEUES, ENDS_AND_SLOWEST, ENDS_ONLY };

static bool is_named(const struct path *path, size_t step, enum brevity brevity, size_t slowest)
{
    if (brevity == EVERY_STEP || step == 0 || step + 1 == path->step_count)
        return true;
    if (brevity == NO_QUEUES)
        return !(path->steps[step].flags & STAGE_QUEUE);
    return brevity == ENDS_AND_SLOWEST && step == slowest;
}

/* Writes the label with each name cut to `name_width`, and returns whether it fits in `width`. */
static bool try_label(char *out, size_t size, const struct snapshot *snapshot,
                      const struct path *path, enum brevity brevity, int name_width, int width)
{
    size_t slowest = brevity == ENDS_AND_SLOWEST ? path_bottleneck(path) : 0;
    const char *joint = "";
    char whole[LABEL_MAX];
    char name[LABEL_MAX];

    out[0] = '\0';
    for (size_t i = 0; i < path->step_count; i++) {
        if (!is_named(path, i, brevity, slowest)) {
            joint = path->steps[i].flags & STAGE_QUEUE ? joint : GAP;
            continue;
        }
        canvas_text_shorten(name, sizeof(name), step_label(whole, sizeof(whole), snapshot, path, i),
                            name_width);
        text_append(out, size, "%s%s", joint, name);
        width -= canvas_text_width(name) + (*joint ? JOINT_WIDTH : 0);
        if (width < 0 && brevity != ENDS_ONLY)
            return false;
        joint = ARROW;
    }
    return width >= 0;
}

char *path_label(char *out, size_t size, const struct snapshot *snapshot, const struct path *path,
                 int width)
{
    width = MIN(width, (int)size / 4);
    for (enum brevity brevity = EVERY_STEP; brevity <= ENDS_AND_SLOWEST; brevity++)
        if (try_label(out, size, snapshot, path, brevity, width, width))
            return out;
    for (int each = width - 2 * JOINT_WIDTH; each >= 2 * STEP_WIDTH_MIN; each -= 1 + each / 16)
        if (try_label(out, size, snapshot, path, ENDS_AND_SLOWEST, each, width))
            return out;
    for (int each = MAX(width - JOINT_WIDTH, STEP_WIDTH_MIN); each >= STEP_WIDTH_MIN;
         each -= 1 + each / 16)
        if (try_label(out, size, snapshot, path, ENDS_ONLY, each, width))
            break;
    return out;
}

const struct budget *path_budget(const struct budgets *budgets, const struct path *path)
{
    const struct budget *best = NULL;

    for (size_t i = 0; i < budgets->count; i++) {
        const struct budget *budget = &budgets->items[i];

        if (!budget_covers(budget, path))
            continue;
        if (path->latency.moments.count && budget_is_broken_by(budget, path))
            return budget;
        if (!best || budget->limit_ns < best->limit_ns)
            best = budget;
    }
    return best;
}
