"""The time from a fault to its alert on screen, and to its named stack, beside gdb's."""

import os
import re
import select
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import figures
import harness
from terminal import Terminal

VICTIM = harness.PROGRAMS / "victim"


def delays(screen, folder, *texts):
    """Lets the victim fault. Returns the milliseconds from then until each text was on screen."""
    (folder / "go").touch()
    chunks = []
    deadline = time.monotonic() + 3
    # The emulator is slow, so it sees the bytes only after they have been timed.
    while select.select([screen.master], [], [], max(deadline - time.monotonic(), 0))[0]:
        chunks.append((os.read(screen.master, 65536), time.monotonic()))
    fault = float(re.search(r"faulting at (\S+)", (folder / "errors").read_text())[1])
    shown = {}
    for data, when in chunks:
        screen.stream.feed(data)
        for text in texts:
            if text not in shown and any(text in row for row in screen.screen.display):
                shown[text] = (when - fault) * 1e3
    return [shown[text] for text in texts]


def measure(args, program, texts):
    with tempfile.TemporaryDirectory() as name, open(Path(name) / "errors", "w") as errors:
        with Terminal(*args, VICTIM, "segv", "go", program=program, columns=120, cwd=name,
                      stderr=errors, env={"DEBUGINFOD_URLS": None}) as screen:
            screen.wait("New Thread" if program else "inference")
            return delays(screen, Path(name), *texts)


def ours():
    return measure(["--"], None, ["victim: ", "(write_nowhere)"])


def gdb():
    return measure(["-q", "-batch", "-ex", "run", "-ex", "bt", "--args"], "gdb",
                   ["received signal SIGSEGV", "in main ("])


def main():
    contenders = [ours, gdb] if shutil.which("gdb") else [ours]
    results = [[statistics.median(column) for column in zip(*runs)]
               for runs in figures.interleaved(*contenders)]
    for index, (what, target) in enumerate([("alert on screen", 100), ("symbolised stack", 1000)]):
        peer = f"gdb: {results[1][index]:.0f} ms" if len(results) > 1 else "gdb is not installed"
        figures.row(f"Fault to {what}", f"{results[0][index]:.0f} ms", peer, f"under {target} ms",
                    results[0][index] < target)
