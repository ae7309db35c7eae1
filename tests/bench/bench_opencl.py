"""What the OpenCL layer costs a program: for one plain call, and over a run of clpeak.

A full run of clpeak takes minutes on a CPU, so by default only two of its tests run.
PIPETOP_BENCH_CLPEAK=--all-tests runs them all.
"""

import os
import statistics
import subprocess
import sys
import tempfile

import figures
import harness

LAYER = harness.BUILD / "lib/pipetop/libpipetop-opencl.so"
CLPEAK_TESTS = os.environ.get("PIPETOP_BENCH_CLPEAK", "--compute-intfast --kernel-latency")

# Times a command from inside, so that pipetop's own start and end are left out.
STOPWATCH = """import subprocess, sys, time
began = time.monotonic()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.monotonic() - began)"""


def numbers(command, **env):
    done = subprocess.run(command, env={**os.environ, **env}, check=True, text=True,
                          stdin=subprocess.DEVNULL, capture_output=True)
    return statistics.median(map(float, done.stdout.split()))


def watched(command):
    return numbers([harness.PIPETOP, "--json", os.devnull, "--", *command])


def plain_call():
    command = [harness.PROGRAMS / "opencl_user", "cost"]
    bare, dormant, traced = figures.medians(
        lambda: numbers(command), lambda: numbers(command, OPENCL_LAYERS=str(LAYER)),
        lambda: watched(command))
    peer = f"{bare:.0f} ns with no layer"
    figures.row("OpenCL: a plain call, no one tracing", f"{dormant - bare:+.0f} ns", peer, "", None)
    figures.row("OpenCL: a plain call, traced", f"{traced - bare:+.0f} ns", peer, "under 1 us",
                traced - bare < 1000)


def clpeak(tests, has_target):
    command = [sys.executable, "-c", STOPWATCH, "clpeak", *tests.split()]
    numbers(command)  # fills the kernel cache
    bare, traced = figures.interleaved(lambda: numbers(command), lambda: watched(command))
    base, spread = statistics.median(bare), max(bare) - min(bare)
    added = statistics.median(traced) - base
    figures.row(f"OpenCL: clpeak {tests}", f"{100 * added / base:+.1f}%",
                f"{base:.2f} s unwatched, spread {100 * spread / base:.1f}%",
                "under 5%, or within the spread" if has_target else "",
                added < max(0.05 * base, spread) if has_target else None)


def main():
    if not LAYER.exists():
        sys.exit("the OpenCL layer is not built")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["POCL_CACHE_DIR"] = cache
        plain_call()
        clpeak(CLPEAK_TESTS, has_target=True)
        clpeak("--kernel-latency", has_target=False)  # the worst case: nothing but tiny kernels
