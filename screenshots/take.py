"""Runs pipetop in a terminal emulator, and saves each view as SVG. Use `make screenshots`."""

import os
import re
import socket
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from typing import Any, Callable

import svg

# The tests' helpers have no annotations.
harness = import_module("harness")
terminal = import_module("terminal")

HERE = Path(__file__).resolve().parent
COLUMNS, ROWS, GRAPH_ROWS = 114, 28, 35
DEMO_SECONDS = 38


def start(*args: object, rows: int = ROWS) -> Any:
    return terminal.Terminal(*args, columns=COLUMNS, rows=rows, env={"DEBUGINFOD_URLS": None})


def watch(screen: Any, seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        screen.pump(0.1)


def save(screen: Any, name: str, keys: str, *texts: str) -> None:
    """Presses the keys, waits for the texts, and saves the screen."""
    screen.press(*keys.split())
    screen.wait(*texts)
    watch(screen, 0.3)
    text = screen.text()
    for private in (re.escape(str(harness.ROOT)), re.escape(os.getcwd()),
                    re.escape(os.environ["LTTNG_HOME"]), rf"\b{re.escape(socket.gethostname())}\b"):
        if found := re.search(private, text):
            sys.exit(f"{name} shows {found[0]}, which belongs to this machine:\n{text}")
    cells = [[screen.cell(x, y) for x in range(COLUMNS)] for y in range(screen.screen.lines)]
    (HERE / f"{name}.svg").write_text(svg.render(f"pipetop: {name}", cells), encoding="utf-8")
    print(f"  SHOT screenshots/{name}.svg")


def here(program: Path) -> str:
    """A name for the program that says nothing of where it was built."""
    Path(program.name).symlink_to(program)
    return f"./{program.name}"


def demo() -> None:
    with start("--demo", "--budget", "*infer*:p50<66ms") as screen:
        screen.wait("infer")
        watch(screen, DEMO_SECONDS)
        save(screen, "paths", "w", "window 60 s")
        save(screen, "detail", "Enter", "warm-up")
        screen.resize(COLUMNS, GRAPH_ROWS)
        save(screen, "graph", "2", "a second")
        screen.resize(COLUMNS, ROWS)
        save(screen, "frames", "3", "TYPICAL")
        save(screen, "devices", "4", "CPU")
        save(screen, "events", "7", "pipetop:")
        save(screen, "help", "1 ?", "Every view")
        screen.press("Esc")
        harness.lttng("create", "flight-recorder", "--snapshot", "--no-output")
        harness.lttng("enable-event", "--userspace", "pipetop:*")
        harness.lttng("start")
        save(screen, "sessions", "8", "flight-recorder")
        harness.lttng("destroy")


def calls() -> None:
    with start("--", here(harness.PROGRAMS / "opencl_user"), "steady") as screen:
        screen.wait("Calls view")
        watch(screen, 3)
        save(screen, "calls", "5", "clEnqueue")
        screen.quit("s")


def crash() -> None:
    with start("--", here(harness.PROGRAMS / "tracker"), "exit") as screen:
        screen.wait("ENDED")
        save(screen, "alerts", "6", "#0")


def output() -> None:
    pipeline = "videotestsrc is-live=true ! queue ! x264enc tune=zerolatency ! fakesink"
    with start("--", "gst-launch-1.0", *pipeline.split(), rows=16) as screen:
        screen.wait("where the time goes")
        save(screen, "output", "9", "PLAYING")
        screen.quit("s")


def main() -> None:
    scenes: dict[str, Callable[[], None]] = {
        "demo": demo, "calls": calls, "crash": crash, "output": output}
    if unknown := set(sys.argv[1:]) - set(scenes):
        sys.exit(f"no scene named {', '.join(unknown)}; there are: {', '.join(scenes)}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[1:] or scenes:
            scenes[name]()


if __name__ == "__main__":
    main()
