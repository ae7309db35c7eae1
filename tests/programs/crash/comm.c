#include <signal.h>
#include <unistd.h>

#include "tests/programs/crash/crash.h"

static void comm_report(int number)
{
    static const char text[] = "comm: caught a signal\n";

    if (write(STDERR_FILENO, text, sizeof(text) - 1) < 0)
        _exit(1);
    raise(number);
}

void comm_init(void)
{
    static char room[1 << 16];
    struct sigaction action = {.sa_handler = comm_report,
                               .sa_flags = (int)(SA_RESETHAND | SA_NODEFER | SA_ONSTACK)};

    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof(room)}, NULL);
    sigaction(SIGSEGV, &action, NULL);
}
