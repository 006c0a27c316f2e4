"""Branch records, and what Intel PT says that they should be."""

import re
from functools import cache

from harness import baretrace
from traced import addresses, record_pt, script, winding_path

PERIOD = 1009
NEAR = ("jcc", "jmp", "call", "return")
KERNEL_HALF = 1 << 63

# A sample comes a little after its count, and PT and the counter differ over each int3.
SLACK = 100


def parse_samples(text):
    """From `script -F ip,brstack`, ours or perf's: each one's address and branches, newest last."""
    return [(int(line.split()[0], 16),
             [(int(source, 16), int(target, 16))
              for source, target in re.findall(r"0x(\w+)/0x(\w+)/", line)][::-1])
            for line in text.splitlines()]


def samples():
    return parse_samples(baretrace("script", "-G", "-F", "ip,brstack").stdout.decode())


def traced_branches():
    """Each one's kind, source and target."""
    return [(kind, int(source, 16), int(target, 16)) for kind, source, target in (
        re.fullmatch(r" *(\w+): +(\w+) +=> +(\w+) *", line).groups()
        for line in script("b", "-F", "event,ip"))]


@cache
def traced_path():
    """Of winding_path(): each instruction's address, and the kind of each near branch."""
    record_pt(winding_path())
    return ([int(address, 16) for address in addresses()],
            {(source, target): kind for kind, source, target in traced_branches() if kind in NEAR})


def is_sampled_at(address, instruction):
    """One that skids into the kernel stays there, or is given the end of the syscall or int3."""
    return 0 <= address - instruction <= 2 or address >= KERNEL_HALF


def assert_each_ends_the_path(found, depth, kinds=NEAR):
    """`found` are samples of winding_path(), one every PERIOD instructions of ring 3."""
    path, kind_of = traced_path()
    taken, taken_before = [], [0]
    for step in zip(path, path[1:]):
        taken += [step] * (kind_of.get(step) in kinds)
        taken_before.append(len(taken))

    assert len(found) >= len(path) // PERIOD - 1
    for number, (address, records) in enumerate(found, 1):
        nearby = range(number * PERIOD - SLACK, min(number * PERIOD + SLACK, len(path)))
        ends = [taken_before[at] for at in nearby if is_sampled_at(address, path[at])]
        assert records in [taken[max(end - len(records), 0):end] for end in ends], hex(address)
    assert sum(len(records) >= depth for _, records in found) > len(found) / 2
