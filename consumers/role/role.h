/* Runs this binary again in another role (decoder, controller, sampler, keeper), joined by a
 * socket. */
#pragma once

#include <signal.h>
#include <stdint.h>
#include <sys/types.h>

#include "core/base/error.h"

/* A role's entry point. `fd` is its blocking end of the socket; argv holds only its arguments. */
typedef int role_main_fn(int fd, int argc, char **argv);

role_main_fn decoder_main, controller_main, sampler_main, keeper_main;

enum role_flag {
    /* Keeps the caller's session, process group and descriptors. Otherwise the role has a session
     * of its own, out of reach of terminal signals, and /dev/null as descriptors 0 to 2. */
    ROLE_INHERIT = 1 << 0,
    /* The kernel kills it when the caller dies. For roles that have nothing to clean up. */
    ROLE_DIE_WITH_PARENT = 1 << 1,
};

struct role {
    pid_t pid; /* 0 when none runs */
    int fd;    /* non-blocking; -1 when none runs */
};

#define ROLE_NONE ((struct role){.fd = -1})

/* Call first in main(): notes the signal mask and dispositions that pipetop was started with. */
void role_remember_signals(void);

/* Starts "pipetop-NAME", with the signal state that pipetop had. `args` may be NULL. */
bool role_start(struct role *role, const char *name, const char *const *args, unsigned flags,
                struct error *err);

/* Closes the socket, gives the role that long to leave, kills it, and returns its wait status. */
int role_stop(struct role *role, int64_t patience_ns);

/* If this process was started as a role, runs it, sets `status` and returns true. */
bool role_dispatch(int argc, char **argv, int *status);

/* The folder of the probes and the demo, found relative to the running binary. */
const char *role_probe_dir(void);
