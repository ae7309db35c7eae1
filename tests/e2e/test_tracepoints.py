"""Programs with tracepoints of their own, against their own clocks."""

import json
import shlex

import pytest

import harness
from terminal import Terminal

POSE = harness.BUILD / "examples/pose"
COUNTERS = harness.PROGRAMS / "counters"


def launch(*command):
    done = harness.run("--json", "report.json", "--", *command)
    assert done.returncode == 0, done.stderr
    with open("report.json") as file:
        return json.load(file), done.stdout


def together(*commands):
    return "sh", "-c", " & ".join(shlex.join(map(str, each)) for each in commands) + " & wait"


def assert_nine_paths(report, printed, first, last):
    """Every frame is there, and each mean lies between the program's readings of its clock."""
    totals = {}
    for port, *figures in map(str.split, printed.splitlines()):
        key = f"{first},{last}/{port}"
        totals[key] = [a + int(b) for a, b in zip(totals.get(key, [0, 0, 0]), figures)]
    assert len(totals) == 9 and harness.paths(report).keys() == totals.keys(), report["notes"]
    for key, (frames, low, high) in totals.items():
        path = harness.paths(report)[key]
        assert (path["latency_ns"]["count"], path["unmatched"]) == (frames, 0)
        assert (path["plugin"], path["join"]) == ("generic", "inferred")
        assert low / frames - 1000 <= path["latency_ns"]["mean"] <= high / frames + 1000


def test_the_tutorial_program_needs_one_command():
    report, printed = launch(POSE, 200)
    means = {f"write/write,read/{line.split()[0]}": float(line.split()[4]) * 1e6
             for line in printed.splitlines()}
    assert len(means) == 9 and harness.paths(report).keys() == means.keys()
    for key, path in harness.paths(report).items():
        assert (path["latency_ns"]["count"], path["matched_percent"]) == (200, 100)
        assert harness.close_to(path["latency_ns"]["mean"], means[key])
        assert "my_integer_field" in path["rule"]
    assert len(report["stages"]) == 10


def test_nine_paths_fold_into_one_row_on_screen():
    with Terminal("--", POSE, 100000, columns=80, rows=24) as terminal:
        terminal.wait("inferred")
        terminal.wait_match(r"\[\+8\] write/write")
        assert sum("write/write" in line and "read/" in line
                   for line in terminal.text().splitlines()) == 1
        assert terminal.quit("s") == 0


@pytest.mark.parametrize("arguments, first, last", [
    ("renamed 120", "submit/camera", "collect"),
    ("renamed 120 first=1000", "submit/camera", "collect"),
    ("extra 120 first=1000", "put/in", "get"),
    ("pairs 120", "send", "fetch"),
    ("renamed 100 noise", "submit/camera", "collect"),
    ("renamed 150 queue=1000", "submit/camera", "collect"),
])
def test_variations(arguments, first, last):
    assert_nine_paths(*launch(COUNTERS, *arguments.split()), first, last)


def test_two_copies_and_an_unrelated_program_at_once():
    commands = [COUNTERS, "renamed", 120], [COUNTERS, "renamed", 200, "queue=4"], \
        [COUNTERS, "unrelated", 80]
    report, printed = launch(*together(*commands))
    assert_nine_paths(report, printed, "submit/camera", "collect")
    assert len({stage["pid"] for stage in report["stages"]}) == 2


def test_unrelated_counters_give_no_path_and_a_reason():
    report, _ = launch(COUNTERS, "unrelated", 80)
    assert (report["paths"], report["stages"]) == ([], [])
    assert any("No rule fits acme" in note and "drift apart" in note for note in report["notes"])
    assert {"name": "acme:tock", "count": 80} in report["event_counts"]


def test_real_traces_with_no_pipeline_give_no_stage(data):
    folders = [folder for folder in (data / "ctf").iterdir() if folder.is_dir()]
    assert len(folders) >= 12
    for folder in folders:
        report = json.loads(harness.run("--replay", folder, "--json", "-").stdout)
        assert (report["paths"], report["stages"]) == ([], []), folder.name


def test_a_flood_longer_than_the_hold_loses_no_frame(tmp_path):
    harness.record(tmp_path / "trace", [COUNTERS, "flood", 300000, 1], events="acme:*")
    path, = harness.report("--replay", "trace")["paths"]
    assert path["stages"] == ["submit/out0", "get/out0", "collect/out0"]
    assert path["latency_ns"]["count"] == 100000
