"""What it costs to track a malloc and its free, here and with heaptrack under Linux."""

from collections.abc import Iterator
from pathlib import Path

import pytest

import counter
from harness import workload
from measure import Line
from sample_cost import at_most, on_linux

BLOCKS = 5000
PRELOAD = Path("/usr/lib/heaptrack/libheaptrack_preload.so")


def added(tracked, untracked, *counts):
    return sum(tracked[key] - untracked[key] for key in counts) / BLOCKS


def beside_heaptrack() -> Iterator[Line]:
    if not PRELOAD.exists():
        pytest.skip("heaptrack is not installed")
    program = workload("many_blocks.c")
    guest, (plain, preloaded) = on_linux("heaptrack", f"""
        {program} {BLOCKS}
        DUMP_HEAPTRACK_OUTPUT=/tmp/raw LD_PRELOAD={PRELOAD} {program} {BLOCKS}
        grep -c '^+ 64 ' /tmp/raw >allocations""", [program, PRELOAD])
    assert int(guest.text("allocations")) >= BLOCKS

    flags = "--machine", "amd", "--start-disabled"
    off, on = (counter.record_counted(program, BLOCKS, flags=(*flags, f"--ibs={terms}"))
               for terms in ("noheap", "op"))
    peer = added(preloaded, plain, "ring3", "ring0")
    yield at_most(1200, "Ring 0 instructions for a tracked malloc and its free",
                  f"{peer:,.0f}, of which {added(preloaded, plain, 'ring0'):,.0f} in ring 0",
                  added(on, off, "ring0"))
