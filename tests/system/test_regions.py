"""stat --region and stat -I. The arithmetic is that of the comments in workloads/regions.cpp."""

import json
import lzma
import re
import subprocess
from pathlib import Path

import pytest

import programs
from board import waiting_board
from counting import INSTRUCTIONS, known_loop, stat_rows
from harness import BARETRACE, ROOT, baretrace, slow, workload

EXACT = "instructions:u,branches:u,instructions:k"


def spin(turns):
    return 3 + 2 * turns


def scenes(*flags):
    return workload("regions.cpp", "-pthread", *(flags or ("-static",)), compiler="g++")


def count(*command, regions=(), events="instructions:u", machine="intel", flags=(), **options):
    """The JSON, with stat's own messages under the key `stderr`."""
    result = baretrace("stat", "--json", "-o", "counts.json", "--machine", machine, "-e", events,
                       *(f"--region={name}" for name in regions), *flags, "--", *command,
                       **options)
    return {**json.loads(Path("counts.json").read_text()), "stderr": result.stderr}


def counts_of(row):
    return tuple(event["count"] for event in row["events"])


def table(report):
    """(calls, a count for each event) by region."""
    return {row["name"]: (row["calls"], *counts_of(row)) for row in report["regions"]}


@pytest.mark.parametrize("machine", [
    "intel", "amd", *map(slow, ("intel:haswell", "intel:lunarlake", "amd:k10", "amd:zen4"))])
def test_regions_equal_the_arithmetic_and_hold_none_of_our_traps(machine):
    names = "spin*", "descend", "twice", "p[io]ng"
    report = count(scenes(), "plain", regions=names, events=EXACT, machine=machine)
    from_shapes = (1, 2, 1, ord("a"))
    turns = [1000] * 50 + [10] * 100 + list(from_shapes)

    assert table(report) == {
        "spin": (len(turns), sum(map(spin, turns)), sum(1 + n for n in turns), 0),
        "spin_at_entry": (50, 50 * 15, 50 * 8, 0),
        "descend": (50 * 21, 50 * (20 * 5 + 3), 50 * (20 * 3 + 2), 0),
        "twice": (50, 50 * (5 + 2 * spin(10)), 50 * (2 + 2 * 11), 0),
        "ping": (50, 50 * 30, 50 * 20, 0),
        "pong": (50, 50 * 27, 50 * 18, 0),
    }
    assert report["regions"][-1]["events"][0]["per_call"] == 5 + 2 * spin(10)
    assert not report["flaw"]
    without = count(scenes(), "plain", events=EXACT, machine=machine)
    assert counts_of(report)[:2] == counts_of(without)[:2]


@pytest.mark.parametrize("linking", ["-static", slow("-pie")])
def test_region_ends_where_an_exception_or_a_longjmp_lands(linking):
    short, long = (count(scenes(linking), "early", turns, regions=("call_out",))
                   for turns in ("0001", "9999"))

    assert counts_of(long)[0] - counts_of(short)[0] > 6 * 2 * 9000
    assert table(long) == table(short) and table(long)["call_out"][0] == 6
    assert not long["flaw"]


@pytest.mark.parametrize("machine, cpus", [
    ("amd", 2), slow("intel", 1), slow("intel:alderlake", 2)])
def test_threads_that_change_cpus_and_exit_inside_a_region(machine, cpus):
    names = "spin", "descend", "twice", "ping", "leave_thread"
    report = count(scenes(), "threads", 20000, regions=names, machine=machine,
                   flags=("--cpus", cpus))

    assert table(report) == {
        "spin": (80 * 3 + 4, 80 * (spin(20000) + 2 * spin(10)) + 4 * spin(100)),
        "descend": (80 * 6, 80 * (5 * 5 + 3)),
        "twice": (80, 80 * (5 + 2 * spin(10))),
        "ping": (80, 80 * 12),
        "leave_thread": (4, 4 * (4 + spin(100))),
    }
    assert not report["flaw"]


def test_child_stays_inside_after_fork_and_leaves_by_exec():
    report = count(scenes(), "processes", regions=("split", "become", "spin"))

    assert table(report) == {
        "split": (1, 6 + 4 + 2 * spin(100)),
        "become": (1, 6 + spin(100)),
        "spin": (4, 3 * spin(100) + spin(1)),
    }


def test_handler_on_a_higher_stack_lies_within_the_region_that_it_interrupts():
    report = count(scenes(), "signal", regions=("send_signal", "handler"))

    assert table(report) == {"handler": (1, 3 + spin(10)),
                             "send_signal": (1, 3 + 3 + spin(10) + 2)}
    assert not report["flaw"]


@pytest.mark.full
def test_signals_at_any_moment_add_no_call_and_only_whole_handlers():
    found = table(count(scenes(), "signals", 500,
                        regions=("descend", "p[io]ng", "spin*", "handler")))

    for name, calls, own in ("descend", 4, 18), ("ping", 1, 9), ("spin_at_entry", 1, 5):
        assert found[name][0] == 500 * calls
        assert (found[name][1] - 500 * own) % (3 + spin(10) + 2) == 0


def test_call_that_is_left_by_a_switch_of_stacks_is_a_flaw():
    report = count(scenes(), "stacks", regions=("call_out", "spin"))

    assert "call_out was left 1 time" in report["flaw"] and report["flaw"] in report["stderr"]


def test_names_of_cpp_in_a_child_program_and_of_a_library():
    names = ("shapes::area<*>", "shapes::scale(char const*)", "shapes::scale(int)", "call_out",
             "__libc_start_main@libc")
    report = count("sh", "-c", f"{scenes()} plain; true", regions=names)
    found = table(report)

    assert set(found) == {"shapes::area<1>", "shapes::area<2>", *names[1:]}
    assert found["shapes::area<2>"][1] - found["shapes::area<1>"][1] == spin(2) - spin(1)
    assert found["shapes::scale(char const*)"][1] > spin(ord("a")) > found["shapes::scale(int)"][1]
    assert found["call_out"] == (0, 0) and "call_out: no call was seen" in report["stderr"]
    assert not report["flaw"]


def test_table_and_fields_have_calls_totals_and_means():
    command = "--machine", "intel", "-e", "instructions:u", "--region", "twice"
    text = baretrace("stat", *command, "--", scenes(), "plain").stderr
    rows = stat_rows(scenes(), "plain", flags=command)

    assert re.search(r"^ +2,550 +50 +51\.00  twice$", text, re.M)
    assert [row[:4] + row[6:] for row in rows[1:]] == [
        ["twice", "50", "", "calls", "", ""],
        ["twice", "2550", "", "instructions:u", "51.000", "per call"]]


@pytest.mark.parametrize("flags, cause", [
    (("--region", "descent@regions"), "did you mean descend"),
    (("--region", "strlen@regions"), "only chooses among versions"),
    (("--region", "spin", "--topdown"), "--topdown"),
    (("--region", "spin", "-e", "power/energy-pkg/"), "without --region"),
    (("-I", 10, "-r", 2), "follows one run"),
    (("-I", 0), "-I 0"),
])
def test_what_cannot_be_counted_is_refused(flags, cause):
    assert cause in baretrace("stat", "--machine", "intel", *flags, "--", scenes(),
                              status=125).stderr


@pytest.mark.full
def test_function_of_go_is_refused():
    program, _ = programs.go()
    result = baretrace("stat", "--machine", "intel", "--region", "main.main", "--", program,
                       status=125)
    assert "a function of Go" in result.stderr


@pytest.mark.full
def test_each_case_of_google_benchmark_gets_its_line():
    if not Path("/usr/include/benchmark/benchmark.h").exists():
        pytest.skip("libbenchmark-dev is not installed")
    program = workload("benchmark_cases.cpp", "-O2", "-lbenchmark", "-Wl,-z,now", compiler="g++")
    found = table(count(program, regions=("BM_*",)))

    assert {name: calls for name, (calls, _) in found.items()} == {
        "BM_nothing": 1, "BM_nops<100>": 1, "BM_nops<300>": 1}
    assert found["BM_nops<300>"][1] - found["BM_nops<100>"][1] == pytest.approx(200_000, rel=0.02)


@pytest.mark.full
@pytest.mark.parametrize("flags", [("--region", "_start"), ("-I", 10)])
def test_old_board_is_refused_by_name(flags):
    Path("kept.efi").write_bytes(lzma.decompress((ROOT / "tests/format1/lab.efi.xz").read_bytes()))
    with waiting_board(image="kept.efi") as line:
        result = baretrace("stat", "--target", line.tty, *flags, "--", scenes(), status=125)
    assert f"{flags[0]} cannot be used: the board's image is too old" in result.stderr


def test_intervals_add_up_to_the_totals_in_every_thread():
    baretrace("stat", "--json", "-o", "counts.json", "--machine", "amd", "--cpus", 2, "-I", 1,
              "--per-thread", "-e", "instructions:u,context-switches", "--region", "twice", "--",
              scenes(), "threads", 100_000)
    *intervals, totals = map(json.loads, Path("counts.json").read_text().splitlines())
    times = [interval["time_ns"] for interval in intervals]

    assert len(intervals) > 1 and times == sorted(times)
    assert tuple(map(sum, zip(*map(counts_of, intervals)))) == counts_of(totals)
    for thread in totals["parts"]:
        assert counts_of(thread)[0] == sum(counts_of(part)[0] for interval in intervals
                                           for part in interval["parts"]
                                           if part["id"] == thread["id"])
    assert table(totals)["twice"][:2] == (80, 80 * (5 + 2 * spin(10)))


def test_intervals_have_perfs_fields_after_the_time():
    *intervals, summary = stat_rows(known_loop(), flags=("--machine", "intel", "-I", 1, "-e",
                                                         "instructions:u"))

    assert all(re.fullmatch(r" *\d+\.\d{9}", row[0]) for row in intervals)
    assert sum(int(row[1]) for row in intervals) == INSTRUCTIONS
    assert [summary[0].strip(), *summary[1:4]] == ["summary", str(INSTRUCTIONS), "",
                                                   "instructions:u"]


def test_intervals_come_while_the_program_still_waits_for_input():
    command = [BARETRACE, "stat", "--machine", "tcg", "-I", "20", "-e", "page-faults", "--timeout",
               "300", "--", workload("copy_input.c", "-static")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True) as process:
        heading = next(line for line in process.stderr if line.startswith("#"))
        first = next(process.stderr)
        process.communicate("")

    assert heading.split() == ["#", "time", "counts", "unit", "events"]
    assert re.match(r" +\d+\.\d{9} +[\d,]+ +page-faults", first) and process.returncode == 0


def test_deterministic_intervals_follow_the_instructions():
    flags = "--machine", "intel", "--deterministic", "-I", 1, "-e", "instructions:u"
    *whole, _, summary = stat_rows(scenes(), "idle", 2_000_000, flags=flags)

    assert len(whole) == int(summary[1]) // 1_000_000 == 4
    assert all(int(row[1]) == pytest.approx(1_000_000, rel=0.01) for row in whole)
