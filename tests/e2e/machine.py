"""A made-up machine for --sysroot, with a stand-in for NVIDIA's library."""

import os

import harness


class Machine:
    def __init__(self, root):
        self.root = root
        self.env = {**os.environ, "NVML_STAND_IN": str(root / "nvml")}
        self.write("proc/meminfo", "MemTotal: 8000 kB\nMemAvailable: 6000 kB\n")

    def write(self, path, content):
        """Replaces the file in one step, since pipetop may be reading it."""
        fresh = self.root / "fresh"
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        fresh.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())
        fresh.replace(self.root / path)

    def link(self, path, target):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).symlink_to(target)

    def amdgpu(self, busy):
        self.link("sys/devices/0000:03:00.0/driver", "../amdgpu")
        self.link("sys/class/drm/card0/device", "../../../devices/0000:03:00.0")
        self.write("sys/class/drm/card0/device/gpu_busy_percent", busy)

    def nvml(self, **settings):
        """See tests/programs/nvml/stand_in.c."""
        self.env["LD_LIBRARY_PATH"] = str(harness.BUILD / "tests/nvml")
        self.write("nvml", "\n".join(f"{name} {value}" for name, value in settings.items()))

    def report(self, *args, duration="400ms"):
        return harness.report("--sysroot", self.root, "--duration", duration, *args, env=self.env)


def devices(parsed):
    return {device["name"]: device for device in parsed["devices"]}


def parts(device, kind):
    return {part["name"]: part for part in device["parts"] if part["kind"] == kind}
