"""Counting, on the virtual PMU unless a test says otherwise."""

import re
import shutil
from pathlib import Path

import pytest

from counting import (BRANCHES, INSTRUCTIONS, LOADS, PROFILES, STORES, TURNS, VENDORS, counted,
                      known_loop, stat, stat_rows)
from harness import ROOT, baretrace, require, workload

EXACT = {"instructions:u": INSTRUCTIONS, "branches:u": BRANCHES}
RDPMC_FIXED = 1 << 30


@pytest.mark.parametrize("profile", PROFILES)
def test_loop_in_assembly_gives_its_arithmetic_counts(profile):
    assert stat(known_loop(), flags=("--machine", profile, "-e", ",".join(EXACT))) == EXACT


@pytest.mark.parametrize("vendor", ["intel", pytest.param("amd", marks=pytest.mark.full)])
def test_gzip_gives_the_same_counts_ten_times_in_a_row(vendor):
    shutil.copy(ROOT / "Makefile", "text")
    runs = [stat(require("gzip"), "-c", "text", flags=("--machine", vendor, "-e", ",".join(EXACT)))
            for _ in range(10)]
    assert runs == [runs[0]] * 10 and runs[0]["instructions:u"] > 100_000


@pytest.mark.parametrize("vendor", VENDORS)
def test_rings_add_up(vendor):
    calls = 1000
    counts = stat(*counted("syscalls", calls),
                  flags=("--machine", vendor, "-e", "branches:u,branches:k,branches"))
    # Counters that start one after another may differ by the branches in between.
    assert counts["branches"] == pytest.approx(counts["branches:u"] + counts["branches:k"], abs=20)
    assert counts["branches:k"] > calls and counts["branches:u"] > calls


@pytest.mark.parametrize("profile, events", [
    ("intel:skylake", {"r00c4:u": BRANCHES, "cpu/event=0xd0,umask=0x81/u": LOADS,
                       "mem_inst_retired.all_stores:u": STORES, "inst_retired.any:u": INSTRUCTIONS,
                       "BR_INST_RETIRED:CONDITIONAL:u": TURNS}),
    ("amd:zen3", {"r00c2:u": BRANCHES, "retired_instructions:u": INSTRUCTIONS,
                  "ls_dispatch.ld_dispatch:u": LOADS, "L1-dcache-stores:u": STORES}),
], ids=["intel", "amd"])
def test_raw_codes_and_the_traced_processors_names_count_what_they_say(profile, events):
    assert stat(known_loop(), flags=("--machine", profile, "-e", ",".join(events))) == events


def test_run_is_repeated_where_events_outnumber_counters():
    events = {**EXACT, "r00c0:u": INSTRUCTIONS, "r00c4:u": BRANCHES, "r81d0:u": LOADS}
    flags = ("--machine", "intel:yonah", "-e", ",".join(events))
    result = baretrace("stat", *flags, "--", known_loop())
    assert "the program runs 3 times" in result.stderr and "took 3 passes" in result.stderr
    for name, count in events.items():
        assert re.search(rf" {count:,} +{name} ", result.stderr)


def test_each_run_reads_the_same_input():
    Path("input").write_bytes(b"once\n")
    flags = ("--machine", "intel", "-e", "instructions", "-r", 2, "--", require("cat"))
    with open("input") as file:
        assert baretrace("stat", *flags, stdin=file).stdout == b"once\n" * 2
    assert "used up the pipe" in baretrace("stat", *flags, input=b"once\n").stderr


@pytest.mark.parametrize("vendor", VENDORS)
def test_four_threads_on_two_cpus_are_each_charged_their_own_work(vendor):
    turns = 500_000
    rows = stat_rows(*counted("shares", turns), flags=("--machine", vendor, "--cpus", 2,
                                                       "--per-thread", "-e", "instructions:u"))
    counts = {row[0].split("-")[0]: int(row[1]) for row in rows}
    overheads = [counts[f"share{n}"] - 2 * n * turns for n in (1, 2, 3, 4)]
    assert all(0 < overhead < 2000 for overhead in overheads), overheads


@pytest.mark.parametrize("flags", [(), ("-a",)], ids=["threads", "whole CPUs"])
def test_cpus_share_the_work(flags):
    turns = 200_000
    rows = stat_rows(*counted("shares", turns),
                     flags=("--machine", "intel", "--cpus", 2, "-A", "-e", "branches:u", *flags))
    assert [row[0] for row in rows] == ["CPU0", "CPU1"]
    assert 0 < sum(int(row[1]) for row in rows) - 10 * turns < turns
    assert all(int(row[1]) for row in rows)


def test_whole_cpu_is_counted_while_it_idles():
    def time_of_second_cpu(*flags):
        flags = ("--machine", "intel", "--cpus", 2, "-A", "-e", "task-clock", *flags)
        return float(stat_rows(known_loop(), flags=flags)[1][1])

    assert time_of_second_cpu() == 0 < time_of_second_cpu("-a")


def test_each_kind_of_core_counts_its_own_events():
    events = "cpu_core/instructions/u,cpu_atom/instructions/u,instructions:u"
    rows = stat_rows(*counted("shares", 100_000),
                     flags=("--machine", "intel:alderlake", "--cpus", 2, "-A", "-e", events))
    core, atom, both = ([int(row[1]) for row in rows[at:at + 2]] for at in (0, 2, 4))
    assert (core, atom) == ([both[0], 0], [0, both[1]]) and all(both)


@pytest.mark.parametrize("profile, index", [("intel:skylake", RDPMC_FIXED), ("intel:yonah", 0),
                                            ("amd:zen3", 0)])
def test_rdpmc_reads_the_threads_own_count_across_switches(profile, index):
    result = baretrace("stat", "--machine", profile, "-e", "instructions:u", "--",
                       *counted("rdpmc", TURNS, index))
    assert result.stdout.split() == [b"%d" % (2 * TURNS + 6)] * 4


@pytest.mark.parametrize("vendor", VENDORS)
def test_only_what_lies_behind_the_gate_is_counted(vendor):
    flags = ("--machine", vendor, "--start-disabled", "-e", "instructions:u")
    assert stat(*counted("gate", TURNS), flags=flags) == {"instructions:u": 2 * (2 * TURNS + 3)}


def test_table_is_laid_out_as_perfs_and_marks_what_is_modelled():
    text = baretrace("stat", "--machine", "intel", "-r", 2, "--", known_loop()).stderr

    def figures(pattern):
        line = re.search(rf"^ +([\d,.]+) {pattern} +\( \+- +[\d.]+% \)$", text, re.MULTILINE)
        assert line, text
        return [float(figure.replace(",", "")) for figure in line.groups()]

    cycles, _ = figures(r" +cycles \(modelled\) +# +([\d.]+) GHz")
    instructions, ipc = figures(r" +instructions +# +([\d.]+) insn per cycle \(modelled\)")
    branches, _ = figures(r" +branches +# +([\d.]+) .?/sec")
    misses, rate = figures(r" +branch-misses \(modelled\) +# +([\d.]+)% of all branches")
    assert ipc == pytest.approx(instructions / cycles, abs=0.001)
    assert rate == pytest.approx(100 * misses / branches, abs=0.01)
    assert 0 < figures(r"msec task-clock +# +([\d.]+) CPUs utilized")[1] <= 1
    assert figures(r" +page-faults +# +[\d.]+ .?/sec")[0] >= 16  # as in known_loop.S
    assert f"Performance counter stats for '{known_loop()}' (2 runs):" in text
    assert re.search(r"[\d.]+ \+- [\d.]+ seconds time elapsed", text)
    assert re.search(r"Disturbance: 0 interrupts and 0 SMIs in 2 runs, at [\d.]+ GHz "
                     r"\(modelled\), micro", text)


def test_fields_are_perfs_with_a_mark_after_them():
    exact, modelled = stat_rows(known_loop(), flags=("--machine", "amd", "-r", 2, "-e",
                                                     "branches:u,cycles:u"))
    assert exact[:4] == [str(BRANCHES), "", "branches:u", "0.00%"] and exact[5] == "100.00"
    assert (len(exact), modelled[7:]) == (8, ["GHz", "modelled"])


def test_machine_without_counters_still_gives_the_software_events():
    counts = stat(known_loop(), flags=("--machine", "tcg"))
    assert counts["cycles"] == "<not supported>" and counts["page-faults"] >= 16


def test_program_that_fails_is_counted_and_keeps_its_status():
    flags = ("--machine", "intel", "-e", "instructions:u")
    assert stat(workload("fates.c"), "7", flags=flags, status=7)["instructions:u"] > 0
    assert stat(workload("fates.c"), "fault", flags=flags, status=139)["instructions:u"] > 0


def test_counters_that_never_interrupt_still_count(monkeypatch):
    monkeypatch.setenv("BARETRACE_VPMU", "pmi=off")
    assert stat(known_loop(), flags=("--machine", "intel", "-e", ",".join(EXACT))) == EXACT
    assert b"never interrupt" in baretrace("list", "--machine", "intel").stdout


def test_kvm_passes_the_hosts_counters_through():
    offer = baretrace("list", "--machine", "kvm", status=None)
    if offer.returncode or re.search(rb"Counters +none", offer.stdout):
        pytest.skip(offer.stderr.strip() or "KVM has no counters here")
    counts = stat(known_loop(), flags=("--machine", "kvm", "-e", ",".join(EXACT)))
    assert counts == pytest.approx(EXACT, rel=0.01)  # silicon counts faults and interrupts too
