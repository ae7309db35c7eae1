"""Logs of GStreamer's stock latency tracer."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

import harness


def figures(stats):
    return stats["count"], stats["min"], stats["mean"], stats["max"]


def test_the_public_log_gives_its_expected_figures(data):
    folder = data / "gstreamer/h265-playback"
    expected = json.loads((folder / "expected.json").read_text())
    parsed = harness.report("--replay", folder / "traces.log")
    found = {key: path["latency_ns"] for key, path in harness.paths(parsed).items()}
    found |= {stage["name"]: stage["duration_ns"] for stage in parsed["stages"]
              if stage["duration_ns"]["count"]}
    wanted = {f"{path['src_element']},{path['sink_element']}": path for path in expected["paths"]}
    wanted |= {element["element"]: element for element in expected["elements"]}
    assert found.keys() == wanted.keys()
    for key, want in wanted.items():
        assert figures(found[key]) == pytest.approx(
            (want["count"], want["min_ns"], want["mean_ns"], want["max_ns"]), abs=0.51)
    assert parsed["alerts"] == []
    assert parsed["paths"][0]["breakdown"][1]["mean_wait_ns"] is None


def test_a_coloured_log_from_this_gstreamer_with_one_record_cut():
    log = subprocess.run(
        ["gst-launch-1.0", "videotestsrc", "name=my cam", "num-buffers=20", "!", "identity",
         "sleep-time=1000", "!", "fakesink"],
        env={**os.environ, "GST_TRACERS": "latency(flags=pipeline+element+reported)",
             "GST_DEBUG": "GST_TRACER:7", "GST_DEBUG_COLOR_MODE": "on"},
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True).stdout
    assert "\x1b[" in log
    lines = log.split("\n")
    cut, *whole = [at for at, line in enumerate(lines) if re.search(r" latency, .*=\(guint64\)\d",
                                                                    line)]
    lines[cut] = lines[cut][:-4]
    Path("gst.log").write_text("\r\n".join(lines))
    times = [int(re.search(r" time=\(guint64\)(\d+)", lines[at])[1]) for at in whole]
    parsed = harness.report("--replay", "gst.log")
    assert figures(harness.paths(parsed)["my cam,fakesink0"]["latency_ns"]) == pytest.approx(
        (19, min(times), sum(times) / 19, max(times)), abs=1)
    assert f"1 malformed record: line {cut + 1} " in harness.alerts(parsed, "damage")[0]["message"]


def test_gstreamer_1_14_names_only_pads():
    Path("gst.log").write_text(
        "0:00:00.1 7 0x1 TRACE GST_TRACER :0:: latency, src=(string)cam_src, "
        "sink=(string)out_sink, time=(guint64)2500, ts=(guint64)100000;\n")
    path = harness.paths(harness.report("--replay", "gst.log"))["cam_src,out_sink"]
    assert figures(path["latency_ns"]) == (1, 2500, 2500, 2500)
