#include "plugins/pipelines/rules/document.h"

#include <string.h>

#include "core/base/text.h"

/* Steps through text that Jansson has accepted. */
struct cursor {
    const char *at, *end;
    int line;
};

static bool is_between_tokens(char c)
{
    return strchr(" \t\r\n,:]}", c) != NULL;
}

/* Passes the next key, scalar or opening bracket, and returns its line. */
static int pass_token(struct cursor *cursor)
{
    for (; cursor->at < cursor->end && is_between_tokens(*cursor->at); cursor->at++)
        cursor->line += *cursor->at == '\n';
    if (cursor->at >= cursor->end)
        return cursor->line;

    char first = *cursor->at++;

    if (first == '"') {
        while (*cursor->at != '"')
            cursor->at += *cursor->at == '\\' ? 2 : 1;
        cursor->at++;
    } else if (first != '{' && first != '[') {
        while (cursor->at < cursor->end && !is_between_tokens(*cursor->at))
            cursor->at++;
    }
    return cursor->line;
}

static uint64_t hash_key(const char *key)
{
    return map_hash_text(key, strlen(key));
}

static void put_line(struct document *doc, const json_t *parent, uint64_t place, int line)
{
    map_put(&doc->lines, (uintptr_t)parent, place, (void *)(intptr_t)line);
}

/* Jansson keeps members in the order written, so values and tokens come in step. */
static int locate(struct document *doc, struct cursor *cursor, json_t *json)
{
    int line = pass_token(cursor);
    const char *key;
    json_t *child;

    json_object_foreach (json, key, child) {
        put_line(doc, json, hash_key(key), pass_token(cursor));
        locate(doc, cursor, child);
    }
    for (size_t i = 0; i < json_array_size(json); i++)
        put_line(doc, json, i, locate(doc, cursor, json_array_get(json, i)));
    return line;
}

/* What people most often do to JSON, judged by the text where the parser stopped. */
static const char *syntax_advice(const json_error_t *error)
{
    static const struct {
        const char *sign, *advice;
    } slips[] = {
        {"near '/'", "; JSON has no comments: use a \"comment\" key"},
        {"near '#'", "; JSON has no comments: use a \"comment\" key"},
        {"near '''", "; put text in double quotes"},
        {"near '\xe2\x80\x9c'", "; use plain double quotes, not typographic ones"},
        {"near '\xc2\xa0'", "; that is a no-break space: use a plain one"},
        {"expected near '}'", "; remove the comma after the last item"},
        {"token near ']'", "; remove the comma after the last item"},
        {"}' expected near '\"", "; is a comma missing before it?"},
        {"]' expected near '{", "; is a comma missing before it?"},
        {"unable to decode", "; save the file as UTF-8"},
    };

    for (size_t i = 0; i < sizeof(slips) / sizeof(*slips); i++)
        if (strstr(error->text, slips[i].sign))
            return slips[i].advice;
    return "";
}

bool document_open(struct document *doc, const char *name, const char *text, size_t length,
                   struct error *err)
{
    struct cursor cursor = {text, text + length, 1};
    json_error_t error;

    *doc = (struct document){.name = name, .err = err};
    if (length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0)
        cursor.at += 3;
    if (memchr(text, '\0', length))
        return document_fail(doc, 1, "this is UTF-16 or binary; save the file as UTF-8");
    if (cursor.at == cursor.end)
        return document_fail(doc, 1, "the file is empty; --write-rules FILE writes one to edit");
    doc->root =
        json_loadb(cursor.at, (size_t)(cursor.end - cursor.at), JSON_REJECT_DUPLICATES, &error);
    if (!doc->root)
        return document_fail(doc, error.line, "not valid JSON: %s%s", error.text,
                             syntax_advice(&error));
    put_line(doc, NULL, 0, locate(doc, &cursor, doc->root));
    return true;
}

void document_close(struct document *doc)
{
    json_decref(doc->root);
    map_free(&doc->lines, NULL);
}

static int line_of(const struct document *doc, struct item parent, uint64_t place)
{
    int line = (int)(intptr_t)map_get(&doc->lines, (uintptr_t)parent.json, place);

    return line ? line : parent.line;
}

struct item document_root(const struct document *doc)
{
    return (struct item){doc->root, "the file", line_of(doc, (struct item){0}, 0)};
}

struct item document_member(const struct document *doc, struct item object, const char *key)
{
    return (struct item){json_object_get(object.json, key), key,
                         line_of(doc, object, hash_key(key))};
}

struct item document_element(const struct document *doc, struct item list, size_t index)
{
    return (struct item){json_array_get(list.json, index), list.key, line_of(doc, list, index)};
}

bool document_fail(const struct document *doc, int line, const char *format, ...)
{
    char cause[768];
    va_list args;

    va_start(args, format);
    text_vformat(cause, sizeof(cause), format, args);
    va_end(args);
    return error_set(doc->err, "%s line %d: %s", doc->name, line, cause);
}

bool document_expect(const struct document *doc, struct item item, json_type type,
                     const char *wanted)
{
    static const char *const names[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list",    [JSON_STRING] = "text",
        [JSON_INTEGER] = "a number", [JSON_REAL] = "a fraction", [JSON_TRUE] = "true",
        [JSON_FALSE] = "false",      [JSON_NULL] = "null",
    };

    if (!item.json)
        return document_fail(doc, item.line, "\"%s\" is missing; it takes %s", item.key, wanted);
    if (json_typeof(item.json) != type)
        return document_fail(
            doc, item.line, "%s%s%s takes %s, not %s", item.json == doc->root ? "" : "\"", item.key,
            item.json == doc->root ? "" : "\"", wanted, names[json_typeof(item.json)]);
    return true;
}

static bool refuse_key(const struct document *doc, struct item member, const char *const *keys)
{
    const char *nearest = text_nearest(member.key, keys);
    char known[256] = "";

    if (nearest)
        return document_fail(doc, member.line, "unknown key \"%s\"; did you mean \"%s\"?",
                             member.key, nearest);
    for (size_t i = 0; keys[i]; i++)
        text_append(known, sizeof(known), "%s%s", i ? ", " : "", keys[i]);
    return document_fail(doc, member.line, "unknown key \"%s\"; the keys here are %s", member.key,
                         known);
}

bool document_expect_keys(const struct document *doc, struct item item, const char *const *keys)
{
    if (!document_expect(doc, item, JSON_OBJECT, "an object, {...}"))
        return false;
    for (void *at = json_object_iter(item.json); at; at = json_object_iter_next(item.json, at)) {
        const char *key = json_object_iter_key(at);
        size_t i = 0;

        while (keys[i] && strcmp(keys[i], key) != 0)
            i++;
        if (!keys[i])
            return refuse_key(doc, document_member(doc, item, key), keys);
    }
    return true;
}
