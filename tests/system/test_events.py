"""Event names: what `list` offers, and what is refused."""

import re

import pytest

from counting import known_loop, stat
from harness import BARETRACE, baretrace, run


def refusal(*words):
    lines = baretrace(*words, "--", known_loop(), status=125).stderr.splitlines()
    assert len(lines) == 1, lines
    return lines[0]


@pytest.mark.parametrize("words, complaint", [
    ("stat -e cylces", "did you mean cycles"),
    ("stat -e cycles,", "expected one event name"),
    ("stat -e cycles:x", "modifiers are u"),
    ("stat -e cycles:pp", "PEBS"),
    ("stat -e cpu/event=0xc0", "must end in a slash"),
    ("stat -e cpu/cmask=256,event=1/", "cmask is too large"),
    ("stat -e cpu/evnt=1/", "no such term as evnt"),
    ("stat -e cpu//", "either a name or a code"),
    ("stat -e {cycles", "write a group"),
    ("stat -e page-faults:u", "no terms or modifiers"),
    ("stat -e cycles/period=10000/", "stat takes no samples"),
    ("record -e intel_pt//", "use --pt"),
    ("record -e cpu-migrations", "counted and not sampled"),
    ("stat -e syscalls", "sampled and not counted"),
    ("record -e page-faults -F 99", "has no effect"),
    ("record -e offcpu-time", "record --off-cpu"),
    ("record -e cycles -c 100000 -F 99", "has no effect"),
    ("record -e cpu-clock -c 100000", "has no effect"),
    ("record --machine intel -e cycles --timer pit", "has no effect"),
    ("record --machine intel -e cycles -F 0", "takes no samples"),
    ("record --machine intel -e cycles -c 10", "the least is 1000"),
    ("image -o x.efi -e l1d.replacement", "add --cpu MODEL"),
    ("image -o x.efi -e l1d.replacement --cpu pentium", "skylake"),
    ("image -o x.efi -e l1d.replacment --cpu skylake", "did you mean l1d.replacement"),
    ("image -o x.efi -e mem_trans_retired.load_latency --cpu skylake", "needs a second register"),
])
def test_bad_event_gets_one_line_before_any_machine_starts(words, complaint):
    assert complaint in refusal(*words.split())


@pytest.mark.parametrize("words, complaint", [
    ("stat --machine tcg -e instructions", "instructions cannot be counted: .* no performance"),
    ("stat --machine amd -e bus-cycles", "bus-cycles cannot be counted: .* no such event"),
    ("stat --machine intel -e cpu/event=0x120/", "event=0x120/ cannot be counted"),
    ("stat --machine intel -e cpu_atom/cycles/", "cpu_atom/cycles/ cannot be counted: .* E-core"),
    ("stat --machine amd -e l1d.replacement", "l1d.replacement: no such event on zen3"),
    ("stat --machine intel:yonah -e {r00c0,r00c4,r00c5}", "group that starts with r00c0"),
    ("record --machine intel:yonah -e branches -c 3e9", "period of branches is too long"),
    ("top --machine intel:yonah -e r00c0,r00c4,r00c5", "no counter is left for r00c5"),
])
def test_event_that_the_machine_lacks_is_refused_by_name(words, complaint):
    assert re.search(complaint, refusal(*words.split()))


@pytest.mark.parametrize("machine, lines", [
    ("intel:alderlake", ["Model +alderlake", "P-cores: Intel version 5, 6 general .* 3 fixed",
                         "E-cores: Intel version 5, 6 general .* 3 fixed", r"\n  instructions\n",
                         r"L1-dcache-load-misses +P-cores only \(modelled\)"]),
    ("amd:zen4", ["AMD PerfMonV2, 6 general of 48 bits; overflows interrupt",
                  "retired_instructions"]),
    ("tcg", ["Counters +none", "task-clock"]),
], ids=["hybrid", "amd", "none"])
def test_list_shows_the_counters_and_their_events(machine, lines):
    text = baretrace("list", "--machine", machine).stdout.decode()
    for line in lines:
        assert re.search(line, text)
    assert ("branch-misses" in text) == (machine != "tcg")


@pytest.mark.parametrize("profile", ["intel:skylake",
                                     pytest.param("amd:zen4", marks=pytest.mark.full),
                                     pytest.param("amd:k10", marks=pytest.mark.full)])
def test_every_generic_event_that_is_listed_counts_something(profile):
    text = baretrace("list", "--machine", profile).stdout.decode()
    names = re.findall(r"^  (\S+)", text.split("Generic events:")[1].split("\n\n")[0], re.MULTILINE)
    counts = stat(known_loop(), flags=("--machine", profile, "-e", ",".join(names)))
    assert len(names) > 12 and list(counts) == names
    assert [name for name in names if not counts[name]] == []


def test_list_takes_a_word():
    names = re.findall(rb"^  (\S+)", baretrace("list", "--machine", "intel", "TLB").stdout, re.M)
    assert {b"dTLB-load-misses", b"itlb_misses.walk_completed"} <= set(names)
    assert all(b"tlb" in name.lower() for name in names)


def test_list_ends_quietly_when_its_reader_has_seen_enough():
    assert run("sh", "-c", '"$0" list --machine intel | true', BARETRACE).stderr == ""
