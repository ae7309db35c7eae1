/* Follows each thread from take to callback to publish, and joins each take to its publish. */
#include "core/base/alloc.h"
#include "plugins/pipelines/ros2/ros2.h"

enum { EXPLAIN_AFTER_RUNS = 20 };

static const char *const rule_names[] = {
    [KEY_NONE] = "nearest publish",
    [KEY_STAMP] = "source timestamp",
    [KEY_ADDRESS] = "message address",
    [KEY_SLOT] = "ring buffer slot",
};

static struct ros_run *running(struct ros_thread *thread)
{
    return thread->depth ? &thread->runs[thread->depth - 1] : NULL;
}

/* A key for something that is unique only within a process. */
static uint64_t local_key(const struct ros_event *at, uint64_t address, uint64_t index)
{
    uint64_t scope = (uint64_t)at->thread->process->process->index << 32 | (uint32_t)index;

    return address + scope * 0xff51afd7ed558ccdU;
}

static void set_rule(struct ros *ros, struct ros_object *object, const char *rule)
{
    if (object->rule != rule)
        engine_stage_rule(ros->engine, object->stage, rule);
    object->rule = rule;
}

/* Takes */

static const struct message *find_message(struct ros *ros, struct ros_take *take,
                                          struct ros_object *taker, const struct ros_object *owner)
{
    const char *topic = owner ? owner->text : NULL;

    if (take->kind == KEY_SLOT)
        return &take->message;
    if (take->kind == KEY_NONE || !take->key)
        return NULL;

    const struct message *message = messages_find(&ros->sent, take->kind, take->key, topic);

    if (!message && take->kind == KEY_STAMP && (int64_t)take->key > 0)
        message = messages_nearest(&ros->sent, (int64_t)take->key, topic, &taker->taken);
    return message;
}

static void explain_unmatched(struct ros *ros, const struct ros_object *object)
{
    ros->unmatched = object->stage;
    model_note(ros->model, NOTE_FACT, "ros2.unmatched",
               "No publish was found for the messages of %s, so no path passes through it. Its "
               "publisher is on another machine, or is not traced: Humble's binary packages have "
               "no tracepoints until tracetools is rebuilt with liblttng-ust-dev.",
               engine_stage_name(object->stage));
}

static void link_message(struct ros *ros, struct ros_object *object, struct span_ref span,
                         const struct message *message)
{
    if (!message || !message->producer.span) {
        engine_link(ros->engine, span, (struct span_ref){0}, TIME_UNKNOWN, JOIN_EXACT);
        if (object->runs == EXPLAIN_AFTER_RUNS && !object->rule && object->stage)
            explain_unmatched(ros, object);
        return;
    }
    if (ros->unmatched == object->stage) {
        model_drop_note(ros->model, "ros2.unmatched");
        ros->unmatched = NULL;
    }
    /* One guess makes a path inferred, and its rule should say why. */
    if (object->rule != rule_names[KEY_NONE])
        set_rule(ros, object, rule_names[message->kind]);
    engine_link(ros->engine, span, message->producer, message->handoff_ns,
                message->kind == KEY_NONE ? JOIN_INFERRED : JOIN_EXACT);
}

/* The frame leaves our sight here, so the take is a stage that says so. */
static void take_unseen(const struct ros_event *at, struct ros_take *take)
{
    struct ros *ros = at->ros;
    struct ros_object *taker = take->from;
    bool first = !taker->stage;

    ros_resolve(ros, at->thread->process, taker);
    if (first && taker->stage) {
        engine_stage_caveat(ros->engine, taker->stage,
                            "incomplete: it ends in a node with no callback events");
        model_note(ros->model, NOTE_FACT, "ros2.python",
                   "%s has no callback events, as in a Python node, so paths stop at its take and "
                   "leave out its work. Write that node in C++, or time it with pipetop's Python "
                   "module.",
                   engine_stage_name(taker->stage));
    }
    at->thread->process->takes_unseen = true;

    struct span_ref span =
        engine_begin(ros->engine, taker->stage, ++taker->runs, take->time_ns, at->thread->tid);

    link_message(ros, taker, span, find_message(ros, take, taker, taker->owner));
    engine_end(ros->engine, span, take->time_ns);
}

/* Deals with a take that started no callback. */
static void settle_take(const struct ros_event *at)
{
    struct ros_take *take = &at->thread->take;

    if (take->kind == KEY_STAMP && take->from) {
        const struct ros_object *owner = ros_owner(take->from);
        struct ros_run *run = running(at->thread);

        if (owner && owner->off_path) {
            /* never on a path */
        } else if (run) {
            /* The callback polled for it. One published since would have a negative wait. */
            const struct message *message = find_message(at->ros, take, take->from, owner);

            if (message && message->handoff_ns <= run->begin_ns)
                link_message(at->ros, run->callback, run->span, message);
        } else if (owner ? !owner->has_callback
                         : take->by_rcl && !take->by_rclcpp && !at->thread->process->has_callbacks) {
            take_unseen(at, take);
        }
    }
    take->kind = KEY_NONE;
}

static struct ros_take *begin_take(const struct ros_event *at, enum key_kind kind, uint64_t key)
{
    struct ros_take *take = &at->thread->take;

    take->kind = kind;
    take->key = key;
    take->time_ns = at->time_ns;
    take->from = NULL;
    take->by_rcl = take->by_rclcpp = false;
    return take;
}

void ros_on_take(const struct ros_event *at)
{
    if (!ros_integer(at, 2))
        return;
    if (at->thread->take.kind != KEY_NONE)
        settle_take(at);

    struct ros_object *from = ros_object(at, ROS_RMW_SUBSCRIPTION, 0);
    const struct ros_object *owner = ros_owner(from);

    begin_take(at, KEY_STAMP, ros_integer(at, 1))->from = from;
    if (from && (owner ? !owner->has_callback : from->stage != NULL)) {
        at->thread->take.by_rcl = true;
        settle_take(at);
    }
}

void ros_on_rcl_take(const struct ros_event *at)
{
    at->thread->take.by_rcl = true;
}

void ros_on_cpp_take(const struct ros_event *at)
{
    /* Even with its rmw_take missing, this shows that the next callback starts no frame. */
    if (at->thread->take.kind == KEY_NONE)
        begin_take(at, KEY_STAMP, 0);
    at->thread->take.by_rclcpp = true;
}

void ros_on_dispatch(const struct ros_event *at)
{
    begin_take(at, KEY_STAMP, ros_integer(at, at->fields[0] == FIELD_NONE));
}

void ros_on_intra_dispatch(const struct ros_event *at)
{
    if (at->thread->take.kind != KEY_SLOT)
        begin_take(at, KEY_ADDRESS, local_key(at, ros_integer(at, 0), 0));
}

void ros_on_dequeue(const struct ros_event *at)
{
    uint64_t key = local_key(at, ros_integer(at, 0), ros_integer(at, 1));
    struct message *message = messages_find(&at->ros->sent, KEY_SLOT, key, NULL);

    settle_take(at);

    struct ros_take *take = begin_take(at, KEY_SLOT, key);

    take->from = ros_object(at, ROS_RING_BUFFER, 0);
    take->message = message ? *message : (struct message){0};
    if (message)
        message->producer = (struct span_ref){0};
}

/* Callbacks */

void ros_on_execute(const struct ros_event *at)
{
    if (at->thread->take.kind == KEY_STAMP)
        settle_take(at);
    at->thread->sure = true;
}

/* Whether the thread's take was for this callback: some are dropped, or only polled for. */
static bool is_for(const struct ros_take *take, const struct ros_object *callback, bool intra)
{
    if (take->kind == KEY_NONE || intra == (take->kind == KEY_STAMP))
        return false;

    const struct ros_object *taker = intra ? NULL : ros_owner(take->from);

    return !callback->owner ||
           (callback->owner->kind == ROS_SUBSCRIPTION && (!taker || taker == callback->owner));
}

static void count_overwritten(const struct ros_event *at, struct ros_object *buffer)
{
    if (buffer->reader && buffer->overwritten) {
        engine_count_drops(at->ros->engine, buffer->reader, buffer->overwritten, at->time_ns);
        buffer->overwritten = 0;
    }
}

static void give_input(const struct ros_event *at, struct ros_object *callback,
                       struct span_ref span, bool intra)
{
    struct ros_take *take = &at->thread->take;
    const struct ros_object *owner = callback->owner;

    if (take->kind != KEY_NONE) {
        callback->takes = true;
        if (take->kind == KEY_SLOT && take->from) {
            take->from->reader = callback->stage;
            count_overwritten(at, take->from);
        }
        link_message(at->ros, callback, span, find_message(at->ros, take, callback, owner));
    } else if (owner ? owner->kind == ROS_SUBSCRIPTION
                     : callback->takes || intra || !at->thread->seen) {
        link_message(at->ros, callback, span, NULL);
    }
}

static bool is_off_path(const struct ros_object *callback)
{
    return callback->owner && callback->owner->off_path;
}

/* Gives up on the runs above that depth, whose ends were never traced: an exception, most likely. */
static void unwind(const struct ros_event *at, unsigned depth)
{
    while (at->thread->depth > depth)
        engine_abandon(at->ros->engine, at->thread->runs[--at->thread->depth].span);
}

/* How deep the callback is running on the thread, from 1; 0 if it is not. */
static unsigned depth_of(const struct ros_thread *thread, uint64_t address)
{
    unsigned depth = thread->depth;

    while (depth && thread->runs[depth - 1].callback->address != address)
        depth--;
    return depth;
}

static void end_publish(const struct ros_event *at)
{
    if (at->thread->sending)
        messages_end_publish(&at->ros->sent, at->thread->sending, at->time_ns);
    at->thread->sending = 0;
}

void ros_on_start(const struct ros_event *at)
{
    struct ros_thread *thread = at->thread;
    struct ros_object *callback = ros_object(at, ROS_CALLBACK, 0);
    unsigned depth = depth_of(thread, ros_integer(at, 0));
    bool intra = ros_integer(at, 1);

    end_publish(at);
    thread->intra_publisher = NULL;
    thread->process->has_callbacks = thread->sure = true;
    if (depth || thread->depth == ROS_NESTING_MAX)
        unwind(at, depth ? depth - 1 : 0);
    if (!callback)
        return;
    ros_resolve(at->ros, thread->process, callback);
    if (!is_for(&thread->take, callback, intra))
        settle_take(at);

    struct span_ref span =
        engine_begin(at->ros->engine, callback->stage, ++callback->runs, at->time_ns, thread->tid);

    if (!is_off_path(callback))
        give_input(at, callback, span, intra);
    thread->take.kind = KEY_NONE;
    thread->runs[thread->depth++] =
        (struct ros_run){callback, span, at->time_ns, callback->linked && ros_links_consume(at, callback, span, true)};
}

void ros_on_end(const struct ros_event *at)
{
    struct ros_thread *thread = at->thread;
    unsigned depth = depth_of(thread, ros_integer(at, 0));

    end_publish(at);
    thread->intra_publisher = NULL;
    thread->process->has_callbacks = thread->sure = true;
    if (thread->take.kind != KEY_NONE)
        settle_take(at);
    if (!depth)
        return;
    unwind(at, depth);

    const struct ros_run *run = &thread->runs[--thread->depth];

    engine_end(at->ros->engine, run->span, at->time_ns);
    if (run->callback->linked)
        ros_links_store(at, run->callback, run->span);
}

/* Publishes */

/*
 * After a late attach or a loss, a publish may come from a callback whose start went unseen. A
 * thread of the node's own gives itself away by publishing again, with no callback ending between.
 */
static bool is_own_thread(struct ros_thread *thread, struct ros_object *publisher)
{
    if (!thread->sure && !publisher->seen_inside && publisher->unsure == thread)
        thread->sure = true;
    publisher->unsure = thread;
    return thread->sure;
}

static struct span_ref start_frame(const struct ros_event *at, struct ros_object *publisher,
                                   int64_t time_ns)
{
    struct ros *ros = at->ros;
    const struct ros_process *process = at->thread->process;

    ros_resolve(ros, at->thread->process, publisher);
    if (process->takes_unseen && !publisher->caveat) {
        publisher->caveat = true;
        engine_stage_caveat(ros->engine, publisher->stage,
                            "incomplete: it starts in a node with no callback events");
    }

    struct span_ref span =
        engine_begin(ros->engine, publisher->stage, ++publisher->runs, time_ns, at->thread->tid);

    if (publisher->linked)
        ros_links_consume(at, publisher, span, false);
    engine_end(ros->engine, span, time_ns);
    return span;
}

/* The span that a publish at that time belongs to; a zeroed one if that is unknown. */
static struct span_ref producer_of(const struct ros_event *at, struct ros_object *publisher,
                                   int64_t time_ns)
{
    struct ros_run *run = running(at->thread);

    if (at->thread->take.kind == KEY_STAMP)
        settle_take(at);
    if (run && !is_off_path(run->callback)) {
        publisher->seen_inside = true;
        if (run->owes_links)
            ros_links_consume(at, run->callback, run->span, false);
        run->owes_links = false;
        return run->span;
    }
    return is_own_thread(at->thread, publisher) ? start_frame(at, publisher, time_ns)
                                                : (struct span_ref){0};
}

void ros_on_cpp_publish(const struct ros_event *at)
{
    at->thread->cpp_message = ros_integer(at, 0);
    at->thread->cpp_ns = at->time_ns;
}

static void send_message(const struct ros_event *at, struct ros_object *publisher, uint64_t address)
{
    struct ros_thread *thread = at->thread;
    int64_t handoff_ns = address && thread->cpp_message == address ? thread->cpp_ns : at->time_ns;
    bool sent_inside_too = publisher == thread->intra_publisher && !thread->depth;

    end_publish(at);
    thread->cpp_message = 0;
    thread->sending_message = address;
    thread->intra_publisher = NULL;
    if (!publisher || publisher->off_path)
        return;
    thread->sending =
        sent_inside_too
            ? messages_add(&at->ros->sent, thread->intra_producer, thread->intra_ns, at->time_ns,
                         publisher->text)
            : messages_add(&at->ros->sent, producer_of(at, publisher, handoff_ns), handoff_ns,
                         at->time_ns, publisher->text);
}

void ros_on_publish(const struct ros_event *at)
{
    send_message(at, ros_object(at, ROS_PUBLISHER, 0), ros_integer(at, 1));
}

void ros_on_stamp(const struct ros_event *at)
{
    if (ros_integer(at, 0))
        messages_set_key(&at->ros->sent, at->thread->sending, KEY_STAMP, ros_integer(at, 0));
}

void ros_on_rmw_publish(const struct ros_event *at)
{
    /* Loaned and serialised messages may skip rcl_publish. So do the middleware's own. */
    if (at->thread->sending_message != ros_integer(at, 1)) {
        struct ros_object *handle =
            map_get(&at->thread->process->objects, ROS_RMW_PUBLISHER, ros_integer(at, 2));

        send_message(at, ros_owner(handle), ros_integer(at, 1));
    }
    at->thread->sending_message = 0;
    ros_on_stamp(at);
}

static struct ros_payload *payload_at(const struct ros_event *at, uint64_t address)
{
    struct ros_process *process = at->thread->process;

    return &process->payloads[(address * 0x9e3779b97f4a7c15U >> 40) % ARRAY_LEN(process->payloads)];
}

void ros_on_payload(const struct ros_event *at)
{
    bool ours = ros_integer(at, 0) == at->thread->sending_message;

    *payload_at(at, ros_integer(at, 1)) =
        (struct ros_payload){ros_integer(at, 1), ours ? at->thread->sending : 0};
}

/* The stamp may be given on another thread than the publisher's. */
void ros_on_payload_stamp(const struct ros_event *at)
{
    const struct ros_payload *payload = payload_at(at, ros_integer(at, 1));

    if (payload->address == ros_integer(at, 1))
        messages_set_key(&at->ros->sent, payload->number, KEY_STAMP, ros_integer(at, 0));
    else
        ros_on_stamp(at);
}

static void enter_inside(const struct ros_event *at, enum key_kind kind, uint64_t key)
{
    const struct ros_thread *thread = at->thread;
    const struct ros_object *publisher = thread->intra_publisher;
    uint64_t number =
        messages_add(&at->ros->sent, publisher ? thread->intra_producer : (struct span_ref){0},
                   thread->intra_ns, at->time_ns, publisher ? publisher->text : NULL);

    messages_set_key(&at->ros->sent, number, kind, key);
}

void ros_on_intra_publish(const struct ros_event *at)
{
    struct ros_thread *thread = at->thread;
    struct ros_object *publisher = ros_object(at, ROS_PUBLISHER, 0);

    end_publish(at);
    thread->intra_publisher = NULL;
    if (!publisher || publisher->off_path)
        return;
    thread->intra_producer = producer_of(at, publisher, at->time_ns);
    thread->intra_publisher = publisher;
    thread->intra_ns = at->time_ns;
    enter_inside(at, KEY_ADDRESS, local_key(at, ros_integer(at, 1), 0));
}

void ros_on_enqueue(const struct ros_event *at)
{
    enter_inside(at, KEY_SLOT, local_key(at, ros_integer(at, 0), ros_integer(at, 1)));

    struct ros_object *buffer = ros_integer(at, 2) ? ros_object(at, ROS_RING_BUFFER, 0) : NULL;

    if (buffer) {
        buffer->overwritten++;
        count_overwritten(at, buffer);
    }
}

void ros_on_ring_buffer(const struct ros_event *at)
{
    struct ros_object *buffer = ros_object(at, ROS_RING_BUFFER, 0);

    if (buffer) {
        buffer->reader = NULL;
        buffer->overwritten = 0;
    }
}
