"""Records with IBS, and reads back what `mem` makes of it."""

import json

from harness import baretrace, info, record

TWO_NODES = ("--cpus", 2, "--numa", 2)
PROFILES = ("amd:k10", "amd:zen3", "amd:zen4")


def record_ibs(*command, terms="", flags=(), machine="amd", **options):
    return record(*command, flags=("--machine", machine, f"--ibs={terms}", *flags), **options)


def mem(*flags):
    return json.loads(baretrace("mem", "--json", *flags).stdout)


def mem_text(*flags):
    return baretrace("mem", *flags).stdout.decode()


def by_name(rows):
    """The first row of each name, which is the hottest."""
    return {row["name"]: row for row in reversed(rows)}


def account(kind="ibs_op"):
    """The figures of one event."""
    return next(event for event in info()["events"] if event["kind"] == kind)


def dumped(kind="op", *flags):
    """The words of each line of `mem --dump`. One without a value maps to ""."""
    lines = (line.split() for line in mem_text("--dump", *flags).splitlines())
    return [dict(word.partition("=")[::2] for word in words[1:])
            for words in lines if words[0] == kind]


def in_kernel(sample):
    return int(sample["ip"], 16) >> 63 == 1
