"""Intel PT's modes, buffers, rings and filters, on the virtual PMU."""

import os
import re
import signal
import subprocess

import pytest

from board import LOG, boot_until_off, with_pmu
from harness import BARETRACE, TIME_LIMIT, baretrace, folded, info, record, require, run, workload
from programs import words
from live import finish, started
from traced import (ROUNDS, addresses, calls, functions, perf_script, record_pt, report_rows,
                    scenes, script, stepped_path, symbol, winding_path)

WHOLE_TRACES = {
    "stream": ("intel", "size=8K", ()),
    "circular": ("intel", "mode=circular,per=thread,cyc", ()),
    "stop": ("intel", "mode=stop,noretcomp,tsc=0,cr3,size=1M,regions=256", ()),
    "single entry": ("intel:broadwell", "size=16K", ()),
    "with counters": ("intel", "size=8K", ("-e", "instructions:u", "-c", 10007)),
    "in a wide filter": ("intel", "size=8K", ("--filter", "0x1000-0x1000000")),
    "hybrid, over serial": ("intel:alderlake", "size=8K", ("--cpus", 2, "--transport", "serial")),
}


@pytest.mark.parametrize("way", WHOLE_TRACES)
def test_decoded_addresses_equal_single_stepping_on_linux(way):
    machine, terms, flags = WHOLE_TRACES[way]
    record_pt(winding_path(), terms=terms, flags=flags, machine=machine)

    assert len(stepped_path()) > 100_000
    assert info()["pt_gaps"] == 0
    assert addresses() == stepped_path()
    assert perf_script("--itrace=i1ie", "-F", "ip").split() == stepped_path()
    if way == "with counters":
        assert abs(info()["samples"] - len(stepped_path()) / 10007) < 2


def test_image_on_a_board_with_one_cpu_streams_down_a_one_way_line():
    baretrace("image", "-o", "lab.efi", "--pt=size=8K", "--after", "poweroff", "--", winding_path())
    boot_until_off(*LOG, "-kernel", "lab.efi", "-smp", "1", *with_pmu("intel:skylake"))
    baretrace("pull", "--image", "lab.efi", "console.log")

    assert info()["pt_gaps"] == 0
    assert addresses() == stepped_path()


def test_gzip_streams_100_times_its_buffer_and_agrees_with_stat():
    gzip = require("gzip"), "-9", "-c", words(150_000)
    assert record_pt(*gzip, terms="size=8K").stdout == run(*gzip).stdout
    decoded = sum(row["self"] for row in report_rows())
    baretrace("stat", "--machine", "intel", "-e", "instructions:u", "-x", ",", "-o", "counts",
              "--", *gzip)
    counted = next(line for line in open("counts") if "instructions" in line).split(",")[0]

    assert info()["pt_bytes"] >= 100 * 8192
    assert info()["pt_gaps"] == 0
    assert decoded == int(counted)


@pytest.mark.parametrize("terms", ["per=cpu,size=16K", "per=thread,size=16K,mtc_period=0,cyc",
                                   "per=thread,mode=circular"])
def test_threads_that_change_cpus_decode_separately(terms):
    record_pt(scenes(), "threads", terms=terms, flags=("--cpus", 2))
    by_perf = perf_script("--itrace=ce", "-F", "tid,addr,sym,ip")

    assert info()["pt_gaps"] == 0 and "trace error" not in by_perf
    for thread, own, other in (1001, "left", "right"), (1002, "right", "left"):
        assert calls("--tid", thread)[own] == ROUNDS and other not in calls("--tid", thread)
        assert [calls("--cpu", cpu)[own] for cpu in (0, 1)] == [ROUNDS // 2] * 2
        assert {stack[-4:] for stack in folded() if stack[-1] == own} \
            == {("start_thread", "worker", "repeat", own)}
        assert len(re.findall(rf"(?m)^ *{thread} .* repeat => .* {own}$", by_perf)) == ROUNDS


def test_timing_packets_of_a_long_wait_in_ring_0_make_no_gap():
    record_pt(scenes(), "contended", terms="size=16K,mtc_period=0,cyc", flags=("--cpus", 2))

    assert info()["pt_bytes"] > 16384 and info()["pt_gaps"] == 0


@pytest.mark.parametrize("machine", ["intel", "intel:broadwell"])
def test_crash_in_circular_mode_ends_at_the_faulting_instruction(machine):
    record_pt(scenes(), "crash", terms="mode=circular,size=16K", machine=machine,
              status=128 + signal.SIGSEGV)
    store, _ = symbol(scenes(), "faulting_store")

    assert addresses()[-2:] == [f"{store - 1:x}", f"{store:x}"]
    assert (info()["pt_bytes"], info()["pt_gaps"]) == (16384, 1)
    assert "fault at" in script("c")[-1]
    assert script("c", "--longer-than", "1h")[-2].endswith("() {"), "the open calls are kept"


@pytest.mark.parametrize("machine", ["intel", "intel:broadwell"])
def test_stop_mode_keeps_the_start_and_records_the_gap(machine):
    record_pt(winding_path(), terms="mode=stop,size=16K", machine=machine)
    decoded = addresses()

    assert (info()["pt_bytes"], info()["pt_gaps"]) == (16384, 1)
    assert 1000 < len(decoded) < len(stepped_path())
    assert decoded == stepped_path()[:len(decoded)]
    assert "gap" in script("i")[-1]


def test_snapshot_ends_at_the_door_of_the_function():
    record_pt(scenes(), "phases", terms="size=16K", flags=("--snapshot-at", "trigger"))

    assert script("c")[-1].endswith("trigger() {")
    assert 0 < calls()["early"] < ROUNDS and "late" not in calls()


def test_sigusr1_dumps_a_circular_buffer_which_follow_decodes_during_the_run():
    def start(*arguments):
        return subprocess.Popen([BARETRACE, *arguments], stdin=subprocess.PIPE,
                                stdout=subprocess.PIPE, text=True)

    signal.alarm(TIME_LIMIT)
    with start("script", "--follow") as follower, \
            start("record", "--machine", "intel", "--pt=mode=circular,size=16K", "--", scenes(),
                  "wait") as recorder:
        assert recorder.stdout.readline() == "waiting\n"
        recorder.send_signal(signal.SIGUSR1)
        assert any("early" in line for line in follower.stdout)
        assert recorder.poll() is None
        recorder.stdin.close()
        assert "late" in follower.stdout.read()
    signal.alarm(0)

    assert (recorder.returncode, follower.returncode) == (0, 0)
    assert 0 < calls()["early"] < ROUNDS and 0 < calls()["late"] < ROUNDS
    assert info()["pt_gaps"] == 2


def test_follow_ends_when_the_recorder_is_killed():
    with started("record", "--machine", "intel", "--pt=mode=circular,size=16K", "--", scenes(),
                 "wait", stdin=subprocess.PIPE) as recorder, \
            started("script", "--follow") as follower:
        assert recorder.stdout.readline() == b"waiting\n"
        recorder.send_signal(signal.SIGUSR1)
        assert any(b"early" in line for line in follower.stdout)
        recorder.kill()
        status, errors = finish(follower)

    assert status == 0 and "the end of the run is missing" in errors
    assert script("c", "--follow") == script("c")


def test_script_chooses_between_pt_and_samples_by_event():
    record_pt(winding_path(), flags=("-e", "instructions:u", "-c", 1000))
    by_default = baretrace("script")

    assert b"instructions:u" in by_default.stdout and "--itrace" in by_default.stderr
    assert baretrace("script", "--event", "intel_pt").stdout.decode().splitlines() == script("c")
    for flags in ("--event", "instructions"), ("-G",), ("--no-inline",):
        assert "no effect" in baretrace("script", "--itrace=b", *flags, status=125).stderr
    for flags in ("-o", "raw.pt"), ("-o", "calls.pftrace", "--longer-than", "1ms"):
        assert "leaves out" in baretrace("export", "-e", "instructions", *flags, status=125).stderr


def test_packets_can_come_through_a_pipe():
    record_pt(winding_path())
    baretrace("export", "-o", "raw.pt")

    for name in "raw.pt", "baretrace.data":
        with open(name, "rb") as file:
            piped = baretrace("script", "--itrace=p", "-i", "-", input=file.read())
        assert piped.stdout.decode().splitlines() == script("p", "-i", name) != []
    assert "no effect" in baretrace("script", "--itrace=p", "-i", "raw.pt", "--cpu", 1,
                                    status=125).stderr


def test_filter_yields_only_that_function():
    start, size = symbol(winding_path(), "collatz")
    wanted = [ip for ip in stepped_path() if start <= int(ip, 16) < start + size]

    for name in "collatz", f"{start:#x}-{start + size:#x}":
        record_pt(winding_path(), flags=("--filter", name))
        assert addresses() == wanted
        assert calls() == {"collatz": 60}


def test_filter_takes_a_glob_and_suggests_near_names():
    record_pt(winding_path(), flags=("--filter", "coll*z"))
    assert calls() == {"collatz": 60}
    assert "did you mean collatz?" in record_pt(winding_path(), flags=("--filter", "*colatz*"),
                                                status=125).stderr


def test_filter_keeps_its_function_across_calls_to_others():
    record_pt(scenes(), "phases", flags=("--filter", "repeat", "--filter", "late"))

    assert calls() == {"repeat": 2, "late": ROUNDS}
    assert set(folded()) == {("repeat",), ("repeat", "late")}


def test_stop_range_ends_the_trace_with_no_gap():
    record_pt(scenes(), "phases", flags=("--filter", "stop trigger"))

    assert calls()["early"] == ROUNDS and "late" not in calls()
    assert info()["pt_gaps"] == 0


def two_libraries():
    return [word for name, nops in (("alpha", 3), ("beta", 7)) for word in (
        workload("pt_library.c", "-shared", "-fPIC", f"-DNAME={name}", f"-DNOPS={nops}"), name)]


def test_filter_follows_a_library_that_is_mapped_later():
    libraries = two_libraries()
    record_pt(scenes(), *libraries, flags=("--filter", f"alpha@{libraries[0]}"))

    assert {name: row["self"] for name, row in functions().items()} == {"alpha": 100 * 5}


def test_two_libraries_at_one_address_decode_each_with_its_own_code():
    first, second = record_pt(scenes(), *two_libraries()).stdout.split()

    assert first == second
    assert (functions()["alpha"]["self"], functions()["beta"]["self"]) == (100 * 5, 100 * 9)


def test_both_rings_hold_the_whole_program_and_its_syscalls():
    record_pt(winding_path(), terms="user,kernel,size=256K")

    assert info()["pt_gaps"] == 0
    assert [ip for ip in addresses() if len(ip) < 16] == stepped_path()
    assert calls()["sys_kill"] == 60
    assert {stack[:3] for stack in folded() if stack[-1] == "sys_kill_[k]"} \
        == {("_start", "take_signals", "syscall_entry_[k]")}
    assert {stack for stack in folded() if stack[-1] == "collatz"} == {("_start", "collatz")}


def test_ring_0_alone_has_no_user_instruction():
    record_pt(winding_path(), terms="kernel,per=thread")

    assert {row["file"] for row in functions().values()} == {"[kernel]"}
    assert {stack[0] for stack in folded() if stack[-1] == "sys_kill_[k]"} == {"syscall_entry_[k]"}


def test_program_can_switch_tracing_off_and_on():
    record_pt(scenes(), "pause")

    assert calls()["late"] == ROUNDS and "early" not in calls()
    assert info()["pt_gaps"] == 0


def test_machine_whose_interrupt_never_comes_records_gaps():
    record_pt(scenes(), "phases", terms="size=8K", env={**os.environ, "BARETRACE_VPMU": "pmi=off"})

    assert info()["pt_gaps"] > 0
    assert "gap" in "".join(script("c"))


@pytest.mark.parametrize("machine, flags, named", [
    ("intel:broadwell", ["--pt=cyc"], "`cyc`"),
    ("intel:broadwell", ["--pt", "--filter", "0x1000/16"], "0 address ranges"),
    ("intel", ["--pt=mtc_period=1"], "`mtc_period=1`"),
    ("intel", ["--pt", "--filter", "0x7fff00000000-0x900000000000"], "canonical"),
    ("intel", ["--pt=noretcmp"], "did you mean `noretcomp`"),
    ("intel", ["--pt=psb_period=16"], "`psb_period`"),
    ("intel", ["--pt=size=100K"], "`size`"),
    ("intel", ["--pt=size=1G", "--memory", "256M"], "no memory"),
    ("intel", ["--pt", "--filter", "no_such_function"], "no_such_function"),
    ("intel", ["--pt=mode=stop", "--snapshot-at", "collatz"], "circular"),
    ("tcg", ["--pt"], "Intel PT"),
])
def test_what_cannot_be_done_is_refused_by_name_before_any_msr_is_written(machine, flags, named):
    result = record(winding_path(), flags=("--machine", machine, *flags), status=125,
                    env={**os.environ, "BARETRACE_VPMU": f"log={os.getcwd()}/log"})

    assert named in result.stderr
    assert named == "no memory" or not os.path.exists("log") or "0x570" not in open("log").read()
