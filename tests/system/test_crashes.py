"""Whatever the program does, the trace arrives."""

import re
import signal

import pytest

from harness import info, record, run, workload
from monitor import monitor, recording


def scenes():
    return workload("scenes.c", "-pthread")


@pytest.mark.parametrize("scene, number, reason", [
    ("write_to_null", signal.SIGSEGV, "unmapped memory"),
    ("overflow_stack", signal.SIGSEGV, "stack overflow"),
    ("call_abort", signal.SIGABRT, ""),
])
def test_a_crash_delivers_its_trace_with_linuxs_signal_and_the_stack(scene, number, reason):
    run(scenes(), scene, status=-number)
    summary = record(scenes(), scene, status=128 + number).stderr
    assert number.name in summary and reason in summary
    assert re.search(rf"#\d+ +0x\w+ {scene} ", summary)
    assert info()["complete"] and info()["exit_status"] == 128 + number


def test_a_program_that_eats_all_memory_is_killed_and_delivers_its_trace():
    summary = record(scenes(), "exhaust_memory", flags=("--memory", "128M"),
                     status=128 + signal.SIGKILL).stderr
    assert "out of memory" in summary and "exhaust_memory" in summary
    assert info()["complete"] and info()["peak_memory"] > 64 << 20


def test_unknown_syscalls_get_enosys_and_are_named():
    summary = record(scenes(), "call_ptrace").stderr
    assert "ptrace: Function not implemented" in summary
    assert info()["unsupported_syscalls"] == ["ptrace"]


def test_a_machine_check_is_a_panic_with_registers_and_a_stack():
    with recording(scenes(), "spin_forever", flags=("--machine", "tcg", "-F", "0")) as process:
        valid_uncorrected_enabled, machine_check_in_progress = 0xb << 60, 4
        monitor(f"mce 1 0 {valid_uncorrected_enabled} {machine_check_in_progress} 0 0")
        summary = process.stderr.read()
        assert process.wait() == 125
    assert "machine check" in summary
    assert re.search(r"rip ffffffff8\w{7} +rsp ffff8", summary)
    assert "run_jobs" in summary


@pytest.mark.parametrize("calls, seed", [
    (15_000, 1),
    pytest.param(1_000_000, 2, marks=pytest.mark.full),
])
def test_a_hostile_program_neither_stops_the_kernel_nor_reads_it(calls, seed):
    flags = ("-static-pie", "-pthread", "-mno-red-zone", "-fno-stack-protector")
    record(workload("hostile.c", *flags), calls, seed,
           flags=("--cpus", "4", "-F", "20000", "--memory", "256M"))
    figures = info()
    assert figures["complete"] and figures["frames_malformed"] == 0
    assert figures["syscalls"] >= calls
    assert figures["samples_taken"] == figures["samples"] + figures["samples_lost"] > 0
