"""The reader: what it makes of whole, cut, damaged and strange traces."""

import json
import random
import re
import shutil
import struct
from pathlib import Path

import pytest

import synthetic
from harness import ROOT, baretrace, folded, info, workload
from synthetic import MAGIC, MS, SAMPLES, SAMPLES_A_FRAME, START, Synthetic, frame, members


def hundred_samples():
    trace = Synthetic()
    program = trace.map(workload("three_paths.c"))
    for name in ("sixty", "thirty", "ten", "detour", "burn"):  # a frame each
        trace.sample(program.stack(f"main {name}"), SAMPLES_A_FRAME)
    return trace.finish(lost=3), program


def sample_frames(trace):
    return [index for index, (kind, _) in enumerate(trace.messages) if kind == SAMPLES]


def test_cut_trace_reports_what_it_holds_and_says_so():
    trace, _ = hundred_samples()
    trace.pull()
    whole = Path("baretrace.data").read_bytes()
    ends = [whole.index(each) + len(each) for each in trace.frames() if each[3] == SAMPLES]
    assert info()["complete"]
    for size in [*range(1, len(whole), 97), *ends, len(whole) - 20, len(whole) - 1]:
        Path("cut").write_bytes(whole[:size])
        result = baretrace("report", "-i", "cut", "--json")
        report = json.loads(result.stdout)
        held = SAMPLES_A_FRAME * sum(end <= size for end in ends)
        assert sum(event["selected"] for event in report["events"]) == held
        assert not report["complete"] and "incomplete" in result.stderr


@pytest.mark.parametrize("harm", ["dropped", "flipped", "shortened"])
def test_a_harmed_frame_costs_only_its_own_samples(harm):
    trace, _ = hundred_samples()
    frames, index = trace.frames(), sample_frames(trace)[1]
    sound = frames[index]
    frames[index] = {"dropped": b"", "flipped": sound[:40] + bytes([sound[40] ^ 4]) + sound[41:],
                     "shortened": sound[:50]}[harm]
    trace.write(frames=frames)
    assert folded() == {("main", name): 20 for name in ("sixty", "ten", "detour", "burn")}
    facts = info()
    assert (facts["samples_taken"], facts["samples"], facts["samples_lost"]) == (103, 80, 23)
    assert (facts["samples_lost_on_link"], facts["frames_lost"]) == (20, 1)
    assert not facts["complete"]


def test_repeats_disorder_noise_and_unknown_messages_change_nothing():
    trace, _ = hundred_samples()
    expected = folded(trace.write())
    trace.messages += [message for message in trace.messages if message[0] != SAMPLES]
    trace.messages.append((23, b"from a later version"))
    frames = trace.frames() * 2 + [b"BIOS chatter \xb7T", frame(100, 0, b"x", from_host=True)]
    random.Random(1).shuffle(frames)
    another_run = frame(SAMPLES, 99, trace.messages[sample_frames(trace)[0]][1], run_id=8)
    assert folded(trace.write(frames=frames + [another_run])) == expected
    assert info()["complete"] and info()["samples_taken"] == 103


def test_a_newer_format_is_refused_by_its_number():
    Path("baretrace.data").write_bytes(MAGIC + frame(1, 0, b"", version=2))
    assert "format version 2" in baretrace("report", status=125).stderr


def test_a_trace_can_come_through_a_pipe():
    trace, _ = hundred_samples()
    piped = baretrace("report", "-i", "-", input=Path(trace.write()).read_bytes())
    assert piped.stdout == baretrace("report").stdout


def test_an_address_is_named_by_what_it_held_at_the_time():
    trace = Synthetic()
    first, second = workload("three_paths.c"), workload("twelve_stages.c", "-g0")
    base = 0x7000_0000
    one, other = synthetic.Mapped(first, base), synthetic.Mapped(second, base)
    # The samples arrive before the mappings that explain them, and those out of order.
    trace.sample(one.stack("sixty"), time=1 * MS)
    trace.sample(other.stack("stage3"), time=3 * MS)
    trace.sample(other.stack("stage3"), time=5 * MS)
    trace.add(synthetic.MAPPING, START + 4 * MS, 1000, base, 1 << 20, 0, 0, 0, "", "")
    trace.map(second, base, time=2 * MS)
    trace.map(first, base, time=0)
    assert folded(trace.finish().write()) == {("sixty",): 1, ("stage3",): 1, ("[unknown]",): 1}


def test_a_stack_ends_before_its_first_frame_outside_code():
    trace = Synthetic()
    program = trace.map(workload("three_paths.c"))
    trace.add(synthetic.MAPPING, START, 1000, 0x10000, 0x1000, 0, 2, 3, "", "")
    trace.sample([program["main"], 0x10800, program["ten"], program["burn"]])
    trace.sample([program["main"], 0x666, program["sixty"]])
    trace.sample(program.stack("main thirty"))
    assert folded(trace.finish().write()) == {
        ("ten", "burn"): 1, ("sixty",): 1, ("main", "thirty"): 1}
    assert (info()["stacks_complete"], info()["stack_ends"]["not_code"]) == (1, 2)


def test_summary_names_a_crash_and_gives_advice():
    trace = Synthetic()
    program = trace.map(workload("three_paths.c"))
    stack = [0, *[program["burn"]] * 500, program["main"]]
    trace.add(synthetic.NOTE, 0, 2, "vfork")
    trace.add(synthetic.NOTE, 1, 0, "the TSC is not invariant")
    trace.finish(lost=9, ending=(1, 11, 1000, 0x18, 0, struct.pack("<502Q", *stack), "bad address"))
    summary = trace.pull()
    for phrase in ("killed by SIGSEGV (bad address)", "at address 0x18", "499 more times",
                   "main at three_paths.c", "vfork (2 calls)", "flash a new image",
                   "the TSC is not invariant", "9 lost", "--lossless"):
        assert phrase in summary
    assert info()["exit_status"] == 139 and info()["unsupported_syscalls"] == ["vfork"]


def test_panic_prints_its_registers_and_is_a_failure():
    trace = Synthetic()
    trace.add(synthetic.PANIC, 3, "double fault", "rax 1\nrbx 2\n", struct.pack("<Q", 2**64 - 99))
    assert "panic on CPU 3: double fault\n    rax 1\n    rbx 2\n    #0" in trace.pull()
    assert info()["exit_status"] == 125 and not info()["complete"]


def test_a_board_cannot_pose_as_the_host():
    trace, _ = hundred_samples()
    trace.add(synthetic.VIOLATION, "forged")
    trace.write(frames=trace.frames() + [frame(synthetic.VIOLATION, 0, members("real"), True)])
    assert info()["vpmu_violations"] == 1


def test_a_changed_file_gives_no_names_rather_than_wrong_ones():
    shutil.copy(workload("three_paths.c"), "prog")
    trace = Synthetic()
    trace.sample(trace.map("prog").stack("main burn"))
    trace.finish().write()
    shutil.copy(workload("twelve_stages.c"), "prog")
    assert folded() == {("[prog]", "[prog]"): 1}
    assert "no symbols for " in baretrace("report").stderr


@pytest.mark.parametrize("name, command", [
    ("report.txt", ["report"]), ("lines.txt", ["report", "--lines", "--no-children"]),
    ("folded.txt", ["export", "--format", "folded", "-o", "-"])])
def test_a_trace_of_format_1_reads_as_it_always_did(name, command):
    kept = ROOT / "tests" / "format1"
    result = baretrace(*command, "-i", kept / "trace.data")
    skid = r"(?m)^(Caveat +|baretrace: )under emulation, samples skid .*\n"
    said, notices = re.subn(skid, "", result.stdout.decode() + result.stderr)
    assert (said, notices) == ((kept / name).read_text(), 1)
