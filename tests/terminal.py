"""Drives a program on a real pseudo-terminal, and reads its screen through an emulator.

    with Terminal("--replay", trace) as screen:
        screen.wait("at end")
        screen.press("2", "Down")
        screen.wait_match(r"infer +30\\.0")
        assert screen.quit() == 0
"""

import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import termios
import time

import pyte

import harness

KEYS = {
    "Up": "\x1b[A", "Down": "\x1b[B", "Right": "\x1b[C", "Left": "\x1b[D", "Home": "\x1b[H",
    "End": "\x1b[F", "PgUp": "\x1b[5~", "PgDn": "\x1b[6~", "Del": "\x1b[3~", "Enter": "\r",
    "Esc": "\x1b", "Tab": "\t", "Shift-Tab": "\x1b[Z", "Space": " ", "Backspace": "\x7f",
    "F1": "\x1bOP", "F10": "\x1b[21~",
}
ALTERNATE_SCREEN, MOUSE = 1049 << 5, 1000 << 5  # pyte shifts private modes


class Emulator(pyte.Screen):
    """pyte, with the three xterm sequences that ncurses uses and it lacks."""

    last = " "

    def draw(self, data):
        self.last = data[-1]
        super().draw(data)

    def repeat(self, count=1, **_):
        self.draw(self.last * max(count, 1))

    def scroll_up(self, count=1, **_):
        self.scroll(count, self.index, (self.margins or (0, self.lines - 1))[1])

    def scroll_down(self, count=1, **_):
        self.scroll(count, self.reverse_index, (self.margins or (0, 0))[0])

    def scroll(self, count, step, edge):
        row, self.cursor.y = self.cursor.y, edge
        for _ in range(max(count, 1)):
            step()
        self.cursor.y = row


class Stream(pyte.ByteStream):
    csi = {**pyte.ByteStream.csi, "b": "repeat", "S": "scroll_up", "T": "scroll_down"}
    events = pyte.ByteStream.events | {"repeat", "scroll_up", "scroll_down"}


def key_bytes(key):
    """The bytes of a name in KEYS, of "Ctrl-X", or of any other text as it stands."""
    if isinstance(key, bytes):
        return key
    if re.fullmatch("Ctrl-.", key):
        return bytes([ord(key[-1].upper()) % 32])
    return KEYS.get(key, key).encode()


def nanoseconds(figure):
    """A time as the screen shows it, such as 55.6ms."""
    number, unit = re.fullmatch(r"([\d.]+)([num]?)s", figure).groups()
    return float(number) * {"n": 1, "u": 1e3, "m": 1e6, "": 1e9}[unit]


class Terminal:
    """pipetop with those arguments, or `program`. `env` adds variables; None removes one."""

    def __init__(self, *args, columns=80, rows=24, env=None, program=None, **options):
        self.master, self.slave = os.openpty()
        self.screen = Emulator(columns, rows)
        self.stream = Stream(self.screen)
        self.raw = bytearray()  # all that the program has written
        self.resize(columns, rows)
        self.modes = termios.tcgetattr(self.slave)
        env = {**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8", "NO_COLOR": None,
               "LINES": None, "COLUMNS": None, **(env or {})}
        options.setdefault("stdin", self.slave)
        options.setdefault("stderr", self.slave)
        self.process = subprocess.Popen(
            [program or harness.PIPETOP, *map(str, args)], stdout=self.slave,
            env={name: str(value) for name, value in env.items() if value is not None},
            start_new_session=True, preexec_fn=lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0),
            **options)
        self.pid = self.process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """Ends the program if it still runs."""
        if self.process.poll() is None:
            self.process.terminate()
            self.process.send_signal(signal.SIGCONT)
            try:
                self.status(timeout=15)
            except AssertionError:
                self.process.kill()
                self.process.wait()
        self.hang_up()

    def hang_up(self):
        """Takes the terminal away, as a dropped ssh connection does."""
        if self.master is not None:
            os.close(self.master)
            os.close(self.slave)
            self.master = None

    def pump(self, timeout=0.0):
        """Shows what has been written, waiting that long for it. Returns whether there was any."""
        if self.master is None:
            time.sleep(timeout)
            return False
        chunks = []
        while len(chunks) < 64 and select.select([self.master], [], [], timeout)[0]:
            chunks.append(os.read(self.master, 65536))
            timeout = 0.002  # the rest of one redraw
        data = b"".join(chunks)
        self.raw += data
        self.stream.feed(data)
        return bool(data)

    def press(self, *keys):
        """Sends keys by name ("Enter", "Down", "Ctrl-C"), or text."""
        for key in keys:
            os.write(self.master, key_bytes(key))
            if key == "Esc":  # what follows at once could be read as part of a sequence
                self.pump(0.1)

    def click(self, x, y, button=0):
        """Coordinates count from 0. Buttons 64 and 65 are the wheel."""
        self.press(f"\x1b[<{button};{x + 1};{y + 1}M\x1b[<{button};{x + 1};{y + 1}m")

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def lines(self):
        """The rows of the screen now, without trailing spaces."""
        self.pump()
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        return ["".join(row[x].data for x in range(self.screen.columns)).rstrip() for row in rows]

    def text(self):
        return "\n".join(self.lines())

    def until(self, condition, what, timeout=20.0):
        """Waits until `condition(text)` gives something true, and returns that."""
        deadline = time.monotonic() + timeout
        while True:
            ended = self.process.poll() is not None
            if result := condition(text := self.text()):
                return result
            assert not ended, f"status {self.process.returncode} before {what}:\n{text}"
            assert time.monotonic() < deadline, f"timed out waiting for {what}:\n{text}"
            self.pump(0.1)

    def wait(self, *texts, timeout=20.0):
        """Waits until all the texts are on screen, and returns the screen's text."""
        return self.until(lambda now: all(text in now for text in texts) and now, repr(texts),
                          timeout)

    def wait_gone(self, text, timeout=20.0):
        self.until(lambda now: text not in now, f"{text!r} to go", timeout)

    def wait_match(self, pattern, timeout=20.0):
        """Waits for a regular expression, in which ^ and $ match at each row. Returns the match."""
        return self.until(lambda now: re.search(pattern, now, re.M), repr(pattern), timeout)

    def line(self, text, timeout=20.0):
        """Waits for the text, and returns the first row that holds it."""
        return next(row for row in self.wait(text, timeout=timeout).split("\n") if text in row)

    def find(self, text):
        """Waits for the text, and returns its (x, y)."""
        rows = self.wait(text).split("\n")
        return next((row.index(text), y) for y, row in enumerate(rows) if text in row)

    def cell(self, x, y):
        """pyte's character there, with its data, fg, bg, bold and reverse."""
        return self.screen.buffer[y][x]

    def status(self, timeout=30.0):
        """Waits for the program to end. A signal gives a negative status."""
        deadline = time.monotonic() + timeout
        while self.process.poll() is None:
            assert time.monotonic() < deadline, "it has not ended"
            self.pump(0.02)
        self.pump()
        return self.process.returncode

    def quit(self, *answer):
        """Presses q, then "s" or "l" if given, and returns the status. Checks the terminal."""
        self.press("q", *answer)
        status = self.status()
        assert self.restored(), "the terminal was not restored"
        return status

    def restored(self):
        """Whether the terminal's modes, screen, mouse and cursor are as they were found."""
        self.pump()
        return (termios.tcgetattr(self.slave) == self.modes and not self.screen.cursor.hidden
                and not {ALTERNATE_SCREEN, MOUSE} & self.screen.mode)
