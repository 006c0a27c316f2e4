"""Reads callgrind's format, as its manual describes it, and splits a trace file into frames."""

import re
import struct
from collections import Counter
from pathlib import Path

from synthetic import MAGIC

SYMBOLS = 112


class Callgrind:
    """Its costs are those of the last event, for `positions: instr line`."""

    def __init__(self, path):
        self.functions, self.instructions, self.lines = Counter(), Counter(), Counter()
        self.calls, self.inclusive = Counter(), Counter()
        names, now, position, calls = {}, {}, [0, 0], None
        for line in Path(path).read_text().splitlines():
            if match := re.match(r"(c?(?:ob|f[lien]))=\((\d+)\) ?(.*)", line):
                key = re.sub("f[ie]", "fl", match[1])
                now[key] = names.setdefault((key[-2:], match[2]), match[3])
            elif match := re.match(r"calls=(\d+)", line):
                calls = int(match[1])
            elif re.match(r"[-+*\d]", line):
                words = line.split()
                position = [moved(*pair) for pair in zip(position, words)]
                self.add(now, position, calls, int(words[-1]))
                calls = None

    def add(self, now, position, calls, cost):
        if calls is None:
            self.functions[now["fn"]] += cost
            self.instructions[now["fn"], position[0]] += cost
            self.lines[Path(now["fl"]).name, position[1]] += cost
        else:
            self.calls[now["fn"], now["cfn"]] += calls
            self.inclusive[now["fn"], now["cfn"]] += cost


def moved(last, word):
    if word == "*":
        return last
    return int(word, 0) + (last if word[0] in "+-" else 0)


def frames_of(path):
    """The type and the bytes of each."""
    content, at = Path(path).read_bytes(), len(MAGIC)
    while at < len(content):
        size = 20 + struct.unpack_from("<H", content, at + 12)[0]
        yield content[at + 3] & 0x7f, content[at:at + size]
        at += size


def size_without_code(path):
    return sum(len(frame) for kind, frame in frames_of(path) if kind != SYMBOLS)
