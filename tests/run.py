"""Runs the unit tests, and each end-to-end file twice: with the plain and the sanitized pipetop.

Every file has LTTng daemons of its own, so several run at once. Arguments narrow the run to the
files whose names hold one of them. Under CI a skipped test is a failure.
"""

import os
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness import BUILD, ROOT

FILE_TIMEOUT = 900
NOTHING_COLLECTED = 5


def execute(command, **env):
    try:
        done = subprocess.run(command, cwd=ROOT, env={**os.environ, **env}, text=True,
                              errors="replace", stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, timeout=FILE_TIMEOUT)
    except subprocess.TimeoutExpired:
        return 1, f"still running after {FILE_TIMEOUT} s\n"
    return done.returncode, done.stdout


def run_unit(source):
    status, output = execute([BUILD / "asan/tests/unit" / source.stem])
    marks = re.findall(r"^\[ +(OK|FAILED|SKIPPED) +\] (\w+)$", output, re.MULTILINE)
    words = {"OK": "passed", "FAILED": "failed", "SKIPPED": "skipped"}
    return status, output, Counter(words[mark] for mark, _ in set(marks))


def run_end_to_end(source, sanitized):
    chosen = ["-m", "not plain_only"] if sanitized else []
    status, output = execute([ROOT / "tests/isolate", sys.executable, "-m", "pytest", "-q",
                              *chosen, source], PIPETOP_SANITIZED=str(int(sanitized)))
    counts = Counter()
    summary = output.strip().rpartition("\n")[2]
    for number, word in re.findall(r"(\d+) (passed|failed|error|skipped)", summary):
        counts["failed" if word == "error" else word] += int(number)
    return (0 if status == NOTHING_COLLECTED else status), output, counts


def run_job(job):
    name, runner, *args = job
    began = time.monotonic()
    status, output, counts = runner(*args)
    if status != 0 and not counts["failed"]:
        counts["failed"] = 1
    shown = output if counts["failed"] or counts["skipped"] else ""
    verdict = "FAIL" if counts["failed"] else "ok"
    print(f"{shown}{verdict:4} {name}: {sum(counts.values())} tests, "
          f"{time.monotonic() - began:.1f} s", flush=True)
    return counts


def main():
    jobs = [(f"unit/{path.stem}", run_unit, path)
            for path in sorted(ROOT.glob("tests/unit/test_*.c"))]
    jobs += [(f"e2e/{path.stem}{' (sanitized)' * sanitized}", run_end_to_end, path, sanitized)
             for sanitized in (False, True) for path in sorted(ROOT.glob("tests/e2e/test_*.py"))]
    jobs = [job for job in jobs if not sys.argv[1:] or any(w in job[0] for w in sys.argv[1:])]
    workers = int(os.environ.get("TEST_JOBS", min(os.cpu_count() or 1, 4)))
    with ThreadPoolExecutor(workers) as pool:
        total = sum(pool.map(run_job, jobs), Counter())
    if os.environ.get("CI"):
        total["failed"] += total.pop("skipped", 0)
    skipped = f", {total['skipped']} skipped" if total["skipped"] else ""
    print(f"{total['passed']} passed, {total['failed']} failed{skipped}")
    sys.exit(1 if total["failed"] or not total["passed"] else 0)


if __name__ == "__main__":
    main()
