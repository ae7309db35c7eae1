#include "consumers/lttng/daemons.h"

#include <limits.h>
#include <lttng/lttng.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "consumers/pollset.h"
#include "core/base/units.h"

#define NOT_INSTALLED "%s is not installed; run: sudo apt install lttng-tools"

enum { STATUS_NOT_FOUND = 127, RELAYD_ATTEMPTS = 5 };

static _Noreturn void execute(const char *const *argv)
{
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    execvp(argv[0], (char *const *)argv);
    _exit(STATUS_NOT_FOUND);
}

static bool was_not_found(int status)
{
    return WIFEXITED(status) && WEXITSTATUS(status) == STATUS_NOT_FOUND;
}

static bool is_listening(const void *address, socklen_t size)
{
    int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool listening = fd >= 0 && connect(fd, (const struct sockaddr *)address, size) == 0;

    close(fd);
    return listening;
}

static json_t *describe_sessiond(void)
{
    /* Root and the group `tracing` may use this socket, and lttng-ctl then prefers it. */
    struct sockaddr_un roots = {AF_UNIX, "/var/run/lttng/client-lttng-sessiond"};
    bool of_root = getuid() == 0 || is_listening(&roots, sizeof(roots));

    return json_pack("{s:b,s:s}", "alive", lttng_session_daemon_alive() == 1, "daemon",
                     of_root ? "root's (sees all users)" : "your own (sees only your programs)");
}

json_t *sessiond_ensure(const json_t *request, struct error *err)
{
    json_t *description = describe_sessiond();
    int status = 0;

    (void)request;
    if (json_is_true(json_object_get(description, "alive")))
        return description;

    /* A failure may mean that another is starting, or that a dying one still holds the lock. */
    for (int attempt = 0; attempt < 20 && !was_not_found(status); attempt++) {
        pid_t pid = fork();

        if (pid == 0)
            execute((const char *const[]){"lttng-sessiond", "--daemonize", NULL});
        if (pid > 0)
            waitpid(pid, &status, 0);
        if (lttng_session_daemon_alive() == 1)
            return description;
        usleep(100000);
    }
    if (was_not_found(status))
        error_set(err, NOT_INSTALLED, "lttng-sessiond");
    else
        error_set(err, "LTTng's session daemon does not start; run lttng-sessiond to see why, and "
                       "check that $LTTNG_HOME or $HOME can be written to");
    json_decref(description);
    return NULL;
}

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)port),
        .sin_addr = {htonl(INADDR_LOOPBACK)},
    };
}

/* The relay daemon refuses port 0, so borrow three from the kernel and hand them back. */
static bool pick_ports(struct relayd *relayd)
{
    int fds[RELAYD_PORTS];
    bool picked = true;

    for (int i = 0; i < RELAYD_PORTS; i++) {
        struct sockaddr_in address = loopback(0);
        socklen_t size = sizeof(address);

        fds[i] = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        picked = picked && bind(fds[i], (struct sockaddr *)&address, size) == 0 &&
                 getsockname(fds[i], (struct sockaddr *)&address, &size) == 0;
        relayd->ports[i] = ntohs(address.sin_port);
    }
    for (int i = 0; i < RELAYD_PORTS; i++)
        close(fds[i]);
    return picked;
}

static _Noreturn void become_relayd(const struct relayd *relayd, const char *folder)
{
    char urls[RELAYD_PORTS][32];
    char path[PATH_MAX];

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int i = 0; i < RELAYD_PORTS; i++)
        snprintf(urls[i], sizeof(urls[i]), "tcp://127.0.0.1:%d", relayd->ports[i]);
    snprintf(path, sizeof(path), "%s/health", folder);
    setenv("LTTNG_RELAYD_HEALTH", path, 1);
    snprintf(path, sizeof(path), "%s/relay", folder);
    execute((const char *const[]){"lttng-relayd", "-C", urls[RELAYD_CONTROL], "-D",
                                  urls[RELAYD_DATA], "-L", urls[RELAYD_VIEWER], "-o", path, NULL});
}

/* A port that was taken meanwhile makes it exit, and with status 0. */
static bool await_ports(struct relayd *relayd, int *status)
{
    int64_t deadline = clock_monotonic() + 5 * SECOND;

    for (int i = 0; clock_monotonic() < deadline;) {
        if (waitpid(relayd->pid, status, WNOHANG) != 0) {
            relayd->pid = 0;
            return false;
        }
        if (i == RELAYD_PORTS)
            return true;

        struct sockaddr_in address = loopback(relayd->ports[i]);

        if (is_listening(&address, sizeof(address)))
            i++;
        else
            usleep(2000);
    }
    return false;
}

bool relayd_start(struct relayd *relayd, const char *folder, struct error *err)
{
    for (int attempt = 0; attempt < RELAYD_ATTEMPTS && pick_ports(relayd); attempt++) {
        int status = 0;

        relayd->pid = fork();
        if (relayd->pid == 0)
            become_relayd(relayd, folder);
        if (relayd->pid > 0 && await_ports(relayd, &status))
            return true;
        relayd_stop(relayd);
        if (was_not_found(status))
            return error_set(err, NOT_INSTALLED, "lttng-relayd");
    }
    return error_set(err, "lttng-relayd cannot listen on 127.0.0.1; check that the loopback "
                          "interface is up (ip link set lo up)");
}

bool relayd_is_alive(struct relayd *relayd)
{
    if (relayd->pid > 0 && waitpid(relayd->pid, NULL, WNOHANG) != 0)
        relayd->pid = 0;
    return relayd->pid > 0;
}

void relayd_stop(struct relayd *relayd)
{
    if (relayd->pid > 0) {
        kill(relayd->pid, SIGKILL);
        waitpid(relayd->pid, NULL, 0);
    }
    relayd->pid = 0;
}
