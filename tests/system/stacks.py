"""Records enough samples to judge by, and reads their stacks frame by frame."""

import re
from typing import NamedTuple

from harness import baretrace, info, record

FAST = ("-F", "5000")


class Frame(NamedTuple):
    address: int
    name: str
    file: str


def record_at_least(samples, *command, rounds, flags=()):
    """Gives `command` a number of rounds as its last argument, and more until it has `samples`.

    How many samples a run gets depends on how busy the host is.
    """
    for _ in range(5):
        result = record(*command, rounds, flags=(*FAST, *flags))
        got = info()["samples"]
        if got >= samples:
            return result
        rounds *= min(2 * samples // max(got, 1), 8)
    raise AssertionError(f"only {got} samples")


def user_stacks():
    """Each sample's ring 3 frames, leaf first."""
    text = baretrace("script", "-F", "ip,sym,dso").stdout.decode()
    stacks = [[Frame(int(address, 16), name, file) for address, name, file
               in re.findall(r"^\s*([0-9a-f]+) (.*) \((.*)\)$", sample, re.MULTILINE)]
              for sample in text.split("\n\n")]
    return [[frame for frame in stack if frame.address < 1 << 63 and frame.file != "inlined"]
            for stack in stacks if stack]


def whole_share():
    figures = info()
    return figures["stacks_complete"] / figures["samples"]
