"""-b, -j and --call-graph lbr on the virtual PMU, and what is made of the records."""

import json
import lzma
import re
from pathlib import Path

import pytest

from board import LOG, boot_until_off, waiting_board, with_pmu
from branches import (NEAR, PERIOD, assert_each_ends_the_path, is_sampled_at, parse_samples,
                      samples, traced_branches, traced_path)
from harness import BUILD, ROOT, baretrace, folded, info, record, require, run, slow, workload
from synthetic import (FIRST_THREAD, MS, SAMPLES, START, WHOLE, Synthetic, code_samples, difference,
                       number)
from traced import winding_path

BRANCH_SETUP, LBR_EXT_V2, ALL_IN_RING_3 = 97, 3, 0xfd
BY_INSTRUCTIONS = ("-e", "instructions:u", "-c", PERIOD)


def scenes():
    return workload("branch_scenes.c", "-static", "-pthread", compiler="musl-gcc")


def record_on(machine, *command, flags=("-b",)):
    return record(*command, flags=("--machine", machine, *BY_INSTRUCTIONS, *flags))


def report(*flags):
    return json.loads(baretrace("report", "-b", "--json", *flags).stdout)


def test_records_are_the_last_branches_in_the_pt_of_the_same_run():
    record_on("intel:sapphirerapids", winding_path(), flags=("-b", "--pt"))
    waiting, taken = samples(), []
    assert len(waiting) > 100
    for kind, source, target in traced_branches():
        if kind in NEAR:
            taken.append((source, target))
        elif waiting and is_sampled_at(waiting[0][0], source) and waiting[0][1] == taken[-32:]:
            waiting.pop(0)
    assert waiting == []

    exact = report("--event", "intel_pt")
    assert exact["exact"] and exact["taken"] == len(taken)
    assert {(edge["from"]["address"], edge["to"]["address"]): edge["count"]
            for edge in exact["branches"]} == {edge: taken.count(edge) for edge in set(taken)}


@pytest.mark.parametrize("machine, depth", [
    ("amd:zen4", 16), slow("intel:haswell", 16), slow("intel:skylake", 32),
    slow("intel:alderlake", 32), slow("intel:lunarlake", 32)])
def test_records_are_the_last_branches_in_the_pt_of_an_identical_run(machine, depth):
    traced_path()
    record_on(machine, winding_path())
    assert info()["branch_records"]["depth"] == depth
    assert_each_ends_the_path(samples(), depth)


@pytest.mark.full
@pytest.mark.parametrize("machine, flags", [
    ("intel:sapphirerapids", ("-e", "instructions:upp", "-c", PERIOD)),
    ("intel:skylake", ("--timer", "hpet")), ("amd:zen4", ("--ibs",))])
def test_other_sources_of_samples_get_records_too(machine, flags):
    record(scenes(), "three_in_four", flags=("--machine", machine, "-b", *flags))
    assert report()["branches"][0]["from"]["function"] == "three_in_four"
    baretrace("export", "--call-chains", "-o", "perf.data")
    assert b"three_in_four+" in run(require("perf"), "script", "-F", "brstacksym").stdout


@pytest.mark.full
@pytest.mark.parametrize("machine", ["intel:skylake", "intel:sapphirerapids", "amd:zen4"])
@pytest.mark.parametrize("terms, kinds", [("any_call,u", ["call"]),
                                          ("cond,any_ret", ["jcc", "return"])])
def test_filter_keeps_only_its_kinds(machine, terms, kinds):
    traced_path()
    record_on(machine, winding_path(), flags=("-j", terms))
    assert_each_ends_the_path(samples(), 16, kinds)
    assert not report()["blocks"]
    assert "needs all" in baretrace("export", "-o", "some.bolt", status=125).stderr


@pytest.mark.full
@pytest.mark.parametrize("machine", ["intel:haswell", "intel:skylake", "intel:alderlake"])
def test_records_of_ring_0_freeze_ahead_of_the_handler(machine):
    record(scenes(), "take_turns",
           flags=("--machine", machine, "-j", "any,k", "-e", "instructions", "-c", 20011))
    found = report()
    names = {edge["to"]["function"] for edge in found["branches"]}

    assert found["samples"] > info()["samples"] / 2 and "syscall_entry" in names
    assert not [name for name in names if re.search("recorder_|unwind_|_inner", name)]


@pytest.mark.parametrize("machine", [slow("intel:skylake"), slow("amd:zen4")])
def test_no_thread_has_the_branches_of_another(machine):
    record_on(machine, scenes(), "take_turns")
    lines = baretrace("script", "-G", "-F", "tid,brstacksym").stdout.decode().splitlines()
    seen = {(line.split()[0], name) for line in lines for name in re.findall(r"(\w+)_inner", line)}

    assert sorted(name for _, name in seen) == ["child", "parent", "thread"]
    assert len({thread for thread, _ in seen}) == 3


@pytest.mark.parametrize("machine", ["intel:skylake", slow("intel:haswell"),
                                     slow("intel:sapphirerapids")])
def test_call_stack_follows_its_thread_through_switches_and_a_fork(machine):
    record_on(machine, scenes(), "take_turns", flags=("--call-graph", "lbr"))
    ours = {tuple(name for name in stack if re.search("^main|take_turns|_outer|_inner", name))
            for stack in folded() if stack[-1].endswith("_inner")}

    assert ours == {("main", "take_turns", "parent_outer", "parent_inner"),
                    ("main", "take_turns", "child_outer", "child_inner"),
                    ("thread_outer", "thread_inner")}
    assert (info()["call_graph"], info()["stacks_complete"]) == ("lbr", 0)


def test_annotate_report_and_perf_agree_with_a_known_loop():
    record_on("intel:skylake", scenes(), "three_in_four")
    listing = json.loads(baretrace("annotate", "--json", "three_in_four").stdout)
    skip, loop = [each["branch"] for each in listing["instructions"]
                  if each["text"].startswith("jn")]
    blocks = report("--symbols", "three_in_four")["blocks"]

    assert listing["modelled"]
    assert skip["taken"] / skip["reached"] == pytest.approx(0.75, abs=0.02)
    # The model takes a cycle for each instruction, and soon learns the pattern.
    assert skip["cycles"] == pytest.approx(2, abs=0.1)
    assert loop["cycles"] == pytest.approx((3 * 2 + 7) / 4, abs=0.2)
    assert sorted(round(block["cycles"]) for block in blocks[:3]) == [2, 2, 7]
    assert re.search(rb"7\d\.\d\d% +[\d.]+% +2\.0 .* jn", baretrace("annotate").stdout)
    assert b"cycles are modelled" in baretrace("report", "-b").stdout

    baretrace("export", "-o", "perf.data")
    ours = baretrace("script", "-G", "-F", "ip,brstack").stdout.decode()
    perfs = run(require("perf"), "script", "-F", "ip,brstack").stdout.decode()
    entry = r"0x\w+/0x\w+/[MP]/-/-/\d+"
    assert parse_samples(perfs) == parse_samples(ours)
    assert re.findall(entry, perfs) == re.findall(entry, ours) != []
    assert b"Target Symbol" in run("perf", "report", "--stdio").stdout


def test_zens_fused_branch_is_given_its_own_address():
    """The model fuses nothing. The loop is a `dec` of three bytes, and a `jnz`."""
    run_on_zen = Synthetic()
    program = run_on_zen.map(BUILD / "self-test.elf", base=0)
    loop = program.symbols["_start.turn"]
    payload = bytearray(code_samples([(START + MS, [loop], FIRST_THREAD, 0, 0, MS, WHOLE, 0, ())]))
    payload[1] |= 0x80
    payload += bytes([2]) + b"".join(b"\0" + difference(to) + b"\0" + difference(source) + number(0)
                                     for to, source in ((0, 0), (0, 3)))
    run_on_zen.add(BRANCH_SETUP, LBR_EXT_V2, 16, 0, ALL_IN_RING_3)
    run_on_zen.messages.append((SAMPLES, bytes(payload)))
    run_on_zen.sent[0] += 1
    run_on_zen.finish()
    run_on_zen.write()

    assert samples() == [(loop, [(loop + 3, loop)] * 2)]


@pytest.mark.parametrize("machine, flags, cause", [
    ("tcg", ("-b",), "has no branch records"),
    slow("amd:zen3", ("-b",), "has no branch records"),
    slow("amd:zen4", ("--call-graph", "lbr"), "LbrExtV2 keeps no call stack"),
    slow("amd:zen4", ("-j", "any,k"), "LbrExtV2 does not freeze"),
    slow("intel:skylake", ("-b", "--pt"), "legacy LBR stops while Intel PT is on"),
    slow("intel:skylake", ("-b", "--timer", "maskable"), "samples that an NMI takes"),
    ("intel", ("-b", "-F", 0), "go with timed samples"),
    ("intel", ("-b", "--call-graph", "lbr"), "needs the branch records for itself"),
    ("intel", ("-j", "any,calls"), "call")])
def test_what_is_lacking_is_refused_by_name(machine, flags, cause):
    assert cause in record(winding_path(), flags=("--machine", machine, *flags), status=125).stderr


@pytest.mark.full
def test_old_image_is_refused_by_name():
    Path("kept.efi").write_bytes(lzma.decompress((ROOT / "tests/format1/lab.efi.xz").read_bytes()))
    with waiting_board(image="kept.efi") as line:
        refusal = record(winding_path(), flags=("--target", line.tty, "-b"), status=125).stderr
        listed = baretrace("list", "--target", line.tty).stdout.decode()
    assert "too old for branch records" in refusal and re.search("Branches +none.*too old", listed)


@pytest.mark.full
def test_board_records_after_a_job_that_froze_them():
    traced_path()
    with waiting_board(*with_pmu("intel:skylake")) as line:
        record(winding_path(), flags=("--target", line.tty, "-j", "k", "-e", "cycles", "-c", 20011))
        record(winding_path(), flags=("--target", line.tty, "-b", *BY_INSTRUCTIONS))
    assert_each_ends_the_path(samples(), 32)


@pytest.mark.full
def test_one_way_log_carries_the_records():
    traced_path()
    baretrace("image", "-o", "lab.efi", "--after", "poweroff", "-b", *BY_INSTRUCTIONS,
              "--", winding_path())
    boot_until_off(*LOG, "-kernel", "lab.efi", *with_pmu("intel:skylake"))
    baretrace("pull", "console.log")
    assert_each_ends_the_path(samples(), 32)
