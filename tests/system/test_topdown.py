"""Top-down, sampled groups and second registers, on the virtual PMU."""

import json
import lzma
import re
from collections import Counter
from pathlib import Path

import pytest

from board import LOG, boot_until_off, waiting_board, with_pmu
from counting import (BRANCHES, INSTRUCTIONS, bottlenecks, counted, known_loop, stat, stat_rows,
                      topdown)
from harness import BUILD, ROOT, baretrace, record, require, run, slow

WIDTHS = {"intel:haswell": 4, "intel:skylake": 4, "intel:sapphirerapids": 6, "amd:zen4": 6}
MISPREDICTION_CYCLES = 15  # docs/virtual-pmu.md
A_BYTE = 100 / 255  # the step of PERF_METRICS
LEVEL_1 = ("retiring", "bad-spec", "fe-bound", "be-bound")


def report(*flags):
    return json.loads(baretrace("report", "--json", *flags).stdout)


@pytest.mark.parametrize("profile", ["intel:sapphirerapids", *map(slow, (
    "intel:haswell", "intel:skylake", "amd:zen4"))])
def test_shares_follow_from_the_plain_counts(profile):
    flags = ("--machine", profile, "-e", "{cycles,instructions,branch-misses}:u")
    shares = topdown(*bottlenecks("guess", "sweep"), terms="2,u", flags=flags)
    rows = [line.split(";") for line in Path("counts").read_text().splitlines()]
    cycles, instructions, misses = (int(row[0]) for row in rows[:3])

    assert all(row[-1] == "modelled" and row[0] == "" for row in rows[3:])
    assert sum(shares[name] for name in LEVEL_1) == pytest.approx(100, abs=0.5)
    assert shares["retiring"] == pytest.approx(100 * instructions / cycles / WIDTHS[profile], abs=1)
    assert shares["br-mispredict"] == pytest.approx(100 * MISPREDICTION_CYCLES * misses / cycles,
                                                    abs=1)
    assert shares["bad-spec"] > 10 and shares["fe-bound"] < 2
    assert profile == "intel:haswell" or shares["mem-bound"] > 40


@pytest.mark.parametrize("profile, scene, verdict", [
    ("amd:zen4", "sweep", "Memory"),
    pytest.param("intel:sapphirerapids", "guess", "Mispredictions", marks=pytest.mark.full),
    pytest.param("intel:skylake", "spin", "Core", marks=pytest.mark.full)])
def test_one_line_names_the_bottleneck(profile, scene, verdict):
    table = baretrace("stat", "--topdown=2,u", "--machine", profile, "--",
                      *bottlenecks(scene)).stderr
    assert "Top-down (modelled)" in table
    assert re.findall(r"(?m)^ +([A-Z][\w ]+) \(\d+%\): .*\.$", table) == [verdict]


@pytest.mark.parametrize("profile, widths", [
    ("intel:alderlake", (6, 5)), pytest.param("intel:lunarlake", (8, 8), marks=pytest.mark.full)])
def test_each_kind_of_core_has_its_own_shares(profile, widths):
    units = ("cpu_core", "cpu_atom")
    events = ",".join(f"{unit}/{name}/u" for unit in units for name in ("cycles", "instructions"))
    shares = topdown(*counted("shares", 20000),
                     flags=("--machine", profile, "--cpus", 2, "-e", events))
    counts = map(int, re.findall(r"(?m)^\d+", Path("counts").read_text()))

    for unit, width, cycles, instructions in zip(units, widths, counts, counts):
        assert shares[f"{unit}/retiring"] == pytest.approx(100 * instructions / cycles / width,
                                                           abs=2 * A_BYTE)


@pytest.mark.full
@pytest.mark.parametrize("flags", [(), ("-a",)])
def test_metrics_stay_with_threads_that_share_a_cpu(flags):
    rows = stat_rows(*counted("shares", 200000), flags=(
        "--topdown=u", "--per-thread", "--machine", "intel:sapphirerapids", *flags))
    retiring = [float(row[6]) for row in rows
                if row[0].startswith("share") and "retiring" in row[3]]

    assert retiring == pytest.approx([100 / 6] * 4, abs=3 * A_BYTE)


@pytest.mark.full
def test_level_1_is_whole_where_the_host_holds_a_counter(monkeypatch):
    monkeypatch.setenv("BARETRACE_VPMU", "stolen=1")
    shares = topdown(known_loop(), flags=("--machine", "intel:skylake"))
    assert shares["retiring"] == pytest.approx(25, abs=0.5)


@pytest.mark.parametrize("words, complaint", [
    ("stat --machine amd:zen3 --topdown", "--topdown is not possible: .*zen3"),
    ("stat --topdown=3", "expected a level"),
    ("stat -e topdown-retiring", "use `stat --topdown`"),
    ("top --topdown", "has no effect"),
    ("stat -e {cycles,instructions}:S", "leave out the S"),
    ("record -e cycles:S", "S goes after a group"),
    ("record -e {cycles,page-faults}:S", "only counters' events"),
    ("record -e {cycles,instructions}:Sp", "no p"),
    ("record -e {cycles,instructions/period=1000/}:S", "only the first"),
    ("stat -e cpu/frontend=0x12/", "give either a name or a code"),
    *(pytest.param(*case, marks=pytest.mark.full) for case in (
        ("stat --machine tcg --topdown", "no performance counters"),
        ("record --machine intel --topdown=2", "use `stat`"),
        ("stat --machine intel -e cpu/offcore_rsp=0x1000/", "has only the bits"),
        ("stat --machine amd -e cpu/offcore_rsp=1/", "no second register"),
        ("stat --machine intel -e cpu/event=0xc0,config1=1/", "no second register")))])
def test_what_cannot_be_done_is_refused_by_name(words, complaint):
    assert re.search(complaint, baretrace(*words.split(), "--", known_loop(), status=125).stderr)


def weights(*command):
    """The sum of the periods, by thread and event."""
    sums = Counter()
    for line in run(*command, "-G", "-F", "comm,period,event").stdout.decode().splitlines():
        thread, period, event = line.split()
        sums[thread, re.match(r"[\w-]+", event)[0]] += int(period)
    return sums


def test_group_gives_each_function_its_ipc():
    record(*bottlenecks("spin", "sweep"),
           flags=("--machine", "intel", "-e", "{cycles,instructions}:uS", "-c", 20011))
    for event in report()["events"]:
        ipc = {row["name"]: row.get("ipc") for row in event["rows"]}
        # An instruction takes a cycle, and each few of sweep's wait 40 more for L3.
        assert ipc["spin"] == pytest.approx(1, abs=0.05) and 0.03 < ipc["sweep"] < 0.2
    assert re.search(r"IPC \(modelled\)(.|\n)* (0\.9\d|1\.0\d) +spin ",
                     baretrace("report").stdout.decode())


@pytest.mark.parametrize("profile", ["amd:zen4", slow("intel:skylake"), slow("amd:k10")])
def test_group_counts_stay_with_their_threads_in_script_and_perf(profile):
    record(*counted("shares", 200000),
           flags=("--machine", profile, "-e", "{branches,instructions}:uS", "-c", 10007))
    ours = weights(BUILD / "baretrace", "script")
    baretrace("export", "--format", "perf", "-o", "perf.data")

    for n in range(1, 5):
        assert ours[f"share{n}", "branches"] == pytest.approx(200000 * n, abs=10007)
        assert ours[f"share{n}", "instructions"] / ours[f"share{n}", "branches"] == pytest.approx(
            2, abs=0.01)
    assert weights(require("perf"), "script", "-f", "-i", "perf.data") == ours


@pytest.mark.parametrize("profile, loads, front_end", [
    ("intel:skylake", "offcore_response_0.dmnd_data_rd", "frontend_retired.l1i_miss"),
    pytest.param("intel:sapphirerapids", "ocr.demand_data_rd_any_response",
                 "cpu/event=0xc6,umask=1,frontend=0x12/", marks=pytest.mark.full)])
def test_second_registers_choose_what_is_counted(profile, loads, front_end):
    """Two offcore values in one group need both registers."""
    offcore = f"{{{loads},cpu/offcore_rsp=0x10007/,r10d1,r3f24}}:u"
    counts = list(stat(*bottlenecks("sweep"), flags=(
        "--machine", profile, "-e", f"{offcore},{{{front_end},L1-icache-load-misses}}:u")).values())

    assert counts[:2] == counts[2:4] and counts[4] == counts[5] > 0
    assert counts[1] > 100000 > counts[0] > 0


@pytest.mark.full
def test_third_offcore_value_finds_no_register():
    events = ",".join(f"cpu/offcore_rsp={value}/" for value in (0x10001, 0x10002, 0x10004))
    baretrace("image", "-o", "lab.efi", "--after", "poweroff", "-e", events, "--", known_loop())
    boot_until_off(*LOG, "-kernel", "lab.efi", *with_pmu("intel:skylake"))
    assert "no counter is left for cpu/offcore_rsp=65540/" in baretrace(
        "pull", "console.log", status=None).stderr


@pytest.mark.full
def test_one_way_log_has_the_shares_and_the_group():
    baretrace("image", "-o", "lab.efi", "--after", "poweroff", "--topdown=u",
              "-e", "{branches,instructions}:uS", "-c", 10007, "--", known_loop())
    boot_until_off(*LOG, "-kernel", "lab.efi", *with_pmu("intel:sapphirerapids"))
    baretrace("pull", "console.log")
    found = report()
    shares, = found["topdown"]
    branches, instructions = (event["selected_weight"] for event in found["events"])

    assert shares["modelled"] and "Top-down (modelled)" in baretrace("report").stdout.decode()
    assert shares["slots"] * shares["percent"]["retiring"] / 100 == pytest.approx(INSTRUCTIONS,
                                                                                  rel=0.03)
    assert instructions / branches == pytest.approx(INSTRUCTIONS / BRANCHES, rel=0.01)


@pytest.mark.full
def test_board_with_an_old_image_refuses_each_by_name():
    Path("kept.efi").write_bytes(lzma.decompress((ROOT / "tests/format1/lab.efi.xz").read_bytes()))
    with waiting_board(*with_pmu("intel:skylake"), image="kept.efi") as line:
        for words, feature in (("stat --topdown", "top-down"),
                               ("record -e {cycles,instructions}:S", "sampled groups"),
                               ("stat -e cpu/offcore_rsp=0x10001/", "events with a second")):
            result = baretrace(*words.split(), "--target", line.tty, "--", known_loop(), status=125)
            assert f"too old for {feature}" in result.stderr
