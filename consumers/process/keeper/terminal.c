#include "consumers/process/keeper/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "consumers/process/protocol.h"
#include "core/base/alloc.h"
#include "core/base/units.h"

enum { READ_BYTES = 4096, READS_A_STEP = 32 };
#define SEND_PERIOD (30 * MILLISECOND)

bool terminal_open(struct terminal *terminal)
{
    struct winsize size = {.ws_row = 24, .ws_col = 80};
    struct termios modes;
    char name[64];

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    setsid();
    terminal->master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (terminal->master < 0 || grantpt(terminal->master) < 0 || unlockpt(terminal->master) < 0 ||
        ptsname_r(terminal->master, name, sizeof(name)) != 0)
        return false;
    terminal->slave = open(name, O_RDWR | O_CLOEXEC);
    if (terminal->slave < 0 || tcgetattr(terminal->slave, &modes) < 0)
        return false;
    modes.c_iflag |= IUTF8;
    /* No shell is there to continue a suspended command, and no one may be there to type Ctrl-Q. */
    modes.c_cc[VSUSP] = modes.c_cc[VSTOP] = _POSIX_VDISABLE;
    tcsetattr(terminal->slave, TCSANOW, &modes);
    terminal_resize(terminal, size.ws_row, size.ws_col);
    return ioctl(terminal->slave, TIOCSCTTY, 0) == 0;
}

void terminal_watch(const struct terminal *terminal, const struct channel *to_main,
                    struct pollset *set)
{
    pollset_add(set, terminal->master, POLLIN);
    if (terminal->length && !channel_backlog(to_main))
        pollset_wake_at(set, terminal->send_at_ns);
}

static bool read_some(struct terminal *terminal)
{
    if (terminal->length + READ_BYTES > TERMINAL_BACKLOG) {
        size_t cut = terminal->length / 2;
        const char *line_end = memchr(terminal->backlog + cut, '\n', READ_BYTES);

        cut = line_end ? (size_t)(line_end + 1 - terminal->backlog) : cut;
        terminal->length -= cut;
        terminal->skipped += cut;
        memmove(terminal->backlog, terminal->backlog + cut, terminal->length);
    }

    ssize_t got = read(terminal->master, terminal->backlog + terminal->length, READ_BYTES);

    if (got > 0) {
        terminal->length += (size_t)got;
    } else if (terminal->slave < 0 && (got == 0 || errno == EIO)) {
        close(terminal->master);
        terminal->master = -1;
    }
    return got > 0;
}

void terminal_step(struct terminal *terminal, struct channel *to_main, bool flush)
{
    int64_t now = clock_monotonic();

    for (int i = 0; i < READS_A_STEP && terminal->master >= 0 && read_some(terminal); i++)
        continue;
    if (to_main->closed)
        terminal->length = 0;
    if (!terminal->length || (!flush && (now < terminal->send_at_ns || channel_backlog(to_main))))
        return;
    channel_send(to_main, json_pack("{si so sI}", "what", SAY_OUTPUT, "bytes",
                                    protocol_from_bytes(terminal->backlog, terminal->length),
                                    "skipped", (json_int_t)terminal->skipped));
    terminal->length = terminal->skipped = 0;
    terminal->send_at_ns = now + SEND_PERIOD;
}

void terminal_type(const struct terminal *terminal, const char *bytes, size_t length)
{
    for (ssize_t sent = 0; length && (sent = write(terminal->master, bytes, length)) > 0;) {
        bytes += sent;
        length -= (size_t)sent;
    }
}

void terminal_resize(const struct terminal *terminal, int64_t rows, int64_t columns)
{
    struct winsize size = {.ws_row = (unsigned short)rows, .ws_col = (unsigned short)columns};

    if (rows > 0 && columns > 0)
        ioctl(terminal->master, TIOCSWINSZ, &size);
}

void terminal_release(struct terminal *terminal)
{
    if (terminal->slave >= 0)
        close(terminal->slave);
    terminal->slave = -1;
}
