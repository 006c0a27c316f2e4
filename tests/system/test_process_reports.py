"""Every reader on traces of several processes, in which each sample is known."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from harness import ROOT, baretrace, folded, info
from synthetic import FIRST_THREAD, MAPPING, SAMPLES, THREAD, frame
from synthetic_ibs import HEAP, STORE
from synthetic_processes import PROCESS, SPACE, Family, IbsFamily, known_family
from test_exports import PerfettoTrace, our_rows, perf, perf_counts, pprof
from test_html import click_frame, first_row, opened

LEFT, RIGHT = 1 + 2 + 32, 4 + 8 + 16 + 64
BY_PROCESS = {1000: 1, 1001: 2 + 4 + 8, 1003: 16, 1004: 32 + 64}


def counts(*flags):
    return {row["name"]: row["self"] for row in our_rows(*flags) if row["self"]}


def test_programs_at_the_same_addresses_keep_their_names_when_their_files_are_gone():
    trace = known_family()
    assert trace.left["left_work"] == trace.right["right_work"]
    trace.pull()
    os.remove("left")
    os.remove("right")
    assert counts() == {"left_work": LEFT, "right_work": RIGHT}
    assert folded() == {("left", "main", "left_work"): LEFT, ("right", "main", "right_work"): RIGHT}
    assert re.search(r"right_crash.*\n.* main ", baretrace("info").stdout.decode())
    assert f"right ({RIGHT} samples" in baretrace("export", "-fsvg", "-o-").stdout.decode()


@pytest.mark.parametrize("keys, expected", [
    ("pid", {"left/1000": 1, "right/1001": 14, "right/1003": 16, "right/1004": 96}),
    ("pid,comm", {"left/1000": 1, "left/1001": 2, "right/1001": 4, "worker/1001": 8,
                  "right/1003": 16, "left/1004": 32, "right/1004": 64}),
    ("comm", {"left": LEFT, "right": RIGHT - 8, "worker": 8}),
    ("program", {"left": LEFT, "right": RIGHT})])
def test_sort_keys(keys, expected):
    known_family().write()
    assert counts("--sort", keys) == expected


def test_pid_selects_in_every_reader():
    known_family().write()
    assert counts("--pid", "1001,1000") == {"left_work": 3, "right_work": 12}
    assert counts("--pid", "right") == {"right_work": RIGHT}
    lines = baretrace("script", "-G", "-F", "comm,pid,tid,sym", "--pid", 1001).stdout.decode()
    assert [line.split() for line in lines.splitlines()] == (
        2 * [["left", "1001/1001", "left_work"]] + 4 * [["right", "1001/1001", "right_work"]] +
        8 * [["worker", "1001/1002", "right_work"]])
    change = json.loads(baretrace("diff", "--json", "--pid", 1003, *2 * ["baretrace.data"]).stdout)
    assert [(row["name"], row["new"]) for row in change["rows"]] == [("right_work", 16)]
    assert baretrace("export", "-ffolded", "-o-", "--pid", 1003).stdout == (
        b"right;main;right_work 16\n")
    timeline = PerfettoTrace(baretrace("export", "-fperfetto", "-o-", "--pid", 1003).stdout)
    assert timeline.samples == {(1003, "main right_work"): 16}


def test_a_fork_inherits_as_of_its_time_and_one_program_is_no_root():
    trace = Family()
    early = trace.fork()
    trace.map_code(FIRST_THREAD, 0, trace.right)  # as dlopen might, over the same addresses
    late, grandchild = trace.fork(), trace.fork(early)
    for thread, count in (FIRST_THREAD, 1), (early, 2), (late, 4), (grandchild, 8):
        trace.work(thread, count)
    trace.finish().write()
    assert folded() == {("main", "left_work"): 2 + 8, ("main", "right_work"): 1 + 4}


def test_a_thread_that_is_not_the_first_execs_within_its_process():
    trace = Family()
    trace.work(trace.exec(trace.start_thread(FIRST_THREAD, "worker"), trace.right), 5)
    trace.finish().write()
    assert counts("--pid", FIRST_THREAD) == {"right_work": 5}
    assert [(p["pid"], p["execs"]) for p in info()["processes"]] == [(1000, ["./left", "./right"])]
    assert perf_counts() == {"[.] right_work": 5}


def test_descriptions_may_come_last_and_backwards():
    trace = known_family()
    described = [m for m in trace.messages if m[0] in (THREAD, MAPPING, SPACE, PROCESS)]
    trace.write("in_order.data")
    trace.messages = [m for m in trace.messages if m not in described] + 2 * described[::-1]
    trace.write()
    assert folded() == folded("in_order.data")
    assert info()["processes"] == info("in_order.data")["processes"]


def test_a_lost_description_leaves_samples_unnamed_and_never_misnamed():
    trace = Family()
    child = trace.fork()
    trace.work(trace.exec(child, trace.right), 2)
    trace.work(trace.fork(child), 4)
    trace.exit(child)
    frames = trace.finish().frames()
    kinds = [kind for kind, _ in trace.messages]
    unnamed = set()
    for first in range(kinds.index(SPACE), len(frames) - 3):
        for last in range(first, min(first + 3, len(frames) - 3)):
            trace.write(frames=[sealed for index, sealed in enumerate(frames)
                                if not first <= index <= last or kinds[index] == SAMPLES])
            found = counts()
            assert set(found) <= {"right_work", "[unknown]"}, (first, last)
            unnamed.add(found.get("[unknown]", 0))
    assert unnamed == {0, 2, 4, 6}


def test_info_and_the_summary_tell_of_each_process():
    summary = known_family().pull()
    assert "4 processes ran" in summary
    assert "process 1003 (right) was killed by SIGSEGV" in summary
    assert re.search(r"still running when the first ended.*: 1004 \(right\)\n", summary)
    assert [(p["pid"], p["parent"], p["command"], p["exit_status"], p["exit_cause"])
            for p in info()["processes"]] == [
        (1000, 0, "./left", 0, "exited"), (1001, 1000, "./right 'a b'", 3, "exited"),
        (1003, 1001, "./right 'a b'", 139, "signalled"), (1004, 1000, "./right", None, "outlived")]
    assert info()["processes"][2]["crash"]["stack"] == ["right_crash", "main"]
    tree = re.findall(r"^ +(100\d) .* (\w+)  ( *\./.*)", baretrace("info").stdout.decode(), re.M)
    assert tree == [("1000", "0", "./left"), ("1001", "3", "  ./right 'a b'"),
                    ("1003", "SIGSEGV", "    ./right 'a b' (fork)"),
                    ("1004", "outlived", "  ./right")]


def test_a_child_that_was_told_to_end_did_not_crash():
    trace = Family()
    for number in signal.SIGPIPE, signal.SIGTERM, signal.SIGKILL:
        trace.kill(trace.fork(), number)
    assert "killed" not in trace.finish().pull()


def test_a_trace_from_before_processes_has_one():
    trace, = (ROOT / "tests" / "format1").glob("*.data")
    facts = info(trace)
    process, = facts["processes"]
    assert (process["pid"], process["parent"]) == (1000, 0)
    assert all(process[key] == facts[key] for key in ("command", "exit_status"))


@pytest.mark.parametrize("change, version", [
    (lambda trace: None, 1), (Family.fork, 2), (lambda trace: trace.fork(shares_space=True), 2),
    (lambda trace: trace.exec(FIRST_THREAD, trace.right), 2)])
def test_only_a_trace_that_a_reader_of_version_1_would_misread_has_version_2(change, version):
    trace = Family()
    change(trace)
    trace.finish().pull()
    fence = frame(SPACE, 0, b"", from_host=True, version=2)
    assert Path("baretrace.data").read_bytes().count(fence) == version - 1
    assert info()["format_version"] == version and info()["complete"]


def test_perf_and_perfetto_show_the_same_processes():
    known_family().write()
    assert perf_counts() == {"[.] left_work": LEFT, "[.] right_work": RIGHT}
    assert perf_counts("comm") == {"left": LEFT, "right": RIGHT - 8, "worker": 8}
    pids = perf("script", "-F", "pid").split()
    assert {int(pid): pids.count(pid) for pid in pids} == BY_PROCESS
    tasks = perf("script", "--show-task-events", "-F", "pid")
    assert re.findall(r"FORK\((\d+):(\d+)\):\((\d+)", tasks) == [
        ("1001", "1001", "1000"), ("1001", "1002", "1001"), ("1003", "1003", "1001"),
        ("1004", "1004", "1000")]
    assert re.findall(r"COMM exec: (\S+)", tasks) == ["right:1001/1001", "right:1004/1004"]
    assert sorted(re.findall(r"EXIT\(\d+:(\d+)", tasks)) == [str(id) for id in range(1000, 1005)]

    timeline = PerfettoTrace(baretrace("export", "--format", "perfetto", "-o", "-").stdout)
    assert timeline.process_samples == BY_PROCESS
    assert timeline.parents == {1001: 1000, 1003: 1001, 1004: 1000}
    assert [names for owner, names, _, _ in timeline.slices if owner == 1001] == [
        "./left", "./right 'a b'"]


def test_pprof_tags_processes_and_programs():
    known_family().write()
    assert f"accounting for {RIGHT}," in pprof("-top", "-tagfocus=program=right")
    assert "accounting for 14," in pprof("-top", "-tagfocus=pid=^1001$")


def test_page_shows_the_tree_and_selects_processes():
    known_family().write()
    with opened("page.html") as page:
        assert "4 processes" in page.text("#badges")
        assert click_frame(page, 0.9, 1).startswith(f"right: {RIGHT} samples")
        assert "SIGSEGV" in page.text("#processes tr:nth-child(3)")
        page.click("#processes tr:nth-child(2)")
        assert first_row(page)[2:4] == ["12", "right_work"]
        page.click("#threads button")
        assert first_row(page)[2:4] == ["8", "right_work"]
        page.click("#all-processes")
        assert first_row(page)[2:4] == [str(RIGHT), "right_work"]
        assert not page.errors


def mem(*flags):
    return json.loads(baretrace("mem", "--json", *flags).stdout)


def objects(*flags):
    return {(o["pid"], o["name"]): o["samples"] for o in mem(*flags)["objects"]}


def test_each_space_has_its_own_blocks_and_variables():
    trace = IbsFamily()
    table = trace.left["left_table"]
    trace.map_data(FIRST_THREAD, table - 1, 8192)
    trace.map_data(FIRST_THREAD, HEAP, 4096, kind=4)
    trace.malloc(FIRST_THREAD, HEAP, 64)
    heir, other = trace.fork(), trace.exec(trace.fork(), trace.right)
    trace.free(FIRST_THREAD, HEAP)
    trace.malloc(FIRST_THREAD, HEAP + 64, 64)
    trace.map_data(other, table - 1, 8192)
    trace.malloc(other, HEAP, 64)
    for count, (thread, address) in enumerate([
            (FIRST_THREAD, HEAP), (FIRST_THREAD, HEAP + 64), (heir, HEAP), (heir, HEAP + 64),
            (other, HEAP), (FIRST_THREAD, table), (heir, table), (other, table)], 1):
        trace.access(thread, address, count)
    trace.finish().pull()
    os.remove("right")
    assert objects() == {
        (1000, "[heap]"): 1, (1000, "left_make"): 2, (heir, "left_make"): 3, (heir, "[heap]"): 4,
        (other, "right_make"): 5, (1000, "left_table"): 6, (heir, "left_table"): 7,
        (other, "right_table"): 8}
    assert objects("--pid", other) == {(other, "right_make"): 5, (other, "right_table"): 8}
    assert re.search(rf"right/{other} +right_table", baretrace("mem").stdout.decode())


def test_processes_do_not_share_a_line_for_having_its_address():
    trace = IbsFamily()
    trace.malloc(FIRST_THREAD, HEAP, 64)
    users = FIRST_THREAD, trace.fork()
    for _ in range(10):
        for index, thread in enumerate(users):
            trace.access(thread, HEAP + 8 * index, 1, STORE)
    trace.finish().write()
    assert len(objects()) == 2 and not mem()["shared_lines"]
