/*
 * A filter's span runs from its chain call to its first push. Queues and elements with several
 * inputs get theirs in hindsight, at the push, when it is known how long each input only waited.
 * Time that an element spends blocked in a push is never its work: it is the next stage's wait.
 */
#include "plugins/pipelines/gstreamer/flow.h"

#include <string.h>

#include "core/base/alloc.h"
#include "core/base/text.h"
#include "plugins/pipelines/gstreamer/match.h"

enum { FRAMINGS_MAX = 32 }; /* a muxer that gives more between two frames must be copying them */

static bool is_filter(const struct element *element)
{
    return element->role == ROLE_FILTER || element->role == ROLE_RATE;
}

static uint64_t first_of_call(const struct input *input)
{
    return MAX(input->call_first, input->first);
}

static void link_origin(struct graph *graph, struct span_ref span, const struct origin *origin,
                        enum join join)
{
    if (origin->exists)
        engine_link(graph->engine, span, origin->span, origin->handoff_ns, MAX(origin->join, join));
}

static void open_span(struct graph *graph, const struct element *element, struct arrival *arrival,
                      int64_t begin_ns, int32_t tid)
{
    if (arrival->origin.framing)
        return;
    arrival->span =
        engine_begin(graph->engine, element->stage, arrival->origin.frame, begin_ns, tid);
    arrival->open = true;
    link_origin(graph, arrival->span, &arrival->origin, JOIN_EXACT);
}

static void end_spans(struct graph *graph, struct input *input, int64_t time_ns)
{
    if (input->call_pushed)
        return;
    input->call_pushed = true;
    for (uint64_t serial = first_of_call(input); serial < input->next; serial++) {
        engine_end(graph->engine, input_at(input, serial)->span, time_ns);
        input_at(input, serial)->open = false;
    }
}

static void mark_bridged(struct graph *graph, struct element *element)
{
    if (!element->bridged) {
        element->bridged = true;
        element_update_caveat(graph, element);
    }
}

static void mark_leading_on(struct graph *graph, struct element *element)
{
    if (element && !element->leads_on) {
        element->leads_on = true;
        element_update_caveat(graph, element);
    }
}

/* A frame starts at a source's push: the time before it is spent waiting for the camera. */
static struct origin start_frame(struct graph *graph, struct element *source,
                                 const struct entry *entry)
{
    struct element *appsink = NULL;
    struct arrival *taken =
        source->role == ROLE_APPSRC ? match_bridge(graph, &entry->stamp, &appsink) : NULL;
    int64_t begin_ns = entry->time_ns - entry->probes_ns;
    struct origin origin = {.exists = true, .handoff_ns = entry->time_ns};

    if (taken) {
        if (!taken->span.span)
            open_span(graph, appsink, taken, MAX(begin_ns, taken->time_ns), entry->tid);
        taken->used = true;
        mark_bridged(graph, appsink);
        mark_bridged(graph, source);
    }
    origin.frame = taken ? taken->origin.frame : source->frames++;
    origin.span = engine_begin(graph->engine, source->stage, origin.frame, begin_ns, entry->tid);
    if (source->bridged)
        engine_link(graph->engine, origin.span, taken ? taken->span : (struct span_ref){0},
                    TIME_UNKNOWN, JOIN_EXACT);
    engine_end(graph->engine, origin.span, entry->time_ns);
    return origin;
}

static enum join join_of(const struct match *match)
{
    return match->evidence <= EVIDENCE_EXACT ? JOIN_EXACT : JOIN_INFERRED;
}

static struct origin filter_output(const struct element *filter, const struct match *match,
                                   int64_t time_ns)
{
    const struct arrival *arrival = input_at(match->input, match->serial);

    return (struct origin){
        .exists = true,
        .join = join_of(match),
        .span = arrival->span,
        .handoff_ns = time_ns - (element_blocked(filter, time_ns) - arrival->blocked_ns),
        .frame = arrival->origin.frame,
    };
}

/* Work began once the last input was in and the previous push had returned. */
static struct origin hindsight_output(struct graph *graph, const struct element *element,
                                      const struct match *matches, size_t count,
                                      const struct entry *entry)
{
    int64_t begin_ns = element->released_ns;
    struct origin origin = {.exists = true, .handoff_ns = entry->time_ns};

    if (element_is_fifo(element) || count == 0)
        begin_ns = entry->time_ns - entry->probes_ns;
    for (size_t i = count; i-- > 0;) {
        const struct arrival *arrival = input_at(matches[i].input, matches[i].serial);

        begin_ns = MAX(begin_ns, arrival->time_ns);
        origin.frame = arrival->origin.frame;
    }
    origin.span = engine_begin(graph->engine, element->stage, origin.frame, begin_ns, entry->tid);
    for (size_t i = 0; i < count; i++)
        link_origin(graph, origin.span, &input_at(matches[i].input, matches[i].serial)->origin,
                    join_of(&matches[i]));
    if (count == 0)
        link_origin(graph, origin.span, &(struct origin){.exists = true}, JOIN_EXACT);
    engine_end(graph->engine, origin.span, entry->time_ns);
    return origin;
}

/* Elements that keep order have dropped whatever came before the match and gave no output. */
static void use(struct graph *graph, const struct match *match, const struct entry *entry)
{
    struct input *input = match->input;
    const struct element *element = input->element;
    struct arrival *arrival = input_at(input, match->serial);
    bool fifo = element_is_fifo(element);

    arrival->used = true;
    mark_leading_on(graph, graph_element(graph, input->from));
    if (arrival->stamp.running == entry->stamp.running && entry->stamp.running != NO_TIME)
        input->pts_shift = entry->stamp.pts - arrival->stamp.pts;
    if (fifo || element->role == ROLE_RATE || element->role == ROLE_COMPOSITOR) {
        uint64_t dropped = input_forget(graph, input, match->serial + fifo);

        if (dropped && !input->told_drops)
            engine_count_drops(graph->engine, element->stage, dropped, entry->time_ns);
    } else if (input->in_call && match->serial >= input->call_first &&
               arrival->stamp.memory == entry->stamp.memory) {
        input_forget(graph, input, input->call_first);
    }
}

static void weigh_evidence(struct graph *graph, struct element *element, enum evidence evidence)
{
    *(evidence == EVIDENCE_GUESS ? &element->guessed : &element->followed) += 1;
    if (element->doubted != (element->guessed > element->followed)) {
        element->doubted = !element->doubted;
        element_update_caveat(graph, element);
    }
}

/* Whether the output is a header that a muxer puts between the frames. */
static bool is_framing(struct element *element, const struct match *matches, size_t count)
{
    if (element->role != ROLE_MUXER)
        return false;
    if (count == 1 && matches[0].evidence == EVIDENCE_ITSELF) {
        element->framings = 0;
        return false;
    }
    return ++element->framings <= FRAMINGS_MAX;
}

static struct origin give_out(struct graph *graph, struct element *element, int lane,
                              const struct entry *entry)
{
    if (element_is_end(element))
        return start_frame(graph, element, entry);

    struct output_buffer output = {entry->stamp, entry->tid, lane, entry->probes_ns > 0};
    struct match matches[MATCHES_MAX];
    size_t count = match_output(element, &output, matches);
    struct origin origin = {.exists = true};

    if (is_framing(element, matches, count))
        return (struct origin){.exists = true, .framing = true};
    if (count == 1 && input_at(matches[0].input, matches[0].serial)->origin.framing)
        origin.framing = true;
    else if (!is_filter(element))
        origin = hindsight_output(graph, element, matches, count, entry);
    else if (count > 0)
        origin = filter_output(element, &matches[0], entry->time_ns);
    for (size_t i = 0; i < element->input_count; i++) {
        element->inputs[i]->selected = 0;
        if (input_is_called_by(element->inputs[i], entry->tid))
            end_spans(graph, element->inputs[i], entry->time_ns);
    }
    for (size_t i = 0; i < count; i++)
        use(graph, &matches[i], entry);
    if (count > 0)
        weigh_evidence(graph, element, matches[0].evidence);
    return origin;
}

static void begin_call(struct input *input, struct element *caller, const struct entry *entry)
{
    input->in_call = true;
    input->call_tid = entry->tid;
    input->call_first = input->next;
    input->call_blocks = caller ? caller->address : 0;
    if (caller && caller->pushes++ == 0)
        caller->blocked_since_ns = entry->time_ns;
    if (caller && element_is_source(caller))
        engine_stage_add_flags(caller->stage, STAGE_NO_STALL);
}

/* A source that is held up by its push, paused or finished is not silent by its own fault. */
static void end_call(struct graph *graph, struct input *input, int64_t time_ns, bool accepted)
{
    const struct element *caller = graph_element(graph, input->call_blocks);

    input_end_call(graph, input, time_ns);
    if (caller && element_is_source(caller) && accepted && !caller->paused)
        engine_stage_remove_flags(caller->stage, STAGE_NO_STALL);
}

void flow_enter(struct graph *graph, struct input *input, const struct entry *entry)
{
    struct element *element = input->element;
    struct element *from = graph_element(graph, input->from);

    if (input->in_call && !entry->continues_list)
        flow_leave(graph, input, entry->time_ns, -1, false);

    struct origin origin = {.exists = input->from != 0};

    if (from)
        origin = give_out(graph, from, input->from_lane, entry);
    else
        origin.frame = element->frames++;
    if (!input->in_call)
        begin_call(input, from, entry);

    struct arrival *arrival = input_push(graph, input, entry->time_ns);

    arrival->stamp = entry->stamp;
    arrival->origin = origin;
    arrival->time_ns = input->seen_ns = entry->time_ns;
    arrival->blocked_ns = element_blocked(element, entry->time_ns);
    if (arrival->stamp.running != NO_TIME)
        arrival->stamp.running += (uint64_t)input->offset_ns;
    input->earliest = MIN(input->earliest, arrival->stamp.running);
    if (is_filter(element) || element_is_end(element))
        mark_leading_on(graph, from);
    if (is_filter(element))
        open_span(graph, element, arrival, entry->time_ns, entry->tid);
    else if (element_is_end(element) && entry->early_ns >= 0)
        open_span(graph, element, arrival, entry->time_ns + entry->early_ns, entry->tid);
}

/* The span opened on entry was a forecast. The clock, a pause or a preroll may have moved it. */
static void finish_in_sink(struct graph *graph, struct input *input, struct arrival *arrival,
                           int64_t time_ns, int64_t late_ns)
{
    const struct element *sink = input->element;
    int64_t begin_ns = MAX(arrival->time_ns, MIN(sink->playing_ns, time_ns));

    if (late_ns >= 0)
        begin_ns = MAX(begin_ns, time_ns - late_ns);
    if (!arrival->open || (!arrival->used && begin_ns != arrival->time_ns)) {
        engine_abandon(graph->engine, arrival->span);
        open_span(graph, sink, arrival, begin_ns, input->call_tid);
    }
    if (input->call_dropped)
        engine_drop(graph->engine, arrival->span, time_ns);
    else
        engine_end(graph->engine, arrival->span, time_ns);
    arrival->open = false;
}

void flow_leave(struct graph *graph, struct input *input, int64_t time_ns, int64_t late_ns,
                bool accepted)
{
    const struct element *element = input->element;

    if (!input->in_call)
        return;
    if (late_ns >= 0)
        engine_stage_add_flags(element->stage, STAGE_PACED);
    for (uint64_t serial = first_of_call(input); serial < input->next; serial++) {
        struct arrival *arrival = input_at(input, serial);

        if (accepted && element_is_end(element))
            finish_in_sink(graph, input, arrival, time_ns, late_ns);
        else if (accepted && arrival->open)
            engine_end(graph->engine, arrival->span, time_ns);
        else if (arrival->open)
            engine_abandon(graph->engine, arrival->span);
        arrival->open = false;
        arrival->used |= !accepted; /* refused, so not dropped */
    }
    if (element_is_end(element) && element->role != ROLE_APPSINK)
        input_forget(graph, input, input->next);
    end_call(graph, input, time_ns, accepted);
}

/* A source posts QoS messages too, for frames that it lost before they were pushed. */
static void count_drop(struct graph *graph, struct element *element, int64_t time_ns)
{
    for (size_t i = 0; i < element->input_count; i++) {
        struct input *input = element->inputs[i];

        input->told_drops = true;
        if (input->in_call && element_is_end(element)) {
            input->call_dropped = true;
            return;
        }
    }
    engine_count_drops(graph->engine, element->stage, 1, time_ns);
}

/* What a leaky queue still holds at the end of the stream, it threw away. */
static void empty(struct graph *graph, struct element *element, bool leaked, int64_t time_ns)
{
    for (size_t i = 0; i < element->input_count; i++) {
        uint64_t left = input_forget(graph, element->inputs[i], element->inputs[i]->next);

        element->inputs[i]->earliest = NO_TIME;
        if (leaked && left)
            engine_count_drops(graph->engine, element->stage, left, time_ns);
    }
}

/* A sink keeps its frame until the pipeline plays again, which is no stall. */
static void pause_sink(struct graph *graph, struct input *input)
{
    for (uint64_t serial = first_of_call(input); serial < input->next; serial++) {
        struct arrival *arrival = input_at(input, serial);

        if (arrival->open && !arrival->used) {
            engine_abandon(graph->engine, arrival->span);
            arrival->open = false;
            arrival->span = (struct span_ref){0};
        }
    }
}

void flow_mark(struct graph *graph, struct element *element, const char *what, int64_t time_ns)
{
    if (element_is_source(element) && strcmp(what, "drop") != 0)
        engine_stage_add_flags(element->stage, STAGE_NO_STALL);
    if (strcmp(what, "drop") == 0) {
        count_drop(graph, element, time_ns);
    } else if (strcmp(what, "playing") == 0) {
        element->playing_ns = time_ns;
        element->paused = false;
    } else if (strcmp(what, "paused") == 0) {
        element->paused = true;
        for (size_t i = 0; element_is_end(element) && i < element->input_count; i++)
            pause_sink(graph, element->inputs[i]);
    } else if (strcmp(what, "gone") == 0) {
        graph_remove_element(graph, element);
    } else if (strcmp(what, "flush") == 0) {
        empty(graph, element, false, time_ns);
    } else if (strcmp(what, "eos") == 0 && element->role == ROLE_LEAKY_QUEUE) {
        empty(graph, element, true, time_ns);
    }
}
