/* Messages between main and a role: one JSON object a line. Never blocks, unless the socket does.
 */
#pragma once

#include <jansson.h>

#include "consumers/pollset.h"

enum { CHANNEL_BYTES_MAX = 16 << 20 }; /* held each way; past it, the channel closes */

struct channel_buffer {
    char *bytes;
    size_t start, end, capacity;
};

/* Set `fd` in a zeroed one. The descriptor stays the caller's to close. */
struct channel {
    int fd;
    bool closed; /* the other side has gone; messages already read can still be taken */
    struct channel_buffer in, out;
};

/* Sends what the socket will take and queues the rest. Releases `message`. */
void channel_send(struct channel *channel, json_t *message);

/* Bytes queued and not yet sent. */
size_t channel_backlog(const struct channel *channel);

void channel_watch(const struct channel *channel, struct pollset *set);

/* Call when the descriptor is ready: sends what is queued, and reads what has come. */
void channel_pump(struct channel *channel);

/* The next whole message, which the caller releases; or NULL. */
json_t *channel_take(struct channel *channel);

/* Pumps until there is a message, the channel closes, or the time is up. */
json_t *channel_await(struct channel *channel, int64_t patience_ns);

void channel_free(struct channel *channel);
