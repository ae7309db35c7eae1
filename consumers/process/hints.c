/* While the screen has no paths, says what could be watched instead, and how. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <unistd.h>

#include "consumers/consumer.h"
#include "consumers/process/leads.h"
#include "consumers/role/channel.h"
#include "consumers/role/role.h"
#include "core/base/alloc.h"
#include "core/base/text.h"
#include "core/engine/snapshot.h"

#define FIRST_DELAY (500 * MILLISECOND) /* most runs have paths by then */
#define PERIOD_MAX (8 * SECOND)

struct hints {
    struct run *run;
    struct role looker; /* the child that is looking, if one is */
    struct channel channel;
    int64_t look_at_ns, period_ns;
    size_t shown;
};

static void *hints_open(struct run *run, struct error *err)
{
    (void)err;
    if (!run->config->screen || run->config->mode != MODE_LIVE || run->config->demo)
        return NULL;

    struct hints *self = xcalloc(1, sizeof(*self));

    *self = (struct hints){run, ROLE_NONE, .period_ns = FIRST_DELAY};
    self->look_at_ns = clock_monotonic() + FIRST_DELAY;
    return self;
}

static _Noreturn void look(const struct model *model, int fd)
{
    struct channel out = {.fd = fd};
    struct lines found = {0};
    json_t *array = json_array();

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "pipetop-hints");
    /* The other roles learn of main's end from their sockets, which a stuck child must not hold. */
    for (int other = 0; other < FD_SETSIZE; other++)
        if (other != fd)
            close(other);
    if (!model->config->command || model->command_state == COMMAND_RUNNING)
        leads_find_programs(model->command_pid, &found);
    leads_find_traces(&found);
    for (size_t i = 0; i < found.count; i++)
        json_array_append_new(array, json_string(found.items[i]));
    channel_send(&out, array);
    _exit(0);
}

static void start_looking(struct hints *self)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return;

    pid_t pid = fork();

    if (pid == 0)
        look(self->run->model, pair[1]);
    close(pair[1]);
    if (pid < 0) {
        close(pair[0]);
        return;
    }
    self->looker = (struct role){pid, pair[0]};
    self->channel = (struct channel){.fd = pair[0]};
}

static void show(struct hints *self, const json_t *found)
{
    size_t count = json_array_size(found);
    char key[32];

    for (size_t i = 0; i < MAX(count, self->shown); i++) {
        text_format(key, sizeof(key), "lead-%zu", i);
        if (i < count)
            model_note(self->run->model, NOTE_HINT, key, "%s",
                       json_string_value(json_array_get(found, i)));
        else
            model_drop_note(self->run->model, key);
    }
    self->shown = count;
}

static bool has_paths(const struct run *run)
{
    struct snapshot snapshot = {0};

    snapshot_take(&snapshot, run->engine, WINDOW_10S, 0);

    bool any = snapshot.path_count > 0;

    snapshot_free(&snapshot);
    return any;
}

static void hints_watch(void *context, struct pollset *set)
{
    struct hints *self = context;

    if (self->looker.pid)
        channel_watch(&self->channel, set);
    else
        pollset_wake_at(set, self->look_at_ns);
}

static void hints_step(void *context, const struct pollset *set)
{
    struct hints *self = context;

    if (self->looker.pid && pollset_is_ready(set, self->looker.fd)) {
        channel_pump(&self->channel);

        json_t *found = channel_take(&self->channel);

        if (found)
            show(self, found);
        json_decref(found);
        if (self->channel.closed) {
            channel_free(&self->channel);
            role_stop(&self->looker, 0);
        }
    } else if (!self->looker.pid && set->now_ns >= self->look_at_ns) {
        self->period_ns = MIN(self->period_ns * 2, PERIOD_MAX);
        self->look_at_ns = set->now_ns + self->period_ns;
        if (has_paths(self->run))
            show(self, NULL);
        else
            start_looking(self);
    }
}

static void hints_close(void *context)
{
    struct hints *self = context;

    channel_free(&self->channel);
    role_stop(&self->looker, 0);
    free(self);
}

const struct consumer_ops hints_consumer = {
    .name = "hints",
    .open = hints_open,
    .watch = hints_watch,
    .step = hints_step,
    .close = hints_close,
};
