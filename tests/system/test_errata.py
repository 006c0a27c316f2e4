"""What the kernel loads into the counters of parts with errata, by the virtual PMU's log."""

from pathlib import Path

import pytest

from counting import INSTRUCTIONS, counted, known_loop, samples_by
from harness import record

PREC_DIST = "r01c0:u"
COUNTER_1 = ("0xc2", "0x4c2")  # the only one that counts it
COUNTER_RANGE = 1 << 48


def loads_while_sampling(monkeypatch, skid, *command, flags):
    """How many events before its overflow the counter was put, at each write."""
    log = Path("registers.log").resolve()
    monkeypatch.setenv("BARETRACE_VPMU", f"skid={skid},log={log}")
    record(*command, flags=("--machine", "intel:broadwell", "-e", PREC_DIST, *flags))
    accesses = (line.split()[1:] for line in log.read_text().splitlines())
    return [COUNTER_RANGE - int(value, 16) for instruction, register, value in accesses
            if instruction == "wrmsr" and register in COUNTER_1 and int(value, 16)]


def breaking_bdm11_or_bdm55(loads):
    return [load for load in loads if load < 128 or load % 64]


@pytest.mark.parametrize("skid", [0, 950])
def test_broadwell_gets_only_loads_that_it_can_take_and_loses_no_event(skid, monkeypatch):
    period = 1000
    loads = loads_while_sampling(monkeypatch, skid, known_loop(), flags=("-c", period))
    assert len(loads) > 100 and not breaking_bdm11_or_bdm55(loads)
    weight = sum(int(weight) * n for weight, n in samples_by("period").items())
    # The last period may end within the last load's excess.
    assert INSTRUCTIONS // period - weight / period in (0, 1)


def test_progress_moves_with_its_thread_whatever_was_added_to_a_load(monkeypatch):
    turns, period = 500_000, 5000  # the rest of a thread's work is less than one period
    loads = loads_while_sampling(monkeypatch, 0, *counted("shares", turns),
                                 flags=("--cpus", 1, "-c", period))
    assert loads and not breaking_bdm11_or_bdm55(loads)
    by_thread = samples_by("tid")
    for n in 1, 2, 3, 4:
        assert by_thread[str(1000 + n)] == 2 * n * turns // period


def test_steered_periods_keep_to_the_rule(monkeypatch):
    loads = loads_while_sampling(monkeypatch, 0, known_loop(), flags=("-F", 5000))
    assert loads and not breaking_bdm11_or_bdm55(loads)
