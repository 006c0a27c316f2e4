"""Counts a guest's instructions from outside, with the QEMU plugin in tests/counter/."""

import json
from pathlib import Path

from harness import record, workload

COUNTS = Path("counts.json")


def plugin():
    """QEMU's -plugin argument. It starts the list of counts afresh."""
    COUNTS.unlink(missing_ok=True)
    library = workload("../counter/counter.c", "-O2", "-shared", "-fPIC")
    return f"{library},out={COUNTS.resolve()}"


def counts():
    """What was counted between each pair of marks."""
    return [json.loads(line) for line in COUNTS.read_text().splitlines()]


def record_counted(*command, flags=()):
    record(*command, flags=(*flags, "--qemu-arg=-plugin", f"--qemu-arg={plugin()}"))
    (only,) = counts()
    return only
