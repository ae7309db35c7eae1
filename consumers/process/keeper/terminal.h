/* The command's own terminal. It is always read, so the command never waits for a screen. */
#pragma once

#include "consumers/role/channel.h"

enum { TERMINAL_BACKLOG = 128 << 10 };

struct terminal {
    int master, slave;              /* -1 when there is none, or no more */
    char backlog[TERMINAL_BACKLOG]; /* the newest output that main has not been sent */
    size_t length;
    uint64_t skipped;
    int64_t send_at_ns;
};

/* Starts a session with a new terminal, sized like the caller's. False sets errno. */
bool terminal_open(struct terminal *terminal);

void terminal_watch(const struct terminal *terminal, const struct channel *to_main,
                    struct pollset *set);

/* Reads what has been printed, and sends it when main is ready for more, or if `flush`. */
void terminal_step(struct terminal *terminal, struct channel *to_main, bool flush);

/* Keys that the command has no room for are dropped. */
void terminal_type(const struct terminal *terminal, const char *bytes, size_t length);
void terminal_resize(const struct terminal *terminal, int64_t rows, int64_t columns);

/* Lets `master` close once no program has the terminal open. */
void terminal_release(struct terminal *terminal);
