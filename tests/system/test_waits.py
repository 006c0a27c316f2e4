"""Time off the CPU. Expected times are the program's own readings of its clock, or arithmetic."""

import json
import lzma
import re
from collections import Counter
from pathlib import Path

import pytest

from board import LOG, boot_until_off, waiting_board
from harness import BUILD, ROOT, baretrace, folded, info, record, require, run, slow, workload
from perfetto_reader import ask_perfetto
from synthetic import FIRST_THREAD, MS, NOTE, START, Synthetic
from test_exports import fields
from test_processes import swept_after_the_last_job

OFF_CPU, WAKE_UP, THREAD_TIME, STATISTIC = 6, 7, 20, 2
CPU, SLEEP, PIPE = 0, 3, 4
BY_THREAD, BY_TIMER = 1, 3
OTHER_THREAD = FIRST_THREAD + 1


def program():
    return workload("waits.c", "-pthread")


def play(scene, *flags):
    """What the program said of itself, by thread and subject; and the summary."""
    result = record(program(), scene, flags=("--machine", "tcg", *flags))
    lines = [line.split() for line in result.stdout.decode().splitlines()]
    return {(thread, subject): int(ns) for thread, subject, ns in lines}, result.stderr


def waits(*flags):
    return json.loads(baretrace("report", "--waits", "--json", *flags).stdout)


def text(*words):
    return baretrace(*words).stdout.decode()


def functions(party):
    return [frame["function"] for frame in party["stack"]]


def row_in(report, function):
    [row] = [row for row in report["waits"]
             if any(function in functions(party) for party in row["waiters"])]
    return row


def weights(*flags):
    lines = text("export", "-f", "folded", "-o", "-", *flags).splitlines()
    return Counter({stack: int(ns) for stack, ns in (line.rsplit(" ", 1) for line in lines)})


def weight_in(stacks, name):
    return sum(weight for stack, weight in stacks.items() if name in stack.split(";"))


def assert_lives_add_up(report):
    for thread in report["threads"]:
        assert thread["on_cpu"] + thread["off_cpu"] == pytest.approx(thread["life"], rel=0.02)


@pytest.mark.parametrize("flags", [(), slow(("--cpus", 2)), slow(("--machine", "intel")),
                                   slow(("--transport", "serial", "--timer", "maskable"))])
def test_sleep_and_mutex_show_in_proportion_with_the_name_and_holder(flags):
    own, _ = play("sleep_and_lock", "--off-cpu", *flags)
    report = waits()
    sleep, lock = row_in(report, "nap"), row_in(report, "take_table")
    [holder] = lock["wakers"]

    assert (sleep["reason"], sleep["wakers"][0]["by"]) == ("sleep", "timer")
    assert (lock["reason"], lock["name"]) == ("lock", "table_lock")
    assert (holder["name"], holder["holder"]) == ("holder", True)
    assert "release_table" in functions(holder)
    assert re.search(r"lock: table_lock\n.* take_table .*\n.*held by holder/1001 .* release_table",
                     text("report", "--waits", "--percent-limit", 0))

    # Whatever the load, a wait lies between the readings around it, and the rest is on the CPU.
    first, second = report["threads"]
    off, both = weights("-e", "offcpu-time", "-t", FIRST_THREAD), weights("-e", "wall-time")
    asleep, locked_out = weight_in(off, "nap"), weight_in(off, "take_table")
    assert asleep <= own["waits", "sleep"] and locked_out <= own["waits", "lock"]
    assert asleep + locked_out >= (own["waits", "sleep"] + own["waits", "lock"] -
                                   own["waits", "on_cpu"])
    assert first["on_cpu"] + first["off_cpu"] >= own["waits", "life"]
    assert second["on_cpu"] + second["off_cpu"] >= own["holder", "life"]
    assert_lives_add_up(report)

    assert weight_in(both, "[off CPU: lock]") == sum(
        row["time"] for row in report["waits"] if row["reason"] == "lock")
    assert both.total() == pytest.approx(first["life"] + second["life"], rel=0.02)


@pytest.mark.full
def test_six_tenths_asleep_and_three_on_a_mutex_are_two_to_one():
    own, summary = play("sleep_and_lock", "--off-cpu")
    report = waits()
    holder = report["threads"][1]

    assert row_in(report, "nap")["time"] / row_in(report, "take_table")["time"] == pytest.approx(
        2, rel=0.1)
    assert holder["on_cpu"] + holder["off_cpu"] == pytest.approx(own["holder", "life"], rel=0.1)
    assert "the CPU was idle for" in summary


def test_each_wait_has_its_reason_and_its_waker():
    play("every_reason", "--off-cpu", "-F", 0)
    report = waits()
    by_name = {row["name"]: row for row in report["waits"]}

    for function, reason in ("read_pipe", "pipe"), ("read_socket", "socket"):
        row = row_in(report, function)
        assert (row["reason"], row["wakers"][0]["name"]) == (reason, "server")
        assert "feed" in functions(row["wakers"][0])
    assert {"poll", "join", "file fetch", "cpu"} <= {row["reason"] for row in report["waits"]}
    assert by_name["work_ready"]["reason"] == "condition"

    [lock] = [row for row in report["waits"] if row.get("object", {}).get("kind") == "heap"]
    assert re.fullmatch(r"account.lock in a block from open_account \(waits.c:\d+\)", lock["name"])

    [child] = [row for row in report["waits"] if row["reason"] == "child"]
    assert child["wakers"][0]["threads"] == [info()["processes"][1]["pid"]]

    timed = [row for row in report["waits"] if row["reason"] == "sleep"]
    assert {waker["by"] for row in timed for waker in row["wakers"]} <= {"timer"}
    assert "other" not in {row["reason"] for row in report["waits"]}
    assert_lives_add_up(report)


def test_threads_that_are_still_blocked_at_the_end_count_and_name_their_holders():
    play("deadlock", "--off-cpu=noheap", "-F", 0)
    report = waits()
    locks = {row["name"]: row for row in report["waits"] if row["unfinished"]}

    assert {name: (row["waiters"][0]["name"], row["wakers"][0]["name"])
            for name, row in locks.items()} == {"table_lock": ("second", "first"),
                                                "other_lock": ("first", "second")}
    assert min(row["time"] for row in locks.values()) >= 250 * MS
    assert_lives_add_up(report)


def test_only_the_part_of_a_wait_with_capture_on_counts():
    own, _ = play("gated", "--off-cpu", "--start-disabled", "-F", 0)
    row = row_in(waits(), "sleep_for_ever")

    assert row["reason"] == "signal" and 50 * MS <= row["time"] <= own["waits", "gate"]


@pytest.mark.full
def test_lost_waits_are_counted_with_their_time_and_lossless_loses_none():
    command = workload("round_trips.c", "-static", "-pthread"), "pipe", 3000
    flags = "--off-cpu", "--buffer", "4k", "--transport", "serial"

    assert "samples of wake-ups" in record(*command, flags=flags).stderr
    report = waits()
    seen = sum(thread["on_cpu"] + thread["off_cpu"] for thread in report["threads"])
    assert report["samples_lost"] and "the lost waits took" in text("report", "--waits")
    assert seen + report["time_lost"] == pytest.approx(
        sum(thread["life"] for thread in report["threads"]), rel=0.02)

    record(*command, flags=(*flags, "--lossless"))
    report = waits()
    assert not report["samples_lost"] and report["samples"] >= 2 * 3000


@pytest.mark.full
@pytest.mark.parametrize("cpus", [1, 3])
def test_log_of_a_baked_image_has_the_waits_with_or_without_a_service_cpu(cpus):
    baretrace("image", "-o", "lab.efi", "--after", "poweroff", "--off-cpu", "--",
              workload("waits.c", "-pthread", "-static"), "sleep_and_lock")
    boot_until_off(*LOG, "-kernel", "lab.efi", "-smp", cpus)
    baretrace("pull", "--image", "lab.efi", "console.log")
    report = waits()

    assert row_in(report, "take_table")["name"] == "table_lock"
    assert_lives_add_up(report)


@pytest.mark.full
def test_board_keeps_nothing_of_one_jobs_waits_for_the_next():
    with waiting_board() as line:
        job = workload("waits.c", "-pthread", "-static"), "deadlock"
        record(*job, flags=("--target", line.tty, "--off-cpu", "-e", "syscalls,page-faults"))
        assert_lives_add_up(waits())
        record(*job, flags=("--target", line.tty))

    assert [event["name"] for event in info()["events"]] == ["cpu-clock"]
    assert swept_after_the_last_job() == 0


@pytest.mark.full
def test_example_stands_in_line_for_its_lock_until_it_is_fixed():
    def time_locked_out(*arguments):
        record(BUILD / "examples/ledger", *arguments, flags=("--cpus", 4, "--off-cpu"))
        return sum(row["time"] for row in waits()["waits"] if row["name"] == "ledger_lock")

    assert time_locked_out("fixed") < time_locked_out() / 10


def test_page_faults_switches_and_syscalls_are_sampled_without_counters():
    play("software_events", "-e", "page-faults,context-switches,syscalls/period=10/")

    def events_in(event, function):
        return weight_in(weights("-e", event, "--period"), function)

    assert events_in("page-faults", "touch_pages") in (300, 301), "with its own code, perhaps"
    assert events_in("syscalls", "ask_for_parent") == 500
    assert events_in("context-switches", "give_way") >= 40
    assert [event["name"] for event in info()["events"]] == ["page-faults", "context-switches",
                                                             "syscalls"]


@pytest.mark.full
def test_summary_asks_for_more_cpus_where_three_threads_share_one():
    assert "--cpus 3 would help" in play("crowd")[1]
    assert "outnumbered" not in play("crowd", "--cpus", 3)[1]


@pytest.mark.parametrize("busy, queued, switches, advice", [
    (400, 0, 10, "the 4 CPUs were idle for 90% of the run; `record --off-cpu`"),
    (4000, 8000, 1000, "on average 12.0 could run, on 4; --cpus 12 would help"),
    (4000, 2500, 1_000_000, None),
    (3000, 0, 10, None),
])
def test_summary_and_report_judge_the_use_of_the_cpus(busy, queued, switches, advice):
    trace = Synthetic()
    trace.now = 1000 * MS
    for key, value in (("busy_time_ns", busy * MS), ("queued_time_ns", queued * MS),
                       ("context_switches", switches)):
        trace.add(NOTE, STATISTIC, value, key)
    for said in trace.finish().pull(), text("report"):
        assert advice in said if advice else not re.search("idle|outnumbered", said)


@pytest.fixture
def known():
    """One second. The first thread sleeps from 100 to 700 ms, and from 800 on reads a pipe, which
    the other fills at 900; it then lacks a CPU until 950. The other never waits once it runs.
    """
    trace = Synthetic()
    code = trace.map(program())
    trace.thread(OTHER_THREAD, "other", 750 * MS)
    trace.event(1, OFF_CPU, "offcpu-time")
    trace.event(2, WAKE_UP, "wake-ups")

    def wait(stack, start, runnable, end, reason, ending, waker=0, thread=FIRST_THREAD):
        trace.sample(code.stack(stack), thread=thread, event=1, time=end * MS,
                     period=(end - start) * MS,
                     values=(reason, 0, 0, ending, waker, (end - runnable) * MS, 0))

    trace.sample(code.stack("main spin"), time=50 * MS)
    wait("main nap", 100, 700, 700, SLEEP, BY_TIMER)
    wait("serve", 750, 750, 800, CPU, BY_THREAD, FIRST_THREAD, OTHER_THREAD)
    trace.sample(code.stack("serve feed"), thread=OTHER_THREAD, event=2, time=900 * MS,
                 values=(FIRST_THREAD,))
    wait("main read_pipe", 800, 900, 950, PIPE, BY_THREAD, OTHER_THREAD)
    trace.add(THREAD_TIME, FIRST_THREAD, START, START + 1000 * MS, 250 * MS, 750 * MS)
    trace.add(THREAD_TIME, OTHER_THREAD, START + 750 * MS, START + 950 * MS, 150 * MS, 50 * MS)
    trace.now = 1000 * MS
    trace.finish().write()


def in_ms(pairs):
    return {key: round(ns / MS) for key, ns in pairs}


@pytest.mark.parametrize("flags, expected", [
    ((), {"sleep": 600, "pipe": 100, "cpu": 100}),
    (("--time", "0.5,0.85"), {"sleep": 200, "pipe": 50, "cpu": 50}),
    (("--thread", "other"), {"cpu": 50}),
    (("--top", 1), {"sleep": 600}),
])
def test_waits_are_split_at_the_wake_up_and_cut_to_the_filter(known, flags, expected):
    assert in_ms((row["reason"], row["time"]) for row in waits(*flags)["waits"]) == expected


def test_flame_graphs_show_time_on_the_cpu_off_it_or_both(known):
    assert [event["kind"] for event in info()["events"]] == ["timer", "off_cpu", "wake_up"]
    assert folded() == {("main", "spin"): 1}
    assert in_ms(weights("-e", "offcpu-time", "--time", "0.5,").items()) == {
        "main;nap": 200, "main;read_pipe": 150, "serve": 50}
    assert in_ms(weights("-e", "wall-time").items()) == {
        "main;spin": 250, "main;nap;[off CPU: sleep]": 600, "main;read_pipe;[off CPU: pipe]": 100,
        "main;read_pipe;[off CPU: runnable]": 50, "serve;[off CPU: runnable]": 50, "[unknown]": 150}
    assert weights("-e", "cpu-clock,offcpu-time") == weights("-e", "wall-time")
    assert "600 ms, 50.00%" in text("export", "-f", "svg", "-e", "wall-time", "-o", "-")


def test_perfetto_export_has_an_arrow_for_each_wake_up_by_a_thread(known):
    packets = map(fields, fields(baretrace("export", "-f", "perfetto", "-o", "-").stdout)[1])
    ends = [(end, round(packet[8][0] / MS)) for packet in packets
            for event in map(fields, packet[11]) for end in (47, 48) if event[end]]

    assert ends == [(47, 750), (48, 800), (47, 900), (48, 950)]


@pytest.mark.full
def test_perfetto_itself_finds_the_states_the_wakers_and_the_arrows():
    play("sleep_and_lock", "--off-cpu", "--cpus", 2)
    report = waits()
    states, wakers, slices, arrows = ask_perfetto(
        "select tid, state = 'Running', sum(dur) from thread_state join thread using (utid) "
        "where dur > 0 and tid > 0 and state != 'X' group by 1, 2",
        "select woken.tid, waker.tid from thread_state s join thread woken using (utid) "
        "join thread waker on waker.utid = s.waker_utid",
        "select name, dur from slice where name = 'lock: table_lock'",
        "select a.name, b.name from flow join slice a on a.id = slice_out "
        "join slice b on b.id = slice_in")

    assert {(thread, running): ns for thread, running, ns in states} == pytest.approx(
        {(thread["thread"], running): thread[key] for thread in report["threads"]
         for running, key in enumerate(("off_cpu", "on_cpu"))}, rel=0.001, abs=1000)
    assert (FIRST_THREAD, OTHER_THREAD) in wakers
    assert slices == [("lock: table_lock", row_in(report, "take_table")["time"])]
    assert ("wakes waits/1000", "woken by holder/1001") in arrows


@pytest.mark.full
def test_perf_reads_offcpu_time_with_its_periods(known):
    baretrace("export", "-f", "perf", "-e", "offcpu-time", "-o", "perf.data")
    lines = run(require("perf"), "script", "-G", "-F", "period,event").stdout.decode().split()

    assert lines == [word for ms in (600, 50, 150) for word in (str(ms * MS), "offcpu-time:")]


def test_waits_of_a_trace_that_has_none_are_refused():
    Synthetic().finish().write()
    assert "with --off-cpu" in baretrace("report", "--waits", status=125).stderr
    assert "no effect" in baretrace("report", "--waits", "--callers", status=125).stderr


@pytest.mark.full
def test_board_of_format_1_is_refused_by_name():
    Path("kept.efi").write_bytes(lzma.decompress((ROOT / "tests/format1/lab.efi.xz").read_bytes()))
    with waiting_board(image="kept.efi") as line:
        for flags, name in (("--off-cpu",), "--off-cpu"), (("-e", "syscalls"), "sampling of"):
            result = record("true", flags=("--target", line.tty, *flags), status=125)
            assert f"too old for {name}" in result.stderr
