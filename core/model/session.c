#include "core/model/session.h"

#include <ctype.h>
#include <string.h>

#include "core/base/alloc.h"
#include "core/base/text.h"
#include "core/model/json.h"

#define COPY(member, object, key) text_copy(member, sizeof(member), json_get_text(object, key))

static bool flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static void describe_level(char *text, size_t size, const json_t *rule)
{
    static const char *const levels[] = {
        "EMERG",        "ALERT",      "CRIT",           "ERR",           "WARNING",
        "NOTICE",       "INFO",       "DEBUG_SYSTEM",   "DEBUG_PROGRAM", "DEBUG_PROCESS",
        "DEBUG_MODULE", "DEBUG_UNIT", "DEBUG_FUNCTION", "DEBUG_LINE",    "DEBUG",
    };
    const char *type = json_get_text(rule, "level_type");
    int64_t level = json_get_integer(rule, "level");

    if (strcmp(type, "RANGE") != 0 && strcmp(type, "SINGLE") != 0)
        return;
    if (strcmp(json_get_text(rule, "domain"), "UST") == 0 && (uint64_t)level < ARRAY_LEN(levels))
        text_append(text, size, "  level %s", levels[level]);
    else
        text_append(text, size, "  level %jd", (intmax_t)level);
    text_append(text, size, "%s", strcmp(type, "RANGE") == 0 ? " or worse" : " only");
}

static void load_rule(struct session_rule *rule, const json_t *json)
{
    const json_t *exclusions = json_object_get(json, "exclusions");
    char text[sizeof(rule->text)];

    COPY(rule->key, json, "key");
    COPY(text, json, "name");
    rule->enabled = flag(json, "enabled");
    describe_level(text, sizeof(text), json);
    if (*json_get_text(json, "filter"))
        text_append(text, sizeof(text), "  if %s", json_get_text(json, "filter"));
    for (size_t i = 0; i < json_array_size(exclusions); i++) {
        const char *name = json_string_value(json_array_get(exclusions, i));

        text_append(text, sizeof(text), "%s%s", i ? ", " : "  except ", name ? name : "");
    }
    text_copy(rule->text, sizeof(rule->text), text);
}

static int compare_rules(const void *a, const void *b)
{
    return strcmp(((const struct session_rule *)a)->text, ((const struct session_rule *)b)->text);
}

static void load_channel(struct session_channel *channel, const json_t *json)
{
    const json_t *rules = json_object_get(json, "rules");

    COPY(channel->name, json, "name");
    COPY(channel->domain, json, "domain");
    if (strcmp(channel->domain, "UST") == 0)
        text_copy(channel->domain, sizeof(channel->domain), "user");
    for (char *letter = channel->domain; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    channel->enabled = flag(json, "enabled");
    channel->overwrite = flag(json, "overwrite");
    channel->bytes = (uint64_t)json_get_integer(json, "bytes");
    channel->discarded = json_to_metric(json_object_get(json, "discarded"));
    for (size_t i = 0; i < json_array_size(rules); i++)
        load_rule(ARRAY_PUSH(channel->rules, channel->rule_count), json_array_get(rules, i));
    if (channel->rules)
        qsort(channel->rules, channel->rule_count, sizeof(*channel->rules), compare_rules);
}

static void load_session(struct session *session, const json_t *json)
{
    const json_t *channels = json_object_get(json, "channels");

    COPY(session->name, json, "name");
    COPY(session->mode, json, "mode");
    COPY(session->output, json, "output");
    session->active = flag(json, "active");
    session->own = flag(json, "own");
    for (size_t i = 0; i < json_array_size(channels); i++)
        load_channel(ARRAY_PUSH(session->channels, session->channel_count),
                     json_array_get(channels, i));
}

static void load_program(struct session_program *program, const json_t *json)
{
    const json_t *tracepoints = json_object_get(json, "tracepoints");

    program->pid = (int32_t)json_get_integer(json, "pid");
    COPY(program->name, json, "name");
    for (size_t i = 0; i < json_array_size(tracepoints); i++) {
        char name[256];

        lines_add(&program->tracepoints, "%s",
                  text_copy(name, sizeof(name), json_string_value(json_array_get(tracepoints, i))));
    }
}

static int compare_sessions(const void *a, const void *b)
{
    const struct session *left = a;
    const struct session *right = b;

    return left->own != right->own ? left->own - right->own : strcmp(left->name, right->name);
}

static int compare_programs(const void *a, const void *b)
{
    int32_t left = ((const struct session_program *)a)->pid;
    int32_t right = ((const struct session_program *)b)->pid;

    return (left > right) - (left < right);
}

void sessions_load(struct sessions *sessions, const json_t *listing)
{
    const json_t *items = json_object_get(listing, "sessions");
    const json_t *programs = json_object_get(listing, "programs");

    sessions_free(sessions);
    for (size_t i = 0; i < json_array_size(items); i++)
        load_session(ARRAY_PUSH(sessions->items, sessions->count), json_array_get(items, i));
    for (size_t i = 0; i < json_array_size(programs); i++)
        load_program(ARRAY_PUSH(sessions->programs, sessions->program_count),
                     json_array_get(programs, i));
    if (sessions->items)
        qsort(sessions->items, sessions->count, sizeof(*sessions->items), compare_sessions);
    if (sessions->programs)
        qsort(sessions->programs, sessions->program_count, sizeof(*sessions->programs),
              compare_programs);
    sessions->listed = true;
    sessions->problem[0] = '\0';
}

struct metric session_discarded(const struct session *session)
{
    struct metric sum = {0};

    for (size_t i = 0; i < session->channel_count; i++)
        if (session->channels[i].discarded.valid)
            sum = metric_of(sum.value + session->channels[i].discarded.value);
    return sum;
}

void sessions_free(struct sessions *sessions)
{
    for (size_t i = 0; i < sessions->count; i++) {
        for (size_t j = 0; j < sessions->items[i].channel_count; j++)
            free(sessions->items[i].channels[j].rules);
        free(sessions->items[i].channels);
    }
    for (size_t i = 0; i < sessions->program_count; i++)
        lines_free(&sessions->programs[i].tracepoints);
    free(sessions->items);
    free(sessions->programs);
    sessions->items = NULL;
    sessions->programs = NULL;
    sessions->count = sessions->program_count = 0;
}
