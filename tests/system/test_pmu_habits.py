"""The drivers against what hosts, firmware and particular parts do to a PMU."""

import re
from pathlib import Path

import pytest

from board import LOG, boot_until_off, waiting_board, with_pmu
from counting import BRANCHES, INSTRUCTIONS, LOADS, STORES, known_loop, stat, stat_rows
from harness import baretrace, info, record
from traced import addresses, record_pt, stepped_path, winding_path

WATCHDOG = "kernel.nmi_watchdog=0"
SECOND_CPU = ("--cpus", 2)


def run_baked(machine, *flags):
    """No host asks the machine first, so the kernel gets events that the model does not count."""
    baretrace("image", "-o", "lab.efi", "--after", "poweroff", *flags, "--", known_loop())
    boot_until_off(*LOG, "-kernel", "lab.efi", *machine)
    return baretrace("pull", "console.log").stderr


@pytest.mark.parametrize("profile, stolen", [
    ("intel:skylake", 1), ("amd:zen3", 1), pytest.param("intel:skylake", 2, marks=pytest.mark.full),
    pytest.param("amd:zen4", 1, marks=pytest.mark.full)])
def test_stolen_counter_changes_no_count(profile, stolen, monkeypatch):
    def detailed(count):
        monkeypatch.setenv("BARETRACE_VPMU", f"stolen={count}")
        text = baretrace("stat", "--machine", profile, "-d", "-x;", "--", known_loop()).stderr
        rows = re.findall(r"(?m)^(\d+);;([\w-]+);", text)
        return {name: int(value) for value, name in rows}, text.count(WATCHDOG)

    (whole, no_warnings), (robbed, warnings) = detailed(0), detailed(stolen)
    assert (no_warnings, warnings) == (0, 1) and len(whole) == 13
    # Ring 0's share varies on a busy host. A counter that stands still gives 0.
    assert robbed == pytest.approx(whole, rel=0.5, abs=5)

    copies = [f"branches/name=copy{n}/u" for n in range(6)]
    counts = stat(known_loop(), flags=("--machine", profile, "-e", ",".join(["cycles:u", *copies])))
    assert counts.pop("cycles:u") > INSTRUCTIONS and [*counts.values()] == [BRANCHES] * 6


def test_list_and_timed_samples_allow_for_a_stolen_counter(monkeypatch):
    monkeypatch.setenv("BARETRACE_VPMU", "stolen=1")
    text = baretrace("list", "--machine", "intel").stdout.decode()
    assert "4 general of 48 bits, 2 fixed, and 1 that the host holds" in text
    result = record(known_loop(), flags=("--machine", "intel"))
    assert "of cycles" in result.stderr and "warning" not in result.stderr and info()["samples"]


def as_silicon(profile, *options):
    """Nothing in its CPUID tells of QEMU."""
    cpu, model, *plugin = with_pmu(profile, *options)
    return cpu, f"{model},hypervisor=off", *plugin


@pytest.mark.parametrize("machine, flags, pmu", [
    (("-cpu", "max,vendor=AuthenticAMD,hypervisor=off"), (), "none"),
    (as_silicon("intel:skylake", "stolen=16"), ("--timer", "pit"), "none"),
    (as_silicon("intel:skylake"), ("--timer", "pit"), "hardware"),
], ids=["registers do nothing", "counters stand still", "counters count"])
def test_only_a_pmu_that_counts_is_called_hardware(machine, flags, pmu):
    run_baked(machine, *flags)
    assert info()["pmu"] == pmu
    assert (b"hardware" in baretrace("info").stdout) == (pmu == "hardware")


def test_board_whose_counters_stand_still_offers_none():
    with waiting_board(*as_silicon("intel:skylake", "stolen=16")) as line:
        listed = baretrace("list", "--target", line.tty).stdout.decode()
        record(known_loop(), flags=("--target", line.tty))
    assert re.search("Counters +none", listed) and "hardware" not in listed
    assert "instructions" not in listed and info()["pmu"] == "none"


def test_freeze_that_firmware_left_on_is_cleared(monkeypatch):
    monkeypatch.setenv("BARETRACE_VPMU", "freeze=on")
    record(known_loop(), flags=("--machine", "intel", "-e", "instructions:u", "-c", 10000))
    assert info()["samples"] == INSTRUCTIONS // 10000


@pytest.mark.parametrize("profile, runs", [("intel:arrowlake", 2), ("intel:lunarlake", 1)])
def test_ninth_and_tenth_counter_are_used_only_from_version_6(profile, runs):
    events = {"r81d0:u": LOADS, "r82d0:u": STORES,
              **{f"cpu/event=0xc4,name=copy{n}/u": BRANCHES for n in range(8)}}
    result = baretrace("stat", "--machine", profile, "-x;", "-e", ",".join(events), "--",
                       known_loop())
    assert [int(count) for count in re.findall(r"(?m)^(\d+);", result.stderr)] == [*events.values()]
    assert ("the program runs 2 times" in result.stderr) == (runs == 2)


def test_lion_cove_gets_each_event_on_a_counter_that_is_wired_to_it():
    run_baked(with_pmu("intel:lunarlake"), "-e", "r0148,r01b1,r04a4,r02cd", "-c", 100000)
    assert info()["exit_status"] == 0 and not Path("violations").read_text()


@pytest.mark.full
def test_skymont_has_three_more_fixed_counters():
    flags = (*SECOND_CPU, "-e", "cpu_atom/r0500/,cpu_atom/r0700/", "-c", 100000)
    run_baked((*with_pmu("intel:lunarlake", "log=registers"), "-smp", 3), *flags)
    written = set(re.findall(r"wrmsr (0x19[89]\w) 0xffff", Path("registers").read_text()))
    assert info()["exit_status"] == 0 and written == {"0x1990", "0x1998"}


@pytest.mark.parametrize("machine, event", [
    ("intel:skylake", "r01b7"), ("intel:alderlake", "r40ad")])
def test_event_that_needs_a_second_register_is_refused_without_its_value(machine, event):
    result = baretrace("stat", "--machine", machine, "-e", event, "--", known_loop(), status=125)
    assert "needs a second register" in result.stderr


def test_northbridge_event_is_refused_for_several_cpus():
    text = run_baked((*with_pmu("amd:k10"), "-smp", 3), *SECOND_CPU, "-e", "r07e0", "-c", 100000)
    assert "r07e0 is the northbridge's" in text


@pytest.mark.full
def test_haswell_warns_where_siblings_spoil_each_others_counts():
    def warns(event, *flags):
        return "HSD29" in baretrace("stat", "--target", line.tty, "-e", event, *flags, "--",
                                    known_loop()).stderr

    with waiting_board(*with_pmu("intel:haswell"), "-smp", "4,threads=2") as line:
        assert warns("L1-dcache-loads", *SECOND_CPU)
        assert not warns("L1-dcache-loads", "--cpus", 1) and not warns("branches", *SECOND_CPU)


def test_event_that_is_not_modelled_has_no_count():
    # The second differs from an event that counts only in its unit mask, the third in a threshold.
    names = ["uops_executed.thread", "dtlb_load_misses.stlb_hit", "r10000c0"]
    flags = ("--machine", "intel", "-e", ",".join([*names, "r00c4:u"]))
    *lacking, counted = stat_rows(known_loop(), flags=flags)
    assert [row[0] for row in lacking] == ["<not supported>"] * 3 and int(counted[0]) == BRANCHES

    table = baretrace("stat", *flags, "--", known_loop()).stderr
    for name in names:
        assert re.search(f"<not supported> +{name}\n", table) and f"{name} has no count" in table
    result = record(known_loop(), flags=("--machine", "intel", "-e", names[0]), status=125)
    assert "does not model it" in result.stderr


@pytest.mark.parametrize("profile", [
    "intel:alderlake", *(pytest.param(name, marks=pytest.mark.full) for name in (
        "intel:skylake", "intel:broadwell", "intel:lunarlake", "amd:k10", "amd:zen3", "amd:zen4"))])
def test_list_says_which_events_count_and_stat_takes_them_all(profile):
    counting = {}
    for section in baretrace("list", "--machine", profile).stdout.decode().split("\n\n"):
        heading, *rows = section.splitlines()
        if heading.startswith(("Generic", "Events of")):
            counting |= {row.split()[0]: "does not count" not in heading for row in rows}
    names = list(counting)
    assert sum(counting.values()) > 12 and "topdown.slots" not in names
    for first in range(0, len(names), 64):
        result = baretrace("stat", "--machine", profile, "-x;", "-e",
                           ",".join(names[first:first + 64]), "--", known_loop())
        assert "vpmu:" not in result.stderr
        found = re.findall(r"(?m)^(\d+|<not supported>);;([^;]+);", result.stderr)
        assert [(name, value.isdigit()) for value, name in found] == [
            (name, counting[name]) for name in names[first:first + 64]]


def test_e_cores_count_every_generic_event_that_is_listed_for_them():
    text = baretrace("list", "--machine", "intel:alderlake").stdout.decode()
    rows = text.split("Generic events:\n")[1].split("\n\n")[0].splitlines()
    names = [f"cpu_atom/{row.split()[0]}/" for row in rows if "P-cores only" not in row]
    counts = stat(known_loop(), flags=("--machine", "intel:alderlake", *SECOND_CPU, "-a", "-e",
                                       ",".join(names)))
    assert len(counts) > 12 and all(isinstance(count, int) for count in counts.values())


@pytest.mark.parametrize("terms", ["user", "user,kernel"])
def test_part_that_libipt_does_not_know_is_decoded_with_its_errata(terms):
    record_pt(winding_path(), terms=terms, machine="intel:raptorlake")
    assert [ip for ip in addresses() if not ip.strip().startswith("ffff")] == stepped_path()


def test_filter_is_not_swamped_by_time_packets():
    def traced(terms):
        result = record_pt(known_loop(), terms=terms, flags=("--filter", "0x1000/1"))
        return info()["pt_bytes"], "--pt=mtc" in result.stderr

    (plain, is_told), (timed, is_told_again) = traced(""), traced("mtc")
    assert plain < 500 and timed > 4 * plain and is_told and not is_told_again
