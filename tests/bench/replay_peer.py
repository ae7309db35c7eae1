"""replay_peer.py native|ros2|generic TRACE

Path latencies of the benchmark's traces from a script on babeltrace2's Python bindings, as ROS 2's
analysis tools get theirs. It is told what each trace holds, so it does less than pipetop has to.
"""

import json
import statistics
import sys
from collections import defaultdict

import bt2


def events(trace):
    for message in bt2.TraceCollectionMessageIterator(trace):
        if isinstance(message, bt2._EventMessageConst):
            yield message.default_clock_snapshot.ns_from_origin, message.event


def native(trace):
    names, begun = {}, {}
    for time, event in events(trace):
        fields, name = event.payload_field, event.name
        frame = int(event.common_context_field["vpid"]), int(fields["frame"])
        if name == "pipetop:begin":
            names[int(fields["stage"])] = str(fields["name"])
            begun.setdefault(frame, time)
        elif (stage := names[int(fields["stage"])]).startswith("sink"):
            yield stage, time - begun.pop(frame)


def ros2(trace):
    running, taken, sent = {}, {}, {}
    for time, event in events(trace):
        name, thread = event.name, int(event.common_context_field["vtid"])
        if name == "ros2:callback_start":
            running[thread] = taken.pop(thread, time), False
        elif name == "ros2:rmw_publish":
            sent[thread, int(event.payload_field["timestamp"])] = origin = running[thread][0]
            running[thread] = origin, True
        elif name == "ros2:rmw_take":
            taken[thread] = sent.pop((thread, int(event.payload_field["source_timestamp"])))
        elif name == "ros2:callback_end":
            origin, published = running.pop(thread)
            if not published:
                yield thread, time - origin


def generic(trace):
    begun = {}
    for time, event in events(trace):
        fields, name = event.payload_field, event.name
        if name == "acme:submit":
            begun[int(fields["n"])] = time
        elif name == "acme:collect":
            yield str(fields["port"]), time - begun.pop(int(fields["k"]))


def main():
    kind, trace = sys.argv[1:]
    paths = defaultdict(list)
    for path, latency in {"native": native, "ros2": ros2, "generic": generic}[kind](trace):
        paths[path].append(latency)
    json.dump([{"count": len(each), "min": min(each), "max": max(each),
                "mean": statistics.fmean(each), "p99": sorted(each)[len(each) * 99 // 100]}
               for each in paths.values()], sys.stdout)


if __name__ == "__main__":
    main()
