"""The model's short cuts change no count: against a plain model, and against counts on record."""

from collections import Counter, defaultdict

import pytest

from counting import stat_rows
from harness import ROOT, workload

COUNT_IN_RING_0 = 1 << 17 | 1 << 22
WINDOW, TABLES, FRAMES, FRAME_COUNT = 1 << 30, 0x60000, 0x1000000, 1536
MULTIPLIER, ROUNDS, STEPS = 6364136223846793005, 10, 10_000
STACK = 0x50000

# The control and the count of each counter.
COUNTERS = {"intel:skylake": [(0x186 + i, 0x4c1 + i) for i in range(4)],
            "amd:zen3": [(0xc0010200 + 2 * i, 0xc0010201 + 2 * i) for i in range(6)]}

# Each event's code, and its count by an earlier plugin that took no short cuts (commit ad5f20a).
# The first four of each profile start with empty caches.
ON_RECORD = {
    "intel:skylake": {
        "loads": (0x81d0, 74914), "stores": (0x82d0, 49922), "L1 misses": (0x0151, 59759),
        "loads that hit L1": (0x01d1, 30311), "cycles": (0x003c, 7511753),
        "branch misses": (0x00c5, 77594), "conditional": (0x01c4, 250132),
        "taken": (0x20c4, 256543), "calls": (0x02c4, 11), "returns": (0x08c4, 11),
        "loads and stores": (0x83d0, 125163), "code misses": (0x0283, 6432),
        "L2 references": (0xff24, 66753), "L2 misses": (0x3f24, 44406), "L3 misses": (0x412e, 6560),
        "loads that miss L1": (0x08d1, 45343), "loads that miss L2": (0x10d1, 29462),
        "loads that miss L3": (0x20d1, 4026), "load walks": (0x0e08, 9374),
        "store walks": (0x0e49, 3174), "code walks": (0x0e85, 10),
        "starved slots": (0x019c, 827120),
    },
    "amd:zen3": {
        "loads": (0x0129, 74914), "stores": (0x0229, 49922), "L1 misses": (0xc860, 59759),
        "TLB misses": (0xff45, 37577), "cycles": (0x0076, 9625336),
        "branch misses": (0x00c3, 78184), "walks": (0xf045, 12331), "fetches": (0x0080, 431638),
        "code misses": (0x0081, 6432), "L2 misses": (0x0964, 44100),
        "front-end stalls": (0x0287, 1373430), "back-end stalls": (0x0187, 4256525),
    },
}


class Cache:
    def __init__(self, sets, ways):
        self.set_count, self.ways, self.sets = sets, ways, defaultdict(list)

    def misses(self, number):
        recent = self.sets[number % self.set_count]
        missed = number not in recent
        recent[:] = [number, *(other for other in recent if other != number)][:self.ways]
        return missed


def plain_counts():
    """What docs/virtual-pmu.md says of the first level, for the first call of `wander`."""
    counts, cache, tlb = Counter(), Cache(64, 8), Cache(16, 4)
    frames = [FRAMES + page % FRAME_COUNT * 4096 for page in range(2048)]

    def access(address, *kinds):
        page, offset = divmod(address - WINDOW, 4096)
        missed = cache.misses((frames[page] + offset if page >= 0 else address) // 64)
        counts.update(kinds)
        counts["L1 misses"] += missed
        counts["loads that hit L1"] += "loads" in kinds and not missed
        counts["TLB misses"] += tlb.misses(address >> (12 if page >= 0 else 21))

    access(STACK - 8, "stores")
    random = 1
    for rounds_left in range(ROUNDS, 0, -1):
        for _ in range(STEPS):
            random = (random * MULTIPLIER + 1) % 2**64
            kinds = (["loads"], ["loads"], ["stores"], ["loads", "stores"])[random >> 59 & 3]
            access(WINDOW + (random >> 32 & (512 << 2 * (random >> 61)) - 8), *kinds)
        access(STACK - 16, "stores")
        access(STACK - 16, "loads")
        access(TABLES, "stores")
        frames[0] = FRAMES + (FRAME_COUNT + rounds_left) * 4096
        tlb.sets.clear()
    access(STACK - 8, "loads")
    return counts


def measure(bare, profile):
    """Calls `wander` once for each bank of events."""
    names = ("WINDOW", "TABLES", "FRAMES", "FRAME_COUNT", "MULTIPLIER", "ROUNDS", "STEPS")
    body = [*(f"{name} equ {globals()[name]}" for name in names),
            f'%include "{ROOT}/tests/vpmu/wander.asm"', "align 64"]
    counters, codes = COUNTERS[profile], [code for code, _ in ON_RECORD[profile].values()]
    for first in range(0, len(codes), len(counters)):
        bank = list(zip(counters, codes[first:]))
        body += [f"write_msr {count}, 0" for (_, count), _ in bank]
        body += [f"write_msr {control}, {code | COUNT_IN_RING_0}" for (control, _), code in bank]
        body += ["call wander", *(f"write_msr {control}, 0" for (control, _), _ in bank)]
        body += [f"read_msr {count}\nresult rax" for (_, count), _ in bank]
    run = bare("\n".join(body), profile)
    assert not run.violations
    return dict(zip(ON_RECORD[profile], run.results, strict=True))


@pytest.mark.parametrize("profile", ON_RECORD)
def test_counts_are_those_of_a_plain_model_and_those_on_record(bare, profile):
    counts, plain = measure(bare, profile), plain_counts()
    first_level = list(counts)[:4]

    assert [counts[name] for name in first_level] == [plain[name] for name in first_level]
    assert counts == {name: count for name, (_, count) in ON_RECORD[profile].items()}


def test_line_that_another_cpu_has_written_misses_each_time():
    rounds, lines = 50, 200
    program = workload("hand_over.c", "-static", "-pthread")
    rows = stat_rows(program, flags=("--machine", "intel", "--cpus", 2, "-A", "-e",
                                     "L1-dcache-load-misses:u"))

    assert rounds * lines <= int(rows[1][1]) < 2 * rounds * lines
