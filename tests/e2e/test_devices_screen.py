"""The Devices view, on a real terminal."""

import re
import shutil

import harness
from machine import Machine
from terminal import Terminal


def test_cores_processes_and_stage_threads_under_the_latency():
    with Terminal("--", harness.PROGRAMS / "spinners", 20) as screen:
        screen.wait("Devices")
        screen.press("4")
        screen.wait_match(r"^>CPU +[█░]+ +\d+% +\d+% +[\d.]+[MG]iB")
        screen.wait_match(r"^ spinners +pid \d+ [█░]+ +\d+% +waits +\d+% +[\d.]+[KM]iB")
        screen.wait_match(r"^   spin20,sink20 +tid \d+ [█░]+ +\d+% +waits")
        screen.wait("spin20 › sink20")
        latency = screen.wait_match(r"^ latency +[\d.]+ms┤").group()
        assert len(screen.wait_match(r"^ CPU +100%┤").group()) == len(latency)
        screen.press("Enter")
        screen.wait_match(r"^ memory +[\d.]+[MG]iB┤")
        screen.wait("cpu0")
        screen.press("w", "w")
        screen.wait("whole run")
        for size in (40, 11), (200, 60), (80, 24):
            screen.resize(*size)
            screen.press("Esc", "Enter")
            screen.wait("CPU")
        assert screen.quit("s") == 0


def test_a_device_that_vanishes_and_a_driver_that_sticks(tmp_path):
    machine = Machine(tmp_path / "root")
    machine.nvml()
    machine.amdgpu(37)
    with Terminal("--sysroot", machine.root, env=machine.env, columns=120, rows=30) as screen:
        screen.wait("Devices")
        screen.press("4")
        screen.wait_match(r"GPU0 +█+░ +93% .* 71°C +216W")
        screen.press("Space")
        machine.nvml(busy=10)
        machine.write("sys/class/drm/card0/device/gpu_busy_percent", 55)
        screen.pump(1.2)
        assert re.search(r"GPU0 +█+░ +93%", screen.text())
        screen.press("Space")
        screen.wait_match(r"GPU0 +█░+ +10%")

        machine.nvml(Utilization=-1)
        screen.wait("waiting for the nvml plugin's driver")
        screen.press("Down")
        screen.wait(">GPU0", "stopped answering")
        screen.wait_match(r"GPU1 +█+░+ +55%")
        shutil.rmtree(machine.root / "sys/class/drm")
        screen.wait_match(r"GPU1 +░+ +n/a .* VANISHED")
        screen.wait("Alerts(2)")
        assert screen.quit() == 0
