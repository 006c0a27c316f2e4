"""Sampling by counter overflow, on the virtual PMU."""

import contextlib
import re
import shutil
from pathlib import Path

import pytest

from board import LOG, SOCKET, Relay, board, boot_until_off
from counting import (BRANCHES, INSTRUCTIONS, PROFILES, TURNS, VENDORS, counted, known_loop,
                      samples_by, stat)
from harness import BUILD, baretrace, folded, info, record, run, violations_under, workload
from monitor import SOCKET as MONITOR, monitor, recording

PERIOD = 1000
EVERY_PERIOD = ("-e", "instructions:u", "-c", PERIOD)


def pmu_of_board(profile):
    return ("-cpu", "max,vendor=GenuineIntel,la57=off",
            "-plugin", f"{BUILD}/vpmu.so,profile={profile},report=violations")


@pytest.mark.parametrize("profile", PROFILES)
def test_samples_are_the_total_over_the_period(profile):
    record(known_loop(), flags=("--machine", profile, *EVERY_PERIOD))
    figures = info()
    assert figures["samples"] == figures["stacks_complete"] == INSTRUCTIONS // PERIOD
    assert figures["samples_lost"] == figures["vpmu_violations"] == 0


@pytest.mark.parametrize("vendor", VENDORS)
@pytest.mark.parametrize("skid", [0, 700])
def test_four_threads_on_two_cpus_each_get_the_samples_of_their_own_work(vendor, skid, monkeypatch):
    monkeypatch.setenv("BARETRACE_VPMU", f"skid={skid}")
    turns, period = 500_000, 5000  # the rest of a thread's work is less than one period
    record(*counted("shares", turns),
           flags=("--machine", vendor, "--cpus", 2, "-e", "instructions:u", "-c", period))
    by_thread, by_function = samples_by("tid"), samples_by("sym")
    for n in 1, 2, 3, 4:
        assert by_thread[str(1000 + n)] == 2 * n * turns // period
        assert by_function[f"share{n}"] >= 0.8 * by_thread[str(1000 + n)]
    assert len(samples_by("cpu")) == 2


def test_skid_of_several_periods_is_carried_in_the_weight(monkeypatch):
    monkeypatch.setenv("BARETRACE_VPMU", f"skid={int(2.5 * PERIOD)}")
    record(known_loop(), flags=("--machine", "amd", *EVERY_PERIOD))
    weights = samples_by("period")
    assert sum(int(weight) * n for weight, n in weights.items()) == INSTRUCTIONS // PERIOD * PERIOD
    assert max(map(int, weights)) > PERIOD


@pytest.mark.parametrize("profile", ["intel:skylake", "amd:zen3", "amd:zen4"])
def test_several_events_keep_their_own_periods(profile):
    events = "instructions/period=7000/u,branches:u,instructions/period=1500/k"
    record(known_loop(), flags=("--machine", profile, "-e", events, "-c", PERIOD))
    samples = samples_by("event")
    assert samples["instructions/period=7000/u"] == INSTRUCTIONS // 7000
    assert samples["branches:u"] == BRANCHES // PERIOD
    # Sixteen page faults, and none of the 185 NMIs' handlers but their ends.
    assert 1 <= samples["instructions/period=1500/k"] <= 40


def test_events_that_outnumber_the_counters_go_into_further_traces():
    result = record(known_loop(), flags=("--machine", "intel:yonah", "-c", PERIOD, "-e",
                                         "instructions:u,branches:u,r82d0:u"))
    assert "runs again: 2 of 2, into baretrace.data.2" in result.stderr
    assert samples_by("event") == {"instructions:u": INSTRUCTIONS // PERIOD,
                                   "branches:u": BRANCHES // PERIOD}
    assert sum(samples_by("event", "baretrace.data.2").values()) == TURNS // PERIOD


@pytest.mark.parametrize("event, flags, in_kernel", [("instructions:k", (), True),
                                                     ("instructions:k", ("-U",), False),
                                                     ("instructions:u", (), False)])
def test_rings_and_user_stacks_decide_what_a_sample_shows(event, flags, in_kernel):
    record(*counted("syscalls", 50_000),
           flags=("--machine", "amd", "-e", event, "-c", 1009, *flags))
    stacks = folded()
    assert {stack[-1].endswith("_[k]") for stack in stacks} == {in_kernel}
    in_main = {stack: n for stack, n in stacks.items() if "main" in stack}
    assert sum(in_main.values()) > 0.5 * stacks.total()
    assert all("call_kernel" in stack for stack, n in in_main.items() if n > 5)


def test_only_what_lies_behind_the_gate_is_sampled():
    record(*counted("gate", TURNS), flags=("--machine", "intel", "--start-disabled", *EVERY_PERIOD))
    assert samples_by("sym") == {"behind_gate": 2 * (2 * TURNS + 3) // PERIOD}


@pytest.mark.parametrize("vendor", VENDORS)
def test_lossless_holds_cost_no_sample(vendor):
    turns = 2_000_000
    record(*counted("gate", turns),
           flags=("--machine", vendor, "--start-disabled", "--lossless", "--buffer", "4K",
                  "--transport", "serial", *EVERY_PERIOD))
    assert (info()["samples"], info()["samples_lost"]) == (4 * turns // PERIOD, 0)


def test_whole_cpus_are_sampled_across_threads():
    turns = 100_000
    record(*counted("shares", turns), flags=("--machine", "intel", "-a", "-e", "branches:u",
                                             "-c", 7 * turns))
    assert info()["samples"] == 1  # though no one thread has a period's worth


@pytest.mark.parametrize("vendor", VENDORS)
def test_cycles_are_the_default_where_there_are_counters(vendor):
    result = record(workload("three_paths.c"), 2000, flags=("--machine", vendor))
    assert "cycles (modelled) at 999 Hz by counter overflow NMI" in result.stderr
    assert folded().most_common(1)[0][0][-2:] == ("sixty", "burn")
    assert len(samples_by("period")) > 1


def test_frequency_steers_the_period():
    def usual_period(frequency):
        record(*counted("announced", 50_000_000),
               flags=("--machine", "intel", "-e", "instructions:u", "-F", frequency))
        periods = sorted(map(int, samples_by("period").elements()))
        return periods[len(periods) * 3 // 4]

    assert usual_period(50) > 5 * usual_period(10_000)


def test_timer_can_be_named_beside_a_counter():
    record(known_loop(), flags=("--machine", "intel", "-F", 5000, "-e", "cpu-clock", *EVERY_PERIOD))
    assert {event["name"] for event in info()["events"]} == {"cpu-clock", "instructions:u"}
    assert samples_by("event")["instructions:u"] == INSTRUCTIONS // PERIOD


def test_counters_that_never_interrupt_are_replaced_or_refused_by_name(monkeypatch):
    monkeypatch.setenv("BARETRACE_VPMU", "pmi=off")
    result = record(known_loop(), flags=("--machine", "intel"))
    assert "count but never interrupt" in result.stderr and "of cpu-clock" in result.stderr
    result = record(known_loop(), flags=("--machine", "intel", "-e", "branches"), status=125)
    assert "branches cannot be sampled" in result.stderr


def test_sample_takes_three_register_accesses_on_intel(monkeypatch):
    def accesses(period):
        log = Path(f"{period}.log").resolve()
        monkeypatch.setenv("BARETRACE_VPMU", f"log={log}")
        record(known_loop(), flags=("--machine", "intel", "-e", "instructions:u", "-c", period))
        return len(log.read_text().splitlines())

    assert accesses(PERIOD) - accesses(10 * INSTRUCTIONS) == 3 * (INSTRUCTIONS // PERIOD)


@pytest.mark.parametrize("vendor", VENDORS)
def test_nmis_injected_during_a_run_are_counted_and_harmless(vendor):
    turns, period, injected = 100_000_000, 1_000_000, 0
    flags = ("--machine", vendor, "-e", "instructions:u", "-c", period)
    with recording(*counted("announced", turns), flags=flags) as process:
        with contextlib.suppress(OSError, StopIteration):  # until QEMU has gone
            while injected < 200:
                injected += 1
                monitor("nmi")
        assert process.wait() == 0
    figures = info()
    assert figures["complete"] and figures["samples"] == 2 * turns // period
    assert 0 < figures["nmis_unclaimed"] <= injected  # some merge


def test_board_takes_nmis_between_jobs_and_keeps_no_counter_state():
    def unclaimed_in_next_run():
        result = record(known_loop(), flags=(*target, *EVERY_PERIOD))
        assert "warning" not in result.stderr and info()["samples"] == INSTRUCTIONS // PERIOD
        return info()["nmis_unclaimed"]

    baretrace("image", "-o", "lab.efi")
    with board(*SOCKET, "-kernel", "lab.efi", *pmu_of_board("intel:skylake"),
               "-qmp", f"unix:{MONITOR},server=on,wait=off"), Relay() as relay:
        target = ("--target", relay.tty)
        relay.wait_for_kernel()
        monitor("nmi")
        assert unclaimed_in_next_run() == 1
        monitor("nmi")
        assert unclaimed_in_next_run() == 1

        record(workload("fates.c", "-static", compiler="musl-gcc"), "fault", status=139,
               flags=(*target, "-e", "branches,r00c0,instructions", "-c", PERIOD))
        assert re.search(rb"Model +skylake", baretrace("list", *target).stdout)
        assert stat(known_loop(), flags=(*target, "-e", "br_inst_retired.all_branches:u")) == {
            "br_inst_retired.all_branches:u": BRANCHES}
        assert unclaimed_in_next_run() == 0


@pytest.mark.full
@pytest.mark.parametrize("profile", ["intel:skylake", "intel:broadwell"])
def test_image_for_one_model_samples_there_and_refuses_another(profile):
    baretrace("image", "-o", "job.efi", "--after", "poweroff", "--cpu", "skylake", "-c", PERIOD,
              "-e", "br_inst_retired.all_branches:u", "--", known_loop())
    boot_until_off(*LOG, "-kernel", "job.efi", *pmu_of_board(profile))
    messages = baretrace("pull", "console.log").stderr
    if profile == "intel:skylake":
        assert info()["samples"] == BRANCHES // PERIOD
    else:
        assert "are for skylake, and this processor is broadwell" in messages


@pytest.mark.violates
def test_driver_that_writes_the_wrong_register_is_caught():
    fixed_control, global_status = (b"\xb9" + msr.to_bytes(4, "little") for msr in (0x38d, 0x38e))
    for name in "baretrace", "vpmu.so", "stub.efi", "kernel.elf":
        shutil.copy(BUILD / name, name)
    kernel = (BUILD / "baretrace.efi").read_bytes()
    Path("baretrace.efi").write_bytes(kernel.replace(fixed_control, global_status))  # mov ecx, MSR

    result = run("./baretrace", "record", "--machine", "intel", "--", known_loop(), status=125)
    assert re.search("virtual PMU violation: .*0x38e", result.stderr)
    assert info()["vpmu_violations"] == 1
    assert violations_under(Path.cwd())
