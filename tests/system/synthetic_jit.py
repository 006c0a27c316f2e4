"""Synthetic traces of a runtime that writes a perf map or a jitdump."""

import struct
from collections import Counter

from harness import folded
from synthetic import FIRST_THREAD, MAPPING, MS, START, Synthetic

JIT_DATA, PERF_MAP, DUMP = 16, 1, 2
UNMAPPED, ANONYMOUS, EXECUTABLE = 0, 2, 7
CODE = 0x7000_0000
DUMP_HEADER = struct.pack("<6I2Q", 0x4a695444, 1, 40, 62, 0, FIRST_THREAD, 0, 0)


class Runtime(Synthetic):
    """A run with a megabyte of anonymous code. Each call takes a millisecond."""

    def __init__(self, **options):
        super().__init__(**options)
        self.offsets = Counter()
        self.memory(ANONYMOUS)

    def tick(self):
        self.now += MS
        return START + self.now - MS

    def memory(self, kind, size=1 << 20):
        self.add(MAPPING, self.tick(), FIRST_THREAD, CODE, size, 0, kind, EXECUTABLE * bool(kind),
                 b"", b"")

    def tell(self, data, kind=PERF_MAP, is_lost=False):
        time = self.tick()
        if not is_lost:
            self.add(JIT_DATA, time, time - START, kind, kind, FIRST_THREAD, 1, self.offsets[kind],
                     0, data)
        self.offsets[kind] += len(data)

    def name(self, name, offset=0):
        self.tell(f"{CODE + offset:x} 10 {name}\n")

    def run(self, count, offset=0):
        self.sample([CODE + offset + 1], count)

    def names(self):
        self.finish().write()
        return {stack[-1]: count for stack, count in folded().items()}


def load(time, name, offset=0, index=0):
    body = struct.pack("<2I4Q", FIRST_THREAD, FIRST_THREAD, CODE + offset, CODE + offset, 16, index)
    body += name.encode() + b"\0" + b"\x90" * 16
    return struct.pack("<2IQ", 0, 16 + len(body), time) + body
