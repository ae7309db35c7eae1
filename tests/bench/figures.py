"""How a benchmark measures and reports. Each bench_NAME.py has a main() that uses these."""

import statistics

RUNS = 5


def interleaved(*contenders, runs=RUNS):
    """Calls each contender in turn, `runs` times over. Returns each one's list of results."""
    rounds = [[contender() for contender in contenders] for _ in range(runs)]
    return [list(results) for results in zip(*rounds)]


def medians(*contenders, runs=RUNS):
    return [statistics.median(results) for results in interleaved(*contenders, runs=runs)]


def row(what, ours, peer, target, met):
    """Prints one line of the table. `met` is None for a figure that has no target."""
    verdict = {True: "met", False: "MISSED", None: ""}[met]
    print(f"| {what} | {ours} | {peer} | {target} | {verdict} |", flush=True)
