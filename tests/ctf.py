"""Writes small CTF 1.8 traces whose every time and value a test chooses."""

import struct
from pathlib import Path

METADATA = """/* CTF 1.8 */
typealias integer { size = 8; } := u8;
typealias integer { size = 32; } := u32;
typealias integer { size = 32; signed = true; } := i32;
typealias integer { size = 64; } := u64;
typealias integer { size = 64; base = 16; } := x64;
typealias floating_point { exp_dig = 11; mant_dig = 53; } := f64;
trace {
    major = 1; minor = 8; byte_order = le; uuid = "%s";
    packet.header := struct { u32 magic; u8 uuid[16]; u32 stream_id; u64 stream_instance_id; };
};
env { domain = "%s"; };
clock { name = c; freq = 1000000000; offset_s = 1700000000; absolute = true; };
typealias integer { size = 64; map = clock.c.value; } := time;
stream {
    id = 0;
    packet.context := struct {
        time timestamp_begin; time timestamp_end; u64 content_size; u64 packet_size;
        u64 packet_seq_num; u64 events_discarded;
    };
    event.header := struct { u32 id; time timestamp; };
    event.context := struct { i32 vpid; i32 vtid; string procname; };
};
"""


def encode(value):
    """Text is a string, an integer a u64, and bytes are taken as they are."""
    if isinstance(value, str):
        return value.encode() + b"\0"
    return value if isinstance(value, bytes) else struct.pack("<Q", value)


class Trace:
    """`classes` maps event names to their fields in CTF's language: "u64 frame; string stage;"."""

    def __init__(self, folder, classes, domain="ust", uuid=1):
        self.folder, self.names, self.uuid = Path(folder), list(classes), bytes([uuid]) * 16
        self.folder.mkdir(parents=True)
        digits = self.uuid.hex()
        text = METADATA % ("-".join(digits[:size] for size in (8, 4, 4, 4, 12)), domain)
        for number, (name, fields) in enumerate(classes.items()):
            text += (f'event {{\n name = "{name}"; id = {number}; stream_id = 0;\n'
                     f' fields := struct {{ {fields} }};\n}};\n')
        (self.folder / "metadata").write_text(text)

    def packet(self, stream, events, number=0, discarded=0, span=None):
        """Each event is (time, name, pid, values...). `discarded` is the stream's running total."""
        body = b"".join(
            struct.pack("<IQii", self.names.index(name), time, pid, pid) + encode(f"app{pid}")
            + b"".join(map(encode, values)) for time, name, pid, *values in events)
        begin, end = span or (events[0][0], events[-1][0])
        bits = 8 * (80 + len(body))
        with open(self.folder / f"channel_{stream}", "ab") as file:
            file.write(struct.pack("<I16sIQ6Q", 0xc1fc1fc1, self.uuid, 0, stream, begin, end, bits,
                                   bits, number, discarded) + body)
