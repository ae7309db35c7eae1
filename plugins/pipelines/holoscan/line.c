#include "plugins/pipelines/holoscan/line.h"

#include <string.h>

#define DIGITS "0123456789"
#define ARROW ") -> ("
#define TIME_MAX_US (INT64_MAX / 2 / MICROSECOND)

enum { CLOCK_DIGITS = 10 }; /* a number this long is a time, and no part of a name */

/* Takes ",123" or ",-1" off the end of `start..*end`. */
static bool take_time(const char *start, const char **end, int64_t *ns)
{
    const char *comma = memrchr(start, ',', (size_t)(*end - start));
    int64_t us = 0;

    if (!comma || comma + 1 == *end)
        return false;

    bool unset = *end - comma == 3 && comma[1] == '-' && comma[2] == '1';

    for (const char *at = comma + 1; !unset && at < *end; at++)
        if (*at < '0' || *at > '9' || (us = us * 10 + (*at - '0')) > TIME_MAX_US)
            return false;
    *ns = unset ? TIME_UNKNOWN : us * MICROSECOND;
    *end = comma;
    return true;
}

/* Names are not escaped, so two hops that ran together would otherwise pass for one. */
static bool holds_times(const char *name, const char *end)
{
    for (const char *at = name; (at = memchr(at, ',', (size_t)(end - at))); at++) {
        size_t first = strspn(at + 1, DIGITS);
        const char *next = at + 1 + first;

        if (first >= CLOCK_DIGITS ||
            (first && next < end && *next == ',' && next[1 + strspn(next + 1, DIGITS)] == ')'))
            return true;
    }
    return false;
}

/* `start..end` is what the hop's brackets hold. Returns what is wrong with it, or NULL. */
static const char *parse_hop(const char *start, const char *end, struct flow_hop *hop)
{
    if (!take_time(start, &end, &hop->publish_ns) || !take_time(start, &end, &hop->receive_ns))
        return "a hop lacks its two times in microseconds";
    if (end == start)
        return "a hop has no name";
    hop->name = start;
    hop->name_length = (size_t)(end - start);
    return holds_times(start, end) ? "two hops run together" : NULL;
}

static const char *parse_path(const char *text, const char *end, struct flow_line *line)
{
    if (*text != '(')
        return "text before the first hop";
    if (end[-1] != ')')
        return "cut short";
    for (const char *hop = text + 1; line->count < ENGINE_PATH_LENGTH_MAX;) {
        const char *arrow = strstr(hop, ARROW);
        const char *why = parse_hop(hop, arrow ? arrow : end - 1, &line->hops[line->count++]);

        if (why || !arrow)
            return why;
        hop = arrow + strlen(ARROW);
    }
    return "too many hops";
}

/* As against console output such as "(app:41): GLib-WARNING" or "(3, 224, 224)". */
static bool resembles_path(const char *text, const char *end)
{
    const char *close = strchr(text, ')');
    const char *comma = strchr(text, ',');
    bool has_arrow = strstr(text, ARROW);
    bool has_times = holds_times(text, end);

    if (*text != '(')
        return has_times && has_arrow;
    if (comma && comma[1] == ' ' && !has_times)
        return false;
    return !close || has_arrow || (has_times && end[-1] == ')') || (comma && close + 1 == end);
}

/* A tensor's shape, like "(3,224,224)", lacks the last space and the times of a real path. */
static bool is_tuple(const struct flow_line *line, const char *end)
{
    return line->count == 1 && !*end && line->hops[0].publish_ns < SECOND * SECOND;
}

enum flow_line_kind flow_line_parse(const char *text, struct flow_line *line)
{
    text += strspn(text, " \t");

    const char *end = text + strlen(text);
    size_t digits = strspn(text, DIGITS);

    while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    line->count = 0;
    if (end == text)
        return FLOW_LINE_BLANK;
    if (digits > 0 && text[digits] == ':' && text + digits + 1 == end)
        return FLOW_LINE_NUMBER;
    line->why = parse_path(text, end, line);
    if (!line->why)
        return is_tuple(line, end) ? FLOW_LINE_OTHER : FLOW_LINE_PATH;
    return resembles_path(text, end) ? FLOW_LINE_MALFORMED : FLOW_LINE_OTHER;
}
