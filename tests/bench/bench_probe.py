"""What pipetop_begin() and pipetop_end() cost the program, beside two bare tracepoints."""

import subprocess

import figures
import harness


def cost(kind, pairs):
    return lambda: float(subprocess.check_output([harness.BUILD / "tests/bench/probe_cost", kind,
                                                  str(pairs)]))


def main():
    # A snapshot session overwrites its buffers, so no event is cheaply discarded.
    harness.lttng("create", "probe", "--snapshot", "--no-output")
    harness.lttng("enable-channel", "-u", "--subbuf-size=256k", "--num-subbuf=8", "all")
    harness.lttng("add-context", "-u", "-t", "vpid", "-t", "vtid", "-t", "pid_ns")
    harness.lttng("enable-event", "-u", "-c", "all", "pipetop:*,bare:*")
    harness.lttng("start")
    ours, bare = figures.medians(cost("pipetop", 2_000_000), cost("bare", 2_000_000))
    harness.lttng("destroy")
    figures.row("Begin and end, traced", f"{ours:.0f} ns ({ours / bare:.2f}x)",
                f"{bare:.0f} ns, two bare tracepoints", "at most 1.5x", ours <= 1.5 * bare)
    ours, bare = figures.medians(cost("pipetop", 200_000_000), cost("bare", 200_000_000))
    figures.row("Begin and end, untraced", f"{ours:.2f} ns", f"{bare:.2f} ns", "under 5 ns",
                ours < 5)
