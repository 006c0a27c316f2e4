"""Each facility follows a job's children, and names each by its own program."""

import lzma
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from board import LOG, boot_until_off, waiting_board
from harness import ROOT, WORKLOADS, baretrace, folded, info, record, require, workload
from synthetic_processes import twins
from test_exports import PerfettoTrace, perf
from test_process_reports import counts, objects
from traced import calls, perf_script, record_pt, script

LENGTH = 1024  # as in twin.c
COUNTED = ("--machine", "intel", "-e", "instructions:u", "-c", 5000, "--lossless")


def both(left, right, then=""):
    """The shell's children: left, which may fork, and right."""
    twins()
    return "sh", "-c", f"./left {left} {then} & ./right {right}; wait"


def pids(name):
    return [process["pid"] for process in info()["processes"] if process["name"] == name]


def assert_own_names():
    stacks = folded()
    for own, other in ("left", "right"), ("right", "left"):
        theirs = [stack for stack in stacks if stack[0] == own]
        assert any(stack[-2:] == ("main", f"{own}_work") for stack in theirs)
        assert not any(name.startswith(f"{other}_") for stack in theirs for name in stack)


def test_timed_samples_and_the_exports_follow_children():
    record(*both(40000, 40000, "fork"), flags=("--cpus", 2, "-F", 2000))
    assert_own_names()
    facts = info()
    assert facts["stacks_complete"] >= 0.99 * facts["samples"]
    parents = {process["pid"]: process["parent"] for process in facts["processes"]}
    left, fork = pids("left")
    assert parents == {1000: 0, left: 1000, fork: left, pids("right")[0]: 1000}

    ours = {int(name.split("/")[1]): count for name, count in counts("--sort", "pid").items()}
    timeline = PerfettoTrace(baretrace("export", "--format", "perfetto", "-o", "-").stdout)
    lines = [line.split() for line in perf("script", "-G", "-F", "pid,ip,sym").splitlines()]
    assert Counter(int(line[0]) for line in lines) == timeline.process_samples == ours
    assert {1000: 0} | timeline.parents == parents
    assert {(int(line[0]), line[2]) for line in lines if line[2].endswith("_work")} == {
        (fork, "left_work"), (pids("right")[0], "right_work")}


def test_counter_samples_divide_as_the_work_does():
    record(*both(200, 600, "fork"), flags=COUNTED)
    assert_own_names()
    found = counts()
    assert found["right_work"] == pytest.approx(3 * found["left_work"], rel=0.03)


def test_stat_counts_each_process_and_thread():
    def instructions(*flags, rounds):
        lines = baretrace("stat", "--machine", "intel", "-x,", "-e", "instructions:u", *flags, "--",
                          *both(rounds, 3 * rounds)).stderr.splitlines()
        rows = [line.split(",") for line in lines if "instructions:u" in line]
        return {row[0].split("-")[0]: int(row[1]) for row in rows}

    less, more = instructions("--per-process", rounds=100), instructions("--per-thread", rounds=200)
    assert set(less) == set(more) == {"sh", "left", "right"}
    gain = more["left"] - less["left"]
    assert gain > 100 * LENGTH
    assert more["right"] - less["right"] == pytest.approx(3 * gain, rel=0.001)


@pytest.mark.parametrize("terms", ["cr3", pytest.param("user,kernel", marks=pytest.mark.full)])
def test_pt_decodes_each_program_with_its_own_code(terms):
    record_pt(*both(3, 5, "fork"), terms=terms, flags=("--cpus", 2))
    (_, fork), (right,) = pids("left"), pids("right")
    found = calls()
    assert (found["left_work"], found["right_work"]) == (3, 5)
    assert "left_work" not in calls("--pid", right) and "left_make" not in calls("--pid", fork)
    expected = {("left", fork, "left_work"): 3, ("right", right, "right_work"): 5}
    ours = re.findall(r"(\w+) +(\d+) .* (\w+_work)\(", "\n".join(script("c", "-F", "comm,pid")))
    theirs = re.findall(r"(\w+) +(\d+) +call .* main => +\w+ (\w+_work)$",
                        perf_script("--itrace=c", "-F", "comm,pid,flags,ip,sym,addr"), re.M)
    for lines in ours, theirs:
        assert Counter((name, int(pid), function) for name, pid, function in lines) == expected


def test_a_snapshot_is_taken_at_a_function_of_a_child():
    record_pt(*both(1, 2), flags=("--snapshot-at", "right_work@./right"))
    assert info()["pt_snapshots"] == 2
    assert calls("--pid", *pids("right"))["right_make"] == 1


def test_ibs_and_heap_tracking_follow_children():
    record(*both(300, 300, "fork"), flags=("--machine", "amd", "--ibs=period=2000"))
    (_, fork), (right,) = pids("left"), pids("right")
    hottest = Counter(objects()).most_common(4)
    assert {key for key, _ in hottest} == {(fork, "left_table"), (fork, "left_make"),
                                           (right, "right_table"), (right, "right_make")}


def test_a_crashed_child_and_a_survivor_are_named():
    twins()
    summary = record("sh", "-c", "sleep 100 & ./right 1 crash; yes | ./left 1").stderr
    assert "5 processes ran" in summary and "SIGPIPE" not in summary
    assert re.search(r"process \d+ \(right\) was killed by SIGSEGV", summary)
    assert re.search(r"still running when the first ended.*: \d+ \((sleep|sh)\)", summary)
    assert re.search(r"right_crash.*\n.* main ", baretrace("info").stdout.decode())


def test_top_shows_programs_and_takes_pid():
    shown = baretrace("top", *COUNTED[:-1], "--pid", "right", "--", *both(100, 100)).stderr
    assert "3 processes so far: right 100.0%" in shown
    assert "right_work" in shown and "left_work" not in shown


def test_one_way_log_of_several_processes_reads_whole():
    command = both(20000, 20000, "fork")
    baretrace("image", "-o", "lab.efi", "--after", "poweroff", "--file", "left", "--file", "right",
              "--", *command)
    boot_until_off(*LOG, "-kernel", "lab.efi")
    assert "4 processes ran" in baretrace("pull", "console.log").stderr
    assert info()["complete"] and {p["exit_status"] for p in info()["processes"]} == {0}
    assert_own_names()


def test_a_board_with_an_image_of_format_1_is_told_to_flash_a_new_one():
    Path("kept.efi").write_bytes(lzma.decompress((ROOT / "tests/format1/lab.efi.xz").read_bytes()))
    program = workload("twin.c", "-static", "-g0", "-DSIDE=left", compiler="musl-gcc")
    with waiting_board(image="kept.efi") as line:
        summary = record(program, 1, "fork", flags=("--target", line.tty), status=1).stderr
    assert "flash a new image" in summary and len(info()["processes"]) == 1


@pytest.mark.full
def test_a_program_that_the_job_built_has_its_names():
    shutil.copy(WORKLOADS / "twin.c", "twin.c")
    record("sh", "-c", f"{require('gcc')} -O1 -DSIDE=new twin.c && ./a.out 40000")
    assert any(stack[0] == "a.out" and stack[-2:] == ("main", "new_work") for stack in folded())
