"""Writes traces whose every sample is known, from docs/stream-format.md and real ELF files."""

import ctypes
import struct
import zlib
from pathlib import Path

from harness import baretrace, run

RUN, CPU, EVENT, THREAD, MAPPING, SAMPLES, TOTALS, NOTE, STACK_DUMP, EXIT, PANIC, END = range(1, 13)
MACHINE, SERVED, VIOLATION, SEAL = 105, 106, 107, 113
TIMER, COUNTER, PROBE = 0, 1, 4
WHOLE, CUT = 0, 1
MAGIC = b"BARETRC\n"
START = 1 << 30  # the TSC runs at 1 GHz, so ticks are ns
MS = 1_000_000
FIRST_THREAD = 1000
SAMPLES_A_FRAME = 20


class Hash(ctypes.Structure):
    _fields_ = [("low", ctypes.c_uint64), ("high", ctypes.c_uint64)]


def content_hash(content):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_128bits
    function.restype = Hash
    value = function(content, ctypes.c_size_t(len(content)))
    return struct.pack(">QQ", value.high, value.low)


def number(value):
    coded = bytearray()
    while value >= 0x80:
        coded.append(value & 0x7f | 0x80)
        value >>= 7
    return bytes(coded) + bytes([value])


def difference(value):
    value = (value + 2**63) % 2**64 - 2**63
    return number(2 * value if value >= 0 else -2 * value - 1)


def members(*values):
    values = [value.encode() if isinstance(value, str) else value for value in values]
    return b"".join(number(len(v)) + v if isinstance(v, bytes) else number(v) for v in values)


def frame(kind, sequence, payload, from_host=False, version=1, run_id=7):
    header = struct.pack("<2sBBIIH", b"\xb7T", version, kind | from_host << 7, run_id, sequence,
                         len(payload))
    body = header + struct.pack("<H", zlib.crc32(header) & 0xffff) + payload
    return body + struct.pack("<I", zlib.crc32(body))


def code_samples(samples):
    """One self-contained payload. Each sample spells out all its fields and its whole stack."""
    payload, lanes, literal = bytearray([0x80]), {}, 0
    for time, stack, thread, cpu, event, period, end, kernel_depth, values in samples:
        last_time, interval, last_period, depth, before = lanes.get(cpu % 16, (0, 0, 0, 0, ()))
        time >>= 6
        payload += b"\x7f" if values else b"\x3f"
        payload += number(cpu) + difference(time - last_time - interval) + number(thread)
        payload += bytes([event]) + difference(period - last_period)
        payload += number(kernel_depth << 3 | end) + b"\xff" + number(depth) + number(len(stack))
        for address in stack:
            payload += b"\0" + difference(address - literal)
            literal = address
        if values:
            payload += bytes([len(values)])
        for value, last in zip(values, [*before, *[0] * len(values)]):
            payload += difference(value - last)
        lanes[cpu % 16] = (time, time - last_time if last_time else 0, period, len(stack), values)
    return bytes(payload)


class Mapped:
    """An ELF file at an address. `file[name]` is an address inside that function."""

    def __init__(self, path, base, symbols_from=None):
        self.path, self.base, self.content = Path(path).resolve(), base, Path(path).read_bytes()
        listing = run("nm", "--defined-only", symbols_from or path).stdout.decode().splitlines()
        self.symbols = {line[19:]: int(line[:16], 16) for line in listing}

    def __getitem__(self, name):
        return self.base + self.symbols[name] + 1

    def stack(self, names):
        return [self[name] for name in names.split()]

    def code_segments(self):
        table, = struct.unpack_from("<Q", self.content, 32)
        count, = struct.unpack_from("<H", self.content, 56)
        for index in range(count):
            kind, flags, offset, address, _, size = struct.unpack_from(
                "<IIQQQQ", self.content, table + 56 * index)
            if kind == 1 and flags & 1:
                slack = address % 4096
                yield self.base + address - slack, size + slack, offset - slack


class Synthetic:
    """A run, built up by calls. Times are ns from its start, and stacks go from root to leaf."""

    def __init__(self, command=b"prog\0", name="prog", kernel_build_id=b"", nodes=1):
        self.messages, self.pending, self.sent, self.now = [], [], {}, MS
        self.add(RUN, 10**9, START, 1_700_000_000 * 10**9, 4, 1, nodes, 1 << 30, 1 << 29,
                 0, 0, 0, 0, 0, kernel_build_id, command, "/work", 0, 1)
        self.event(0, TIMER, "cpu-clock")
        self.thread(FIRST_THREAD, name)

    def add(self, kind, *values):
        self.flush()
        self.messages.append((kind, members(*values)))

    def event(self, event, kind, name):
        self.sent[event] = 0
        self.add(EVENT, event, kind, 1000, 0, name, "a test")

    def thread(self, thread, name, time=0, renamed=False):
        self.add(THREAD, START + time, thread, int(renamed), 0, name)

    def map(self, path, base=0x5555_0000_0000, time=0, **options):
        file = Mapped(path, base, **options)
        for start, size, offset in file.code_segments():
            self.add(MAPPING, START + time, FIRST_THREAD, start, size, offset, 1, 5,
                     bytes(file.path), content_hash(file.content))
        return file

    def sample(self, stack, count=1, thread=FIRST_THREAD, cpu=0, event=0, period=MS, end=WHOLE,
               time=None, values=()):
        """Unless given a time, each sample comes a millisecond after the last."""
        kernel_depth = sum(address >> 63 for address in stack)
        for _ in range(count):
            self.pending.append((START + (self.now if time is None else time), stack, thread, cpu,
                                 event, period, end, kernel_depth, values))
            self.now += MS
            self.sent[event] += 1
            if len(self.pending) == SAMPLES_A_FRAME:
                self.flush()

    def flush(self):
        if self.pending:
            self.messages.append((SAMPLES, code_samples(self.pending)))
            self.pending = []

    def finish(self, filtered=0, lost=0, ending=(0, 0, FIRST_THREAD, 0, 0, b"", "")):
        for event, sent in self.sent.items():
            self.add(TOTALS, START + self.now, event, sent + filtered + lost, sent, filtered, lost)
        self.add(EXIT, START + self.now, *ending)
        self.add(END, START + self.now)
        return self

    def frames(self):
        return [frame(kind, index, payload) for index, (kind, payload) in enumerate(self.messages)]

    def write(self, path="baretrace.data", frames=None, pmu=0):
        """A whole trace that carries no symbols, so they come from the recorded paths."""
        Path(path).write_bytes(MAGIC + frame(MACHINE, 0, members(pmu, "test", "shm"), True) +
                               b"".join(frames or self.frames()) + frame(SEAL, 0, b"", True))
        return path

    def pull(self, path="baretrace.data"):
        """The trace as the command itself finishes it. Returns the summary."""
        return baretrace("pull", "-o", path, "-", input=b"".join(self.frames())).stderr
