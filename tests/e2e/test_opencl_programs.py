"""Other people's OpenCL programs, unchanged, under pipetop."""

import pytest

import harness
from calls import alone, counts, needs_opencl, rows, watch

pytestmark = [needs_opencl, pytest.mark.plain_only]


def test_every_kernel_of_clpeak_is_counted():
    # The larger buffer is for a busy machine, where the tracer may wait long for a core.
    report, printed = watch("clpeak", "--kernel-latency", options=["--buffer-size", "16M"])
    assert "Kernel launch latency" in printed
    assert report["events"]["lost"] == 0
    assert list(counts(report, "kernel").values()) == [20002]
    assert counts(report, "call")["clEnqueueNDRangeKernel"] == 20002


def test_opencv_gives_the_same_output(monkeypatch):
    monkeypatch.setenv("OPENCV_OPENCL_DEVICE", ":CPU:")
    monkeypatch.setenv("OPENCV_OPENCL_CACHE_ENABLE", "0")
    program = harness.PROGRAMS / "opencl_opencv"
    report, printed = watch(program)
    assert printed.startswith("opencl 1\n") and printed == alone(program)
    assert counts(report, "kernel") == {"RGB2Gray": 20, "threshold": 20}
    assert "-D" in rows(report, "call")["clBuildProgram"]["build_options"]
