"""What it costs in ring 0 to record a block and its wake-up, here and with perf."""

import json
from collections.abc import Iterator

import counter
from harness import FRAME_POINTERS, baretrace, workload
from measure import Line
from sample_cost import at_most, on_linux, our_unsampled

ROUNDS = 1000
BLOCKS = 2 * ROUNDS
PERF_RECORD = "perf record -B -N -g -e sched:sched_switch -e sched:sched_waking -m 4096"


def beside_perf() -> Iterator[Line]:
    command = workload("round_trips.c", "-static", "-pthread", *FRAME_POINTERS), "pipe", ROUNDS
    line = " ".join(map(str, command))
    guest, (unrecorded, by_perf) = on_linux("waits", f"""
        mount -t tracefs tracefs /sys/kernel/tracing
        {line}
        {PERF_RECORD} -o /tmp/waits {line}
        perf script -i /tmp/waits -G -F event | grep -c sched_switch >switches""", [command[0]])
    assert int(guest.text("switches")) >= BLOCKS

    quiet = our_unsampled(command)
    recorded = counter.record_counted(*command, flags=("--machine", "intel", "-F", 0, "--off-cpu"))
    report = json.loads(baretrace("report", "--waits", "--json").stdout)
    assert report["samples"] >= BLOCKS and not report["samples_lost"]

    peer = (by_perf["ring0"] - unrecorded["ring0"]) / BLOCKS
    yield at_most(int(peer / 3), "Ring 0 instructions to record a block and its wake-up", peer,
                  (recorded["ring0"] - quiet["ring0"]) / BLOCKS)
