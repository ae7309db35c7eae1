/* A JSON file that knows the line of each of its values, which Jansson does not keep. */
#pragma once

#include <jansson.h>

#include "core/base/error.h"
#include "core/base/map.h"

struct document {
    const char *name;
    json_t *root;
    struct map lines; /* by container, and index or hash of the key */
    struct error *err;
};

/* A value and where it stands. `json` is NULL for a missing member; `line` is then its parent's. */
struct item {
    json_t *json;
    const char *key; /* for an element, its list's */
    int line;
};

/* Skips a BOM. Release it with document_close() even on failure. */
bool document_open(struct document *doc, const char *name, const char *text, size_t length,
                   struct error *err);
void document_close(struct document *doc);

struct item document_root(const struct document *doc);
struct item document_member(const struct document *doc, struct item object, const char *key);
struct item document_element(const struct document *doc, struct item list, size_t index);

/* Sets the error to "NAME line N: ...". Always false. */
bool document_fail(const struct document *doc, int line, const char *format, ...) PRINTF_LIKE(3, 4);

/* Fails unless the item is there, and of that type. `wanted` describes a right value. */
bool document_expect(const struct document *doc, struct item item, json_type type,
                     const char *wanted);

/* Fails unless the item is an object whose keys are all in the NULL-terminated list. */
bool document_expect_keys(const struct document *doc, struct item item, const char *const *keys);
