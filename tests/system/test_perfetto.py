"""The Perfetto export, as Perfetto's own trace processor reads it."""

import os

import pytest

from harness import baretrace, info, workload
from perfetto_reader import ask_perfetto
from synthetic import MS, Synthetic
from synthetic_ibs import known_accesses
from synthetic_processes import known_family
from test_exports import PerfettoTrace
from test_report import known_run
from traced import ROUNDS, calls, record_pt, scenes, winding_path

ROWS = 250
CUT = "[deeper calls are left out]"
SLICES_BY_NAME = "select name, count(*) from slice group by 1"

# A thread's charts are tracks under its own.
SLICES_BY_THREAD = """select tid, slice.name, ts, dur, depth from slice
    join track on track.id = track_id join thread_track on thread_track.id = track.parent_id
    join thread using (utid)"""


def deep_samples(levels):
    trace = Synthetic()
    program = trace.map(workload("deep_calls.c"))
    trace.sample(program.stack("main" + " descend" * levels + " bottom"), 3)
    trace.sample(program.stack("main after"), 2)
    trace.finish().write()


@pytest.mark.parametrize("levels, is_cut", [(ROWS - 2, False), (ROWS - 1, True), (1000, True)])
def test_timeline_is_cut_below_250_rows_and_says_so(levels, is_cut):
    deep_samples(levels)
    result = baretrace("export", "--format", "perfetto", "-o", "-")
    timeline = PerfettoTrace(result.stdout)
    deepest = max((names for _, names, _, _ in timeline.slices), key=len)

    assert deepest == "main" + (" descend" * (ROWS - 1) + " " + CUT if is_cut else
                                " descend" * levels + " bottom")
    assert ("main after", 4 * MS, 6 * MS) in [each[1:] for each in timeline.slices]
    assert not any(timeline.open.values())
    assert (f"{ROWS} rows" in result.stderr) == is_cut
    assert max(len(stack.split()) for _, stack in timeline.samples) == levels + 2


@pytest.mark.full
def test_deep_samples_keep_their_times_and_whole_stacks():
    deep_samples(600)
    slices, [(deepest,)] = ask_perfetto(SLICES_BY_THREAD,
                                        "select max(depth) from stack_profile_callsite")

    assert {(1000, "main", MS, 5 * MS, 0), (1000, CUT, MS, 3 * MS, ROWS),
            (1000, "after", 4 * MS, 2 * MS, 1)} <= set(slices)
    assert deepest == 601


@pytest.mark.full
def test_deep_calls_end_and_those_after_them_keep_their_row():
    record_pt(workload("deep_calls.c"), 300)
    rows, = ask_perfetto("select name, count(*), min(depth) from slice group by 1")
    found = {name: (count, depth) for name, count, depth in rows}
    below_main = found["main"][1] + 1

    assert found["descend"] == (ROWS - below_main, below_main)
    assert (found[CUT], found["after"]) == ((1, ROWS), (1, below_main))


@pytest.mark.full
def test_samples_and_flame_charts_are_on_their_threads():
    known_run()
    slices, samples = ask_perfetto(SLICES_BY_THREAD, """
        select thread.name, frame.name, count(*) from perf_sample join thread using (utid)
        join stack_profile_callsite site on site.id = callsite_id
        join stack_profile_frame frame on frame.id = frame_id group by 1, 2""")

    assert {(1000, "sixty", MS, 60 * MS, 1), (1000, "thirty", 61 * MS, 30 * MS, 1),
            (1001, "ten", 91 * MS, 10 * MS, 3)} <= set(slices)
    assert set(samples) == {("prog", "burn", 80), ("prog", "thirty", 10), ("worker", "burn", 10)}


@pytest.mark.full
def test_processes_have_their_parents_commands_and_samples():
    known_family().write()
    processes, = ask_perfetto("""
        select process.pid, parent.pid, coalesce(process.cmdline, process.name), count(*)
        from perf_sample join thread using (utid) join process using (upid)
        left join process parent on parent.upid = process.parent_upid group by 1""")

    assert processes == [(1000, None, "./left", 1), (1001, 1000, "./right 'a b'", 2 + 4 + 8),
                         (1003, 1001, "./right 'a b'", 16), (1004, 1000, "./right", 32 + 64)]


@pytest.mark.full
def test_samples_arrive_although_the_first_event_has_none():
    known_accesses().finish().write()

    assert ask_perfetto("select count(*) from perf_sample") == [[(info()["samples"],)]]


@pytest.mark.full
def test_calls_of_two_threads_in_both_rings_are_each_on_their_own():
    record_pt(scenes(), "threads", terms="user,kernel", flags=("--cpus", 2))
    leaves, = ask_perfetto(f"""select tid, name, count(*) from ({SLICES_BY_THREAD})
                               where name in ('left', 'right') group by 1, 2""")

    assert leaves == [(1001, "left", ROUNDS), (1002, "right", ROUNDS)]


@pytest.mark.full
def test_gaps_are_marked_and_end_their_slices():
    record_pt(winding_path(), terms="psb_period=0",
              env={**os.environ, "BARETRACE_VPMU": "pt-overflow=5000"})
    slices = dict(*ask_perfetto(SLICES_BY_NAME))

    assert slices["gap: the processor's packet buffer overflowed"] == info()["pt_gaps"] > 2
    assert slices["collatz"] >= calls()["collatz"] > 0
