#include "consumers/role/role.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "consumers/pollset.h"
#include "core/base/alloc.h"
#include "core/base/text.h"
#include "core/base/units.h"

#define ROLE_OPTION "--role="

static const struct {
    const char *name;
    role_main_fn *run;
} roles[] = {
    {"decoder", decoder_main},
    {"controller", controller_main},
    {"sampler", sampler_main},
    {"keeper", keeper_main},
};

static sigset_t first_mask, first_ignored;

void role_remember_signals(void)
{
    sigprocmask(SIG_SETMASK, NULL, &first_mask);
    sigemptyset(&first_ignored);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;

        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&first_ignored, number);
    }
}

static void detach(int keep)
{
    int null = open("/dev/null", O_RDWR);
    long last = sysconf(_SC_OPEN_MAX);

    setsid();
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fd != STDERR_FILENO || !getenv("PIPETOP_DEBUG"))
            dup2(null, fd);
    /* A pipe of the caller's that a daemon inherited would never reach its end. */
    for (int fd = STDERR_FILENO + 1; fd < MIN(last, 1024); fd++)
        if (fd != keep)
            close(fd);
}

static _Noreturn void become(char *const *argv, int fd, unsigned flags)
{
    if (flags & ROLE_DIE_WITH_PARENT)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!(flags & ROLE_INHERIT))
        detach(fd);
    fcntl(fd, F_SETFD, 0);
    for (int number = 1; number < NSIG; number++)
        signal(number, sigismember(&first_ignored, number) == 1 ? SIG_IGN : SIG_DFL);
    sigprocmask(SIG_SETMASK, &first_mask, NULL);
    execv("/proc/self/exe", argv);
    _exit(127);
}

bool role_start(struct role *role, const char *name, const char *const *args, unsigned flags,
                struct error *err)
{
    int pair[2];
    char title[32];
    char option[64];
    size_t count = 0;

    *role = ROLE_NONE;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return error_set(err, "cannot start the %s: %s; raise the limit on open files (ulimit -n)",
                         name, strerror(errno));
    while (args && args[count])
        count++;

    const char **argv = xcalloc(count + 3, sizeof(*argv));

    argv[0] = text_format(title, sizeof(title), "pipetop-%s", name);
    argv[1] = text_format(option, sizeof(option), ROLE_OPTION "%s:%d", name, pair[1]);
    for (size_t i = 0; i < count; i++)
        argv[i + 2] = args[i];

    pid_t pid = fork();
    int cause = errno;

    if (pid == 0)
        become((char *const *)argv, pair[1], flags);
    free(argv);
    close(pair[1]);
    if (pid < 0) {
        close(pair[0]);
        return error_set(err, "cannot start the %s: %s; free some memory or raise ulimit -u", name,
                         strerror(cause));
    }
    fcntl(pair[0], F_SETFL, O_NONBLOCK);
    *role = (struct role){pid, pair[0]};
    return true;
}

static bool reap_within(pid_t pid, int64_t patience_ns, int *status)
{
    int64_t deadline = clock_monotonic() + patience_ns;

    while (waitpid(pid, status, WNOHANG) == 0) {
        if (clock_monotonic() >= deadline)
            return false;
        usleep(500);
    }
    return true;
}

int role_stop(struct role *role, int64_t patience_ns)
{
    int status = 0;

    if (role->fd >= 0)
        close(role->fd);
    if (role->pid > 0 && !reap_within(role->pid, patience_ns, &status)) {
        kill(role->pid, SIGKILL);
        /* A process stuck in a driver cannot die, and must not hold us. */
        reap_within(role->pid, 100 * MILLISECOND, &status);
    }
    *role = ROLE_NONE;
    return status;
}

bool role_dispatch(int argc, char **argv, int *status)
{
    if (argc < 2 || !text_starts_with(argv[1], ROLE_OPTION))
        return false;

    const char *name = argv[1] + strlen(ROLE_OPTION);

    for (size_t i = 0; i < ARRAY_LEN(roles); i++) {
        size_t length = strlen(roles[i].name);

        if (strncmp(name, roles[i].name, length) == 0 && name[length] == ':') {
            int fd = (int)strtol(name + length + 1, NULL, 10);

            fcntl(fd, F_SETFD, FD_CLOEXEC);
            prctl(PR_SET_NAME, argv[0]);
            *status = roles[i].run(fd, argc - 2, argv + 2);
            return true;
        }
    }
    return false;
}

const char *role_probe_dir(void)
{
    static char found[PATH_MAX];
    char self[PATH_MAX] = "";

    if (found[0] || readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
        return found;

    /* The build folder has lib/ beside the binary; an installed copy has it beside bin/. */
    char *folder = dirname(self);

    snprintf(found, sizeof(found), "%s/lib/pipetop", folder);
    if (access(found, F_OK) != 0)
        snprintf(found, sizeof(found), "%s/lib/pipetop", dirname(folder));
    return found;
}
