/*
 * spawner system|popen|fork|daemon|many: a pipeline that starts children. All that it prints must
 * be the same whether or not it is watched.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/crash/crash.h"

#define SHOW_SELF "grep -E '^(Sig(Blk|Ign)|TracerPid)' /proc/self/status; echo \"[$LD_PRELOAD]\""

static void show_state(const char *who)
{
    struct rlimit files;
    sigset_t blocked;

    sigprocmask(SIG_SETMASK, NULL, &blocked);
    getrlimit(RLIMIT_NOFILE, &files);
    printf("%s: %llu files, signals ", who, (unsigned long long)files.rlim_cur);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};

        sigaction(number, NULL, &action);
        putchar((action.sa_handler == SIG_DFL   ? 'D'
                 : action.sa_handler == SIG_IGN ? 'I'
                                                : 'H') |
                (sigismember(&blocked, number) == 1 ? ' ' : 0));
    }
    putchar('\n');
    fflush(stdout);
}

static void use_popen(void)
{
    char line[256];
    FILE *child = popen(SHOW_SELF "; exit 3", "r"); // NOLINT(cert-env33-c): the case under test

    while (child && fgets(line, sizeof(line), child))
        fputs(line, stdout);
    printf("status %d\n", child ? pclose(child) : -1);
}

static void use_fork(void)
{
    int status = 0;

    if (fork() == 0) {
        show_state("child");
        _exit(4);
    }
    wait(&status);
    printf("status %d\n", status);
}

static void use_daemon(void)
{
    if (daemon(1, 1) == 0) {
        usleep(300000);
        show_state("daemon");
    }
    _exit(0);
}

/* Each child is a pipeline of its own, and gone in a few milliseconds. */
static void start_many(char *self)
{
    int failures = 0;

    for (int i = 0; i < 200; i++) {
        int status = 0;

        if (fork() == 0)
            _exit(execl(self, self, "child", NULL));
        wait(&status);
        failures += status != 0;
        warm_up(NULL, 0);
    }
    printf("%d failures\n", failures);
}

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";

    warm_up(NULL, 0);
    if (strcmp(how, "child") == 0)
        return 0;
    show_state("parent");
    if (strcmp(how, "system") == 0)
        // NOLINTNEXTLINE(cert-env33-c): the case under test
        printf("status %d\n", system("touch scratch && rm scratch; " SHOW_SELF "; exit 2"));
    else if (strcmp(how, "popen") == 0)
        use_popen();
    else if (strcmp(how, "fork") == 0)
        use_fork();
    else if (strcmp(how, "daemon") == 0)
        use_daemon();
    else if (strcmp(how, "many") == 0)
        start_many(argv[0]);
    return 0;
}
