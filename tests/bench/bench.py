"""Measures baretrace beside its peers, and prints the table of docs/performance.md.

The exit status is 1 if a target was missed.
"""

import os
import sys
import tempfile

import pytest

import cache_model
import exact_profiles
import heap_tracking
import host_files
import host_speed
import kernel_calls
import pt_speed
import python_frames
import round_trips
import sample_cost
import scaling
import waits
from harness import BUILD

GROUPS = {
    "samples": sample_cost.beside_linux,
    "python": sample_cost.on_python,
    "frames": python_frames.costs,
    "calls": kernel_calls.beside_linux,
    "trips": round_trips.beside_linux,
    "waits": waits.beside_perf,
    "heap": heap_tracking.beside_heaptrack,
    "start": host_speed.start,
    "files": host_files.transfers,
    "vpmu": host_speed.virtual_pmu,
    "model": cache_model.beside_cachegrind,
    "report": host_speed.report,
    "decode": pt_speed.everything,
    "exact": exact_profiles.beside_callgrind,
    "again": exact_profiles.second_report,
    "scaling": scaling.everything,
}
VERDICTS = {True: "met", False: "**missed**", None: ""}


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def run_group(name):
    """Returns whether it met all its targets."""
    verdicts = []
    try:
        for line in GROUPS[name]():
            print_row(line.measure, line.peer, line.ours, line.target, VERDICTS[line.met])
            verdicts.append(line.met)
    except pytest.skip.Exception as reason:
        print_row(name, "", "", "", f"skipped: {reason}")
    return False not in verdicts


def main(names):
    for name in names:
        if name not in GROUPS:
            sys.exit(f"bench: there is no group {name}; choose from {', '.join(GROUPS)}")
    os.environ["XDG_CACHE_HOME"] = str(BUILD / "cache")
    print_row("Measure", "Peer", "baretrace", "Target", "")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(dir=BUILD / "bench") as folder:
        os.chdir(folder)
        met = [run_group(name) for name in names or GROUPS]
    print(f"\n{os.cpu_count()} host CPUs; load average {os.getloadavg()[1]:.1f} over 5 minutes.")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
