/* The log of GStreamer's stock `latency` tracer: whole paths by their ends, and elements apart. */
#include <string.h>

#include "core/base/alloc.h"
#include "core/base/text.h"
#include "plugins/pipelines/malformed.h"
#include "plugins/pipelines/pipeline.h"

#define TIME_MAX (INT64_MAX / 4)

enum record_kind { RECORD_NONE, RECORD_PATH, RECORD_ELEMENT };

struct slice {
    const char *text; /* NULL for a field that is missing */
    size_t length;
};

struct record {
    struct slice from, to; /* an element's record has only `from` */
    int64_t latency_ns, time_ns;
};

struct gst_latency {
    struct model *model;
    struct engine *engine;
    struct map stages; /* by the hash of the name */
    struct malformed malformed;
    uint64_t line_number, frames;
    int64_t origin_ns; /* the trace time of the log's time 0; TIME_UNKNOWN in a new log */
};

/* Moves `*text` to the record's fields. What comes before them varies, and may be coloured. */
static enum record_kind find_record(const char **text)
{
    static const char element[] = " element-latency, ";
    static const char path[] = " latency, ";
    const char *at = strstr(*text, "GST_TRACER");
    const char *found;

    if (!at || strstr(at, "gst_tracer_record_build_format") || strstr(at, ")%s"))
        return RECORD_NONE;
    if ((found = strstr(at, element))) {
        *text = found + strlen(element) - 2;
        return RECORD_ELEMENT;
    }
    if ((found = strstr(at, path))) {
        *text = found + strlen(path) - 2;
        return RECORD_PATH;
    }
    return RECORD_NONE;
}

static bool starts_field(const char *text)
{
    return text_starts_with(text, ", ") &&
           text_starts_with(text + 2 + strspn(text + 2, "abcdefghijklmnopqrstuvwxyz-"), "=(");
}

/* Values are not quoted, so one runs to the next field or to the record's last semicolon. */
static struct slice field(const char *fields, const char *label)
{
    const char *start = strstr(fields, label);

    if (!start)
        return (struct slice){0};
    start += strlen(label);

    const char *end = start;

    while ((end = strchr(end, ',')) && !starts_field(end))
        end++;
    end = end ? end : strrchr(start, ';');
    return end && end > start ? (struct slice){start, (size_t)(end - start)} : (struct slice){0};
}

static bool time_field(const char *fields, const char *label, int64_t *ns)
{
    struct slice value = field(fields, label);

    if (!value.text || strspn(value.text, "0123456789") != value.length)
        return false;
    *ns = strtoll(value.text, NULL, 10);
    return *ns <= TIME_MAX;
}

/* Returns what is wrong with the record, or NULL. Before GStreamer 1.16 it named only pads. */
static const char *parse(const char *fields, enum record_kind kind, struct record *record)
{
    bool old = !strstr(fields, "element=(");

    if (kind == RECORD_ELEMENT) {
        record->from = record->to = field(fields, ", element=(string)");
    } else {
        record->from = field(fields, old ? ", src=(string)" : ", src-element=(string)");
        record->to = field(fields, old ? ", sink=(string)" : ", sink-element=(string)");
    }
    if (!strchr(fields, ';'))
        return "cut short";
    if (strstr(fields, "GST_TRACER"))
        return "two records run together";
    if (!record->from.text || !record->to.text)
        return "an element has no name";
    if (!time_field(fields, ", time=(guint64)", &record->latency_ns) ||
        !time_field(fields, ", ts=(guint64)", &record->time_ns))
        return "time or ts is not a time in nanoseconds";
    return NULL;
}

static struct stage *stage_of(struct gst_latency *self, struct slice name)
{
    uint64_t key = map_hash_text(name.text, name.length);
    struct stage *stage = map_get(&self->stages, key, 0);

    if (stage)
        return stage;

    char *text = memcpy(xcalloc(name.length + 1, 1), name.text, name.length);

    stage = engine_stage(self->engine, &(struct stage_spec){.name = text,
                                                            .plugin = "gst-latency",
                                                            .rule = "latency tracer",
                                                            .flags = STAGE_ENDS_ONLY});
    free(text);
    if (stage)
        map_put(&self->stages, key, 0, stage);
    return stage;
}

/* Each log counts from its program's start, so one that is followed is moved to the present. */
static void start_log(struct gst_latency *self, int64_t first_ns)
{
    int64_t now_ns = self->model->now_ns;

    self->origin_ns = now_ns == TIME_UNKNOWN ? 0 : CLAMP(now_ns - first_ns, 0, TIME_MAX);
    model_note(self->model, NOTE_FACT, "gst-latency",
               "These are the stock latency tracer's figures. It misses branches that merge, and "
               "frames that an element holds back; `pipetop -- COMMAND` follows those.");
}

static int64_t take_line(void *context, const char *text, uint64_t number)
{
    struct gst_latency *self = context;
    enum record_kind kind = find_record(&text);
    struct record record;

    if (number <= self->line_number)
        self->origin_ns = TIME_UNKNOWN;
    self->line_number = number;
    if (kind == RECORD_NONE)
        return TIME_UNKNOWN;

    const char *why = parse(text, kind, &record);

    if (why) {
        malformed_add(&self->malformed, self->model, number, why);
        return TIME_UNKNOWN;
    }
    if (self->origin_ns == TIME_UNKNOWN)
        start_log(self, record.time_ns);

    int64_t end_ns = self->origin_ns + record.time_ns;
    int64_t begin_ns = end_ns - record.latency_ns;
    struct hop hops[] = {{stage_of(self, record.from), begin_ns, begin_ns},
                         {stage_of(self, record.to), end_ns, end_ns}};

    if (kind == RECORD_ELEMENT)
        engine_observe(self->engine, hops[0].stage, begin_ns, end_ns, TIME_UNKNOWN);
    else
        engine_route(self->engine, hops, ARRAY_LEN(hops), self->frames++);
    return end_ns;
}

static bool recognise(const char *text)
{
    enum record_kind kind = find_record(&text);
    struct record record;

    return kind != RECORD_NONE && !parse(text, kind, &record);
}

static void *create(struct model *model, struct engine *engine, struct error *err)
{
    struct gst_latency self = {.model = model, .engine = engine, .origin_ns = TIME_UNKNOWN};

    (void)err;
    return xmemdup(&self, 1, sizeof(self));
}

static void destroy(void *self)
{
    map_free(&((struct gst_latency *)self)->stages, NULL);
    free(self);
}

const struct pipeline_ops gst_latency_pipeline = {
    .name = "gst-latency",
    .create = create,
    .destroy = destroy,
    .recognise = recognise,
    .line = take_line,
};
