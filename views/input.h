/* Keys, the actions that they stand for, and the tables that bind the two. */
#pragma once

#include <stddef.h>

#include "core/base/units.h"

/* A key is a Unicode character, or one of these. */
enum key {
    K_TAB = '\t',
    K_ENTER = '\n',
    K_ESCAPE = 0x1b,
    K_BACKSPACE = 0x7f,
    K_UP = 0x110000,
    K_DOWN,
    K_LEFT,
    K_RIGHT,
    K_PAGE_UP,
    K_PAGE_DOWN,
    K_HOME,
    K_END,
    K_DELETE,
    K_BACK_TAB,
    K_F1,
    K_F10,
    K_CLICK,
    K_WHEEL_UP,
    K_WHEEL_DOWN,
};

#define K_CONTROL(letter) ((letter) % 32)

/* What every view may be told. A view numbers its own actions from ACTION_OWN. */
enum action {
    ACTION_NONE,
    ACTION_UP,
    ACTION_DOWN,
    ACTION_LEFT,
    ACTION_RIGHT,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_HOME,
    ACTION_END,
    ACTION_OPEN, /* Enter */
    ACTION_BACK, /* Esc; if the view has no use for it, it clears the filter */
    ACTION_CLICK,
    ACTION_SORT_NEXT,
    ACTION_SORT_PREVIOUS,
    ACTION_SORT_REVERSE,
    ACTION_TYPED, /* see view_take_keys() */

    ACTION_SCREEN = 100, /* from here, those that the screen carries out itself */
    ACTION_OWN = 200,
};

struct input {
    int action;
    int x, y;         /* of ACTION_CLICK, on the canvas: see area_holds() */
    const char *text; /* the answer to view_ask_text(), or the bytes of ACTION_TYPED; else "" */
    size_t length;
};

/* A table of these ends with a zeroed one. The help screen and the key line are made from them. */
struct binding {
    int key;
    int action;
    const char *hint; /* a word for the key line; NULL to stay off it */
    const char *help; /* NULL for one more key to the action above */
};

/* The binding of that key, or NULL. `bindings` may be NULL. */
const struct binding *binding_find(const struct binding *bindings, int key);

/* "q", "Enter", "Ctrl-L" */
struct figure key_label(int key);
