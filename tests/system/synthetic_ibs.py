"""Traces of IBS samples and allocations, each known, on two nodes with two CPUs each."""

import struct

from harness import workload
from synthetic import CPU, FIRST_THREAD, MAPPING, PROBE, START, Synthetic

IBS, NODE_MEMORY = 80, 81
IBS_OP, IBS_FETCH = 2, 3
FREE, MALLOC, CALLOC, REALLOC, MMAP = 1, 2, 3, 4, 7
UNMAPPED, ANONYMOUS = 0, 2
OPS, FETCHES, PROBES = 1, 2, 3
NODE_BYTES = 1 << 29

# CPUID 1 and 0x8000001b
SIGNATURES = {"amd:k10": (0x100f42, 0x1f), "amd:zen3": (0xa20f12, 0x3ff),
              "amd:zen4": (0xa60f12, 0xbff), "milan": (0xa00f11, 0x3ff)}

LOAD, STORE, L1_MISS, L2_MISS = 1, 2, 1 << 7, 1 << 20
ADDRESSES_VALID, EIGHT_BYTES = 3 << 17, 4 << 22
DRAM, REMOTE = 3, 1 << 4
LOCAL_LATENCY, REMOTE_LATENCY = 100, 300


def cpuid_of(part):
    signature, flags = SIGNATURES[part]
    ebx, edx, ecx = struct.unpack("<3I", b"AuthenticAMD")
    leaves = ((0, 1, ebx, ecx, edx), (1, signature, 0, 0, 0), (0x80000000, 0x8000001b, 0, 0, 0),
              (0x80000001, 0, 0, 1 << 10, 0), (0x8000001b, flags, 0, 0, 0))
    return b"".join(struct.pack("<6I", leaf, 0, *registers) for leaf, *registers in leaves)


class SyntheticIbs(Synthetic):
    """Thread n runs on CPU n, which is on node n % 2. Functions are twelve_stages.c's."""

    def __init__(self, part="amd:zen4", program=None, symbols_from=None, period=1000, **options):
        super().__init__(nodes=2, **options)
        self.event(OPS, IBS_OP, "ibs_op//")
        self.event(FETCHES, IBS_FETCH, "ibs_fetch//")
        self.event(PROBES, PROBE, "probe")
        self.add(IBS, period, 1000, 2, 0, 0, 0, 0, 0, 1)
        for cpu in range(4):
            self.add(CPU, cpu, cpu, cpu % 2, cpuid_of(part))
        for node in (0, 1):
            self.add(NODE_MEMORY, node * NODE_BYTES, NODE_BYTES, node)
        for thread in (1, 2, 3):
            self.thread(FIRST_THREAD + thread, f"worker{thread}")
        self.program = self.map(program or workload("twelve_stages.c", "-g0"),
                                symbols_from=symbols_from)

    def take(self, event, function, values, thread=0):
        self.sample(self.program.stack(f"main {function}"), thread=FIRST_THREAD + thread,
                    cpu=thread, event=event, values=values)

    def call(self, role, function, *arguments, result, thread=0, entered=None):
        self.take(PROBES, function, (role, *(*arguments, 0, 0)[:3], result,
                                     START + (entered or self.now)), thread)

    def malloc(self, function, start, size, **options):
        self.call(MALLOC, function, size, result=start, **options)

    def free(self, start):
        self.take(PROBES, "stage12", (FREE, start, 0, 0))

    def mmap(self, function, start, size):
        self.add(MAPPING, START + self.now, FIRST_THREAD, start, size, 0, ANONYMOUS, 3, b"", b"")
        self.take(PROBES, function, (MMAP, start, size, 0))

    def munmap(self, start, size):
        self.add(MAPPING, START + self.now, FIRST_THREAD, start, size, 0, UNMAPPED, 0, b"", b"")

    def access(self, address, kind=LOAD, thread=0, home=None, function="stage9", count=1):
        """It hits the L1, unless `home` names the node whose DRAM it goes to."""
        is_remote = home is not None and home != thread % 2
        data2, data3 = 0, kind | ADDRESSES_VALID | EIGHT_BYTES
        if home is not None:
            data2 = DRAM | REMOTE * is_remote
            data3 |= L1_MISS | L2_MISS | (REMOTE_LATENCY if is_remote else LOCAL_LATENCY) << 32
        physical = (home or 0) * NODE_BYTES + address % NODE_BYTES
        for _ in range(count):
            self.take(OPS, function,
                      (0, self.program[function], 0, data2, data3, address, physical, 0), thread)

    def fetch(self, function, control, count=1):
        for _ in range(count):
            self.take(FETCHES, function, (control, self.program[function], 0, 0))


HEAP = 0x10000000
MIB = 1 << 20


def known_accesses(**options):
    """stage1's block has 60 hits. stage2's has 30 remote loads, 8 local ones and 2 stores."""
    trace = SyntheticIbs(**options)
    trace.malloc("stage1", HEAP, 64)
    trace.malloc("stage2", HEAP + MIB, MIB)
    trace.access(HEAP + MIB, STORE, home=0, function="stage5", count=2)
    trace.access(HEAP + MIB + 64, home=0, function="stage5", count=8)
    trace.access(HEAP, function="stage6", count=60)
    trace.access(HEAP + MIB + 128, thread=1, home=0, function="stage7", count=30)
    trace.free(HEAP + MIB)
    return trace
