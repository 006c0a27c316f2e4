"""Precise events and --mem, by PEBS and by IBS, on the virtual PMU."""

import json
import lzma
import os
import re
from collections import Counter
from pathlib import Path

import pytest

from board import LOG, boot_until_off, waiting_board, with_pmu
from counting import INSTRUCTIONS, TURNS, counted, known_loop, samples_by
from harness import BUILD, ROOT, baretrace, folded, info, record, require, run, slow, workload
from memory import TWO_NODES, by_name, mem, mem_text
from traced import functions, record_pt

SKYLAKE, SAPPHIRE = "intel:skylake", "intel:sapphirerapids"
ON_E_CORE = ("--cpus", "1,")

# Offsets from `turn` in known_loop.S.
LOOP = {"load": 0, "add": 3, "store": 6, "nop": 9, "dec": 10, "jnz": 12}


def record_on(machine, *flags, command=None, model="", **options):
    environment = {**os.environ, "BARETRACE_VPMU": model}
    return record(*(command or [known_loop()]), flags=("--machine", machine, *flags),
                  env=environment, **options)


def address_of(name):
    rows = map(str.split, run("nm", known_loop()).stdout.decode().splitlines())
    return next(int(row[0], 16) for row in rows if row[-1] == name)


def in_loop(*flags):
    """Samples by instruction of the loop."""
    names = {address_of("turn") + offset: name for name, offset in LOOP.items()}
    leaves = baretrace("script", "-G", "-F", "ip", *flags).stdout.split()
    return Counter(names.get(int(leaf, 16)) for leaf in leaves)


def refusal(machine, *flags, model=""):
    return record_on(machine, *flags, model=model, status=125).stderr


@pytest.mark.parametrize("machine, model", [
    (SKYLAKE, ""), (SAPPHIRE, "skid=300"), slow("intel:lunarlake", ""),
    slow(SAPPHIRE, "pebs-groups=off")])
def test_each_event_names_its_own_instruction(machine, model):
    result = record_on(machine, "-e", "instructions:upp,branches:upp,L1-dcache-loads:upp",
                       "-c", 1087, model=model)
    instructions = in_loop("-e", "instructions:upp")
    assert "by PEBS NMI" in result.stderr and "samples skid" not in result.stderr
    assert instructions.total() == INSTRUCTIONS // 1087
    assert all(instructions[name] > 0.15 * instructions.total() for name in LOOP)
    for event, name in ("branches:upp", "jnz"), ("L1-dcache-loads:upp", "load"):
        assert in_loop("-e", event) == {name: pytest.approx(TURNS / 1087, rel=0.06)}


@pytest.mark.full
@pytest.mark.parametrize("machine", ["intel:haswell", "intel:broadwell"])
def test_records_that_cannot_be_told_apart_are_lost_and_not_confused(machine):
    record_on(machine, "-e", "branches:upp,r01c2:upp", "-c", 1087)
    assert set(in_loop("-e", "branches:upp")) == {"jnz"}
    record_on(machine, "-e", "branches:upp,r20c4:upp", "-c", 1087)
    assert info()["samples_lost"] >= TURNS // 1087 - 1


@pytest.mark.parametrize("machine, flags", [
    (SKYLAKE, ()), slow(SAPPHIRE, ()), ("intel:alderlake", ON_E_CORE), slow("intel:haswell", ()),
    slow("intel:lunarlake", ()), slow("intel:lunarlake", ON_E_CORE), slow("amd:k10", ()),
    ("amd:zen4", ())])
def test_mem_samples_name_the_access_and_its_address(machine, flags):
    record_on(machine, "--mem", "-c", 512, *flags)
    rows = Counter(tuple(line.split()) for line in baretrace(
        "script", "-G", "-F", "addr,data_src,ip").stdout.decode().splitlines())
    for name in "load", "store":
        row = f"{address_of('memory') + 0x8000:x}", "l1", f"{address_of('turn') + LOOP[name]:x}"
        assert rows.pop(row) == pytest.approx(TURNS / 512, rel=0.35 if "amd" in machine else 0.05)
    assert rows.total() <= 3 or "amd" in machine  # where the rep movsb is sampled too
    assert ("loads and stores apart" in mem_text()) == ("intel" in machine)


@pytest.mark.full
def test_precise_cycles_are_ibs_on_amd_and_follow_the_frequency():
    result = record_on("amd", "-e", "cycles:upp", "-c", 10000)
    assert re.search(r"cycles:upp \(modelled\) every 10,000 by IBS NMI", result.stderr)
    assert set(in_loop()) - {None} == set(LOOP)

    record_on("amd", "-e", "cycles:pp", "-F", 10)
    periods = [int(period) for period in samples_by("period")]
    assert max(periods) > 10 * min(periods), "no emulator runs under a million cycles a second"


@pytest.mark.parametrize("machine, model, least_whole", [
    (SKYLAKE, "skid=12", 0.75), slow(SAPPHIRE, "skid=12", 0.75), slow(SAPPHIRE, "skid=100", 0.2),
    slow(SAPPHIRE, "pebs-groups=off,skid=12", 0.5), ("amd", "", 0.5)])
def test_stack_fits_its_leaf_or_is_not_whole(machine, model, least_whole):
    event = "r0c1:upp" if machine == "amd" else "instructions:upp"
    record_on(machine, "-e", event, "-c", 997, model=model,
              command=[workload("quick_calls.c", "-static"), 4000])
    fitting = 0
    for stack, count in folded().items():
        colour, _, role = stack[-1].partition("_")
        tail = {"leaf": ("main", f"{colour}_middle", stack[-1]), "middle": ("main", stack[-1])}
        fitting += count * (role not in tail or stack[-len(tail[role]):] == tail[role])
    figures = info()
    assert least_whole * figures["samples"] < figures["stacks_complete"] <= fitting
    assert figures["stack_ends"]["moved_on"] > 0


def test_sample_of_a_call_or_a_return_has_the_stack_from_before_it():
    record_on(SAPPHIRE, "-e", "r02c4:upp,r08c4:upp", "-c", 131,
              command=[workload("quick_calls.c", "-static"), 1000])
    for event, leaves in ("r02c4:upp", ("middle",)), ("r08c4:upp", ("middle", "leaf")):
        text = baretrace("export", "--format", "folded", "-e", event, "-o", "-").stdout.decode()
        assert set(re.findall(r";main;((?:red|green|blue)\S*) ", text)) == {
            f"{colour}_middle" + f";{colour}_leaf" * (leaf == "leaf")
            for colour in ("red", "green", "blue") for leaf in leaves}
    assert not info()["stack_ends"]["moved_on"]


def test_threads_that_share_a_cpu_keep_their_own_progress():
    record_on(SKYLAKE, "-e", "branches:upp,branches:u", "-c", 10007,
              command=counted("shares", 200_000))
    precise, plain = (Counter(baretrace("script", "-G", "-F", "tid", "-e", event).stdout.split())
                      for event in ("branches:upp", "branches:u"))
    assert len(plain) > 1
    assert all(precise[thread] == pytest.approx(plain[thread], rel=0.01, abs=1) for thread in plain)


@pytest.mark.parametrize("machine, flags, model, message", [
    (SKYLAKE, ("-e", "cache-misses:p"), "", "only cycles and events of retired instructions"),
    (SAPPHIRE, ("--mem",), "pebs-groups=off", "no adaptive groups, as under KVM"),
    (SKYLAKE, ("-e", "cycles:p"), "pebs=off", "given no PEBS"),
    ("amd", ("-e", "instructions:p"), "", "IBS serves only cycles:p"),
    slow(SAPPHIRE, ("-e", "mem-loads:ppp"), "", "use :pp"),
    slow("amd", ("--mem",), "ibs=off", "--mem: .*IBS"),
    slow("amd", ("--mem=ldlat=30",), "", "ldlat is Intel's"),
    slow("amd", ("--ibs", "-e", "cycles:p"), "", "there is only one"),
    slow("tcg", ("--mem",), "", "--mem: .*neither PEBS nor IBS"),
    (SKYLAKE, ("--mem", "--ibs"), "", "--ibs.*with --mem"),
    (SKYLAKE, ("--mem=ldlat=2",), "", "from 3 to"),
    (SKYLAKE, ("--mem", "-c", 10), "", "the least is 128"),
    (SKYLAKE, ("-e", "cycles:pppp"), "", "the most precise is :ppp"),
    (SKYLAKE, ("-e", "cycles/ldlat=30/p"), "", "ldlat goes with precise loads")])
def test_what_cannot_be_had_is_refused_by_name(machine, flags, model, message):
    assert re.search(message, refusal(machine, *flags, model=model))


@pytest.mark.full
def test_board_with_the_first_image_refuses_by_name():
    Path("kept.efi").write_bytes(lzma.decompress((ROOT / "tests/format1/lab.efi.xz").read_bytes()))
    with waiting_board(*with_pmu(SKYLAKE), image="kept.efi") as line:
        for flags in ("--mem",), ("-e", "cycles:pp"):
            result = record(known_loop(), flags=("--target", line.tty, *flags), status=125)
            assert "too old for precise events and --mem" in result.stderr
        assert b"too old for PEBS" in baretrace("list", "--target", line.tty).stdout


@pytest.mark.full
@pytest.mark.parametrize("profile", [SAPPHIRE, "amd:zen3"])
def test_one_image_samples_memory_on_either_vendor_over_a_one_way_line(profile):
    baretrace("image", "-o", "lab.efi", "--after", "poweroff", "--mem", "-c", 2048, "--",
              known_loop())
    boot_until_off(*LOG, "-kernel", "lab.efi", *with_pmu(profile))
    baretrace("pull", "console.log")
    hottest = mem()["objects"][0]
    assert hottest["name"] == "memory" and min(hottest["loads"], hottest["stores"]) > 20


def test_list_says_what_each_kind_of_core_offers():
    text = baretrace("list", "--machine", "intel:alderlake").stdout.decode()
    for kind in "PE":
        assert re.search(f"PEBS +{kind}-cores: format 4, adaptive, up to :ppp; --mem", text)


@pytest.mark.parametrize("machine", [SKYLAKE, slow(SAPPHIRE), slow("amd:zen4")])
def test_false_sharing_gets_the_same_verdict_on_every_vendor(machine):
    record_on(machine, "--mem", "-c", 1024, "--cpus", 2,
              command=[workload("shared_lines.c", "-pthread")])
    report = mem()
    lines = {line["uses"][0]["name"]: line["sharing"] for line in report["shared_lines"]}
    objects = by_name(report["objects"])
    assert [lines.get(name) for name in ("packed", "padded", "common", "setting")] == [
        "false", None, "true", "read-only"]
    assert [objects[name]["verdict"] for name in ("packed", "padded", "common")] == [
        "pad", None, None]

    exported = baretrace("export", "--format", "perf", "-o", "perf.data")
    rows = run(require("perf"), "script", "-f", "-F", "addr,data_src,ip").stdout.decode()
    assert not exported.stdout and rows.count("OP LOAD") == report["accesses"]["loads"]


@pytest.mark.full
@pytest.mark.parametrize("machine", [SKYLAKE, SAPPHIRE, "intel:alderlake", "amd:zen3"])
def test_price_table_gets_the_same_verdict_on_every_vendor(machine):
    def table_after(*arguments):
        record_on(machine, "--mem", "-c", 4096, *TWO_NODES,
                  command=[BUILD / "examples" / "price_table", *arguments])
        return mem()["objects"][0]

    table = table_after()
    assert (table["name"], table["verdict"]) == ("load_prices", "move")
    assert "allocated on node 0 and used from node 1" in mem_text()
    loads = json.loads(baretrace("annotate", "--json").stdout)["instructions"]
    assert any(row.get("data_sources", {}).get("remote_dram", 0) > 50 for row in loads)

    fixed = table_after("fixed")
    assert (fixed["name"], fixed["verdict"]) == ("load_prices", None)
    assert b"remote DRAM" in baretrace("diff", "baretrace.data.old", "baretrace.data").stdout


@pytest.mark.full
@pytest.mark.parametrize("machine", [SKYLAKE, SAPPHIRE])
def test_each_pattern_of_nodes_gets_its_verdict(machine):
    record_on(machine, "--mem", "-c", 4096, *TWO_NODES,
              command=[workload("node_patterns.c", "-pthread")])
    objects = by_name(mem()["objects"])
    assert [objects[f"make_{name}"]["verdict"] for name in (
        "far", "constant", "scratch", "halves")] == ["move", "replicate", "interleave", "partition"]


@pytest.mark.full
def test_shares_of_functions_are_those_of_pt():
    program = BUILD / "examples" / "word_count"
    record_pt(program)
    exact = {name: row["self"] for name, row in functions("--no-inline").items()}
    record_on(SKYLAKE, "-e", "instructions:upp", "-c", 10007, command=[program])
    report = json.loads(baretrace("report", "--json", "--no-inline").stdout)
    sampled = {row["name"]: row["self"] for row in report["events"][0]["rows"]}
    errors = [abs(count / sum(exact.values()) - sampled.get(name, 0) / sum(sampled.values()))
              for name, count in exact.items()]
    print(f"at most {100 * max(errors):.2f} points off")
    assert max(errors) < 0.02


@pytest.mark.full
@pytest.mark.parametrize("machine", [SKYLAKE, SAPPHIRE])
def test_load_samples_of_a_real_program_name_instructions_that_load(machine):
    record_on(machine, "-e", "mem-loads:upp", "-c", 10007,
              command=[BUILD / "examples" / "word_count"])
    lines = baretrace("script", "-G", "-F", "insn").stdout.decode().splitlines()
    # In AT&T's syntax, a plain move reads memory only if that comes first.
    loads = [line for line in lines if re.search(
        r"\b(pop|ret|leave|movs[bwlq]$)|^\s*(?!lea|nop|v?mov).*(\(|%fs:)"
        r"|mov\w* +[^,]*(\(|%fs:)", line)]
    print(f"{len(loads)} of {len(lines)}")
    assert len(lines) > 500 and len(loads) >= 0.98 * len(lines)
