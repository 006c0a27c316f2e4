"""Times a command, and describes one line of the table."""

import os
import re
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

POLL_SECONDS = 0.01


class Line(NamedTuple):
    measure: str
    peer: str
    ours: str
    target: str = ""
    met: bool | None = None


class Cost(NamedTuple):
    """`cpu` includes the command's children, such as QEMU. The memory is its own, at the peak."""

    wall: float
    cpu: float
    resident_mb: float
    private_mb: float

    def __str__(self):
        return f"{self.wall:.2f} s ({self.cpu:.2f} s of CPU)"


def watch_memory(pid, peaks, finished):
    while not finished.wait(POLL_SECONDS):
        try:
            status = Path(f"/proc/{pid}/status").read_text()
        except OSError:
            return
        for field, kib in re.findall(r"(VmHWM|RssAnon):\s+(\d+)", status):
            peaks[field] = max(peaks[field], int(kib) * 1024 / 1e6)


def cost_of(command, stdin=os.devnull):
    peaks, finished = {"VmHWM": 0, "RssAnon": 0}, threading.Event()
    with tempfile.TemporaryFile() as errors, open(stdin, "rb") as source:
        start = time.monotonic()
        process = subprocess.Popen([str(word) for word in command], stdin=source,
                                   stdout=subprocess.DEVNULL, stderr=errors)
        threading.Thread(target=watch_memory, args=(process.pid, peaks, finished)).start()
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - start
        finished.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        assert process.returncode == 0, (command, errors.read().decode(errors="replace"))
    return Cost(wall, usage.ru_utime + usage.ru_stime, peaks["VmHWM"], peaks["RssAnon"])


def best_costs(*commands, runs=3):
    """The fastest run of each. They take turns, so that a busy spell hits them all."""
    rounds = [[cost_of(command) for command in commands] for _ in range(runs)]
    return [min(costs) for costs in zip(*rounds)]
