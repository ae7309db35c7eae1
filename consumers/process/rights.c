#include "consumers/process/rights.h"

#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/text.h"

static long yama_scope(void)
{
    char digit[4] = "0";
    FILE *file = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");

    if (file) {
        if (!fgets(digit, sizeof(digit), file))
            digit[0] = '\0';
        fclose(file);
    }
    return strtol(digit, NULL, 10);
}

static bool may_trace_anyone(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    return syscall(SYS_capget, &header, sets) == 0 &&
           (sets[0].effective & CAP_TO_MASK(CAP_SYS_PTRACE));
}

static bool may_trace_a_child(void)
{
    pid_t child = fork();

    if (child == 0) {
        sleep(5);
        _exit(0);
    }
    if (child < 0)
        return false;

    bool allowed = ptrace(PTRACE_SEIZE, child, NULL, NULL) == 0;

    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return allowed;
}

struct backtrace_rights backtrace_rights(void)
{
    struct backtrace_rights rights = {.launched = may_trace_a_child()};
    long scope = yama_scope();
    bool privileged = may_trace_anyone();
    const char *text = privileged ? "allowed for every program" : "allowed for your own programs";
    const char *remedy = "";

    rights.running = rights.launched && (scope == 0 || privileged);
    if (!rights.launched && scope >= 3) {
        text = "forbidden until the next boot (kernel.yama.ptrace_scope is 3)";
        remedy = "set kernel.yama.ptrace_scope=1 in /etc/sysctl.d, and reboot";
    } else if (!rights.launched && scope == 2 && !privileged) {
        text = "allowed only to root (kernel.yama.ptrace_scope is 2)";
        remedy = "sudo sysctl kernel.yama.ptrace_scope=1";
    } else if (!rights.launched) {
        text = "ptrace is refused here, by a container's or a security module's policy";
        remedy = "start the container with --cap-add=SYS_PTRACE";
    } else if (!rights.running) {
        text = "allowed only for a command that pipetop starts (kernel.yama.ptrace_scope is 1)";
        remedy = "for programs already running: sudo sysctl kernel.yama.ptrace_scope=0";
    }
    text_copy(rights.text, sizeof(rights.text), text);
    text_copy(rights.remedy, sizeof(rights.remedy), remedy);
    return rights;
}
