"""Programs with known counts, and the reading of what `stat` and `record` make of them."""

import re
from collections import Counter

from harness import baretrace, workload

VENDORS = ("intel", "amd")
PROFILES = ("intel:yonah", "intel:broadwell", "intel:skylake", "intel:alderlake", "amd:k10",
            "amd:zen3", "amd:zen4")

# What tests/vpmu/known_loop.S does in ring 3.
TURNS = 100_000
INSTRUCTIONS = 6 * TURNS + 8
BRANCHES = LOADS = STORES = TURNS + 1


def known_loop():
    return workload("../vpmu/known_loop.S", "-nostdlib", "-static", f"-DTURNS={TURNS}")


def counted(scene, *numbers):
    return workload("counted.c", "-static", "-pthread"), scene, *numbers


def stat_rows(*command, flags=(), **options):
    """The fields of each line of `stat -x`."""
    baretrace("stat", "-x", ";", "-o", "counts", *flags, "--", *command, **options)
    with open("counts") as lines:
        return [line.rstrip("\n").split(";") for line in lines]


def stat(*command, flags=(), **options):
    """Counts by event name."""
    return {row[2]: int(row[0]) if row[0].isdigit() else row[0]
            for row in stat_rows(*command, flags=flags, **options)}


def samples_by(field, trace="baretrace.data"):
    """Numbers of samples by one field of `script`."""
    text = baretrace("script", "-i", trace, "-G", "-F", field).stdout.decode()
    return Counter(line.strip().rstrip(":") for line in text.splitlines())


def bottlenecks(*scenes):
    return workload("bottlenecks.c", "-static"), *scenes


def topdown(*command, terms="u", flags=(), **options):
    """Percentages of all slots, by the names of `stat -x` less what they have in common."""
    return {re.sub(r"topdown-|[:/][uk]?$", "", row[2]): float(row[5])
            for row in stat_rows(*command, flags=(f"--topdown={terms}", *flags), **options)
            if "topdown-" in row[2]}
