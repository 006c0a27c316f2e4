"""Python functions in stacks, with no flag. The source of python_scenes.py says what to expect."""

import gzip
import json
import lzma
import re
from collections import Counter
from pathlib import Path

import pytest

from board import LOG, boot_until_off, waiting_board
from harness import ROOT, WORKLOADS, baretrace, folded, info, record, require, run, slow, workload
from pythons import DEBIAN, python, unknown_python

SCENES = WORKLOADS / "python_scenes.py"
EVAL = "_PyEval_EvalFrameDefault"
TCG = ("--machine", "tcg")
OTHER_BUILDS = [slow(build) for build in ("lib3.11", "3.12", "3.13", "lib3.13")]


def every(period):
    return "--machine", "intel", "-e", "instructions:u", "-c", period


def play(scene, rounds, *flags, build="3.11", **options):
    return record(*python(build), "-B", "-S", SCENES, scene, rounds, flags=flags, **options)


def stacks_of(trace, *flags):
    """Each sample's frames from the root, as (function, file, line or None)."""
    text = baretrace("script", "-i", trace, "-F", "ip,sym,dso,srcline", *flags).stdout.decode()
    frame = r"^\s*[0-9a-f]+ (.*) \((.*)\)$(?:\n  \S.*:(\d+)$)?"
    return [[(name, Path(file).name, int(line) if line else None)
             for name, file, line in reversed(re.findall(frame, sample, re.MULTILINE))]
            for sample in text.split("\n\n") if sample.strip()]


def in_scenes(stack):
    return tuple(name for name, file, _ in stack if file == SCENES.name)


def lines_marked(mark):
    return {number for number, line in enumerate(SCENES.read_text().splitlines(), 1)
            if line.endswith(f"# {mark}")}


class Recording:
    def __init__(self, build, trace):
        self.trace = trace
        self.summary = play("everything", 30_000, *every(50_021), "-o", trace, "--cpus", 2,
                            build=build).stderr
        self.stacks = stacks_of(trace)

    def working_under(self, function):
        stacks = [stack for stack in self.stacks if {function, "work"} <= set(in_scenes(stack))]
        assert len(stacks) > 50
        return stacks


def check_split(recording):
    heavy, light = (len(recording.working_under(name)) for name in ("heavy", "light"))
    assert 2.7 < heavy / light < 3.3
    figures = info(recording.trace)
    assert figures["stacks_complete"] >= 0.99 * figures["samples"]
    assert "Python frames" not in recording.summary


def check_callers(recording):
    for path in (("generators", "relay", "produce"), ("coroutines", "serve", "fetch"),
                 ("methods", "Größe.__init__", "Größe.計算"), ("extension", "hook"),
                 ("children", "forked")):
        for stack in recording.working_under(path[0]):
            assert in_scenes(stack) == ("<module>", "everything", *path, "work")
            assert "__init__" not in (name for name, _, _ in stack)
    for path in ("in_thread",), ("<module>", "started"):
        assert set(map(in_scenes, recording.working_under(path[-1]))) == {(*path, "work")}


def check_places_among_c_frames(recording):
    for stack in recording.working_under("hook"):
        names = [name for name, _, _ in stack]
        between = stack[names.index("extension") + 1:names.index("hook")]
        assert any(file.startswith("_json.") for _, file, _ in between)
        assert names[names.index("hook") + 1] == "work"
    heavy = recording.working_under("heavy")
    under_work = Counter(stack[[name for name, _, _ in stack].index("work") + 1][0].split(".")[0]
                         for stack in heavy)
    assert under_work[EVAL] > 0.9 * len(heavy)  # the rest is its cold part, which has no name


def check_lines(recording):
    for caller in "heavy", "light":
        stacks = recording.working_under(caller)
        assert {line for stack in stacks for name, _, line in stack if name == caller} == \
            lines_marked(caller)
        lines = Counter(line for stack in stacks for name, _, line in stack if name == "work")
        assert {line for line, _ in lines.most_common(2)} == lines_marked("work")


def check_reused_addresses(recording):
    def made_under(caller):
        return {tuple(stack[[name for name, _, _ in stack].index(caller) + 1])
                for stack in recording.working_under(caller)}

    first = ("Made_0_with_a_long_name.run", "made_0_with_a_long_name.py", 4)
    assert made_under("even") == {first}
    assert made_under("odd") == {("Made_1_with_a_long_name.run", *first[1:]),
                                 (first[0], "made_1_with_a_long_name.py", 4), (*first[:2], 5)}


def check_no_native(recording):
    hidden = stacks_of(recording.trace, "--no-native")
    assert list(map(in_scenes, hidden)) == list(map(in_scenes, recording.stacks))
    files = {file for stack in hidden for _, file, _ in stack}
    assert not any(re.match(r"(lib)?python3", file) for file in files)
    assert any(file.startswith("_json.") for file in files)
    report = json.loads(baretrace("report", "-i", recording.trace, "--no-native", "--json").stdout)
    assert report["events"][0]["rows"][0]["name"] == "work"
    assert "--no-native" in recording.summary and "--no-native" not in str(report["events"])


def check_exports(recording):
    for kind in "folded", "svg", "html", "pprof", "perfetto":
        baretrace("export", "-i", recording.trace, "--format", kind, "-o", kind)
        content = Path(kind).read_bytes()
        assert b"heavy" in (gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content)
    baretrace("export", "-i", recording.trace, "--format", "perf", "-o", "perf.data")
    by_perf = run(require("perf"), "script", "-F", "ip,sym", "--no-inline").stdout.decode()
    assert len(re.findall(r" work\n\s*\w+ heavy\n", by_perf)) == \
        len(recording.working_under("heavy"))


@pytest.mark.parametrize("build", ["3.11", *OTHER_BUILDS])
def test_python_functions_are_named_wherever_they_run(build):
    """One test, so that parallel runs share the recording."""
    everything = Recording(build, "baretrace.data")
    for check in (check_split, check_callers, check_places_among_c_frames, check_lines,
                  check_reused_addresses, check_no_native, check_exports):
        check(everything)


def test_unknown_version_gives_c_frames_and_one_warning():
    (program,) = unknown_python()
    command = f"{program} -B -S {SCENES} work 100000"
    summary = record("sh", "-c", f"{command}; {command}", flags=every(100_003)).stderr

    (warning,) = [line for line in summary.splitlines() if "warning" in line]
    assert "Python 3.99" in warning
    names = {name for stack in folded() for name in stack}
    assert EVAL in names and "work" not in names
    assert info()["stacks_complete"] >= 0.99 * info()["samples"]


def test_crash_shows_the_python_line():
    summary = play("crash", 0, *TCG, status=134).stderr
    (line,) = lines_marked("crash")
    assert re.search(rf"abort.*\bcrash\b[^\n]*{SCENES.name}:{line}\b.*<module>", summary, re.DOTALL)


@pytest.mark.full
@pytest.mark.parametrize("build", ["3.11", "lib3.11", "3.12", "3.13"])
def test_frames_are_right_at_every_instruction_of_a_call_from_c(build):
    """QEMU takes an interrupt only between blocks, so each instruction is made a block."""
    rounds, period = 30_000, 997
    play("edges", rounds, *every(period), "--qemu-arg=-singlestep", "--lossless", build=build)

    paths = Counter(in_scenes(stack)[2:] for stack in stacks_of("baretrace.data")
                    if "edges" in in_scenes(stack))
    left, right = "edges.<locals>.left", "edges.<locals>.right"
    mapped, generator = f"{left}.<locals>.<lambda>", f"{right}.<locals>.<genexpr>"
    assert set(paths) == {(), (left,), (left, mapped), (left, mapped, "leaf"), (right,),
                          (right, generator)}
    # Python 3.12 unlinks a generator that yields a dozen instructions before the thread leaves it.
    yields = rounds // 100 * 20
    most_doubtful = 16 * yields / period if build == "3.12" else 0.01 * paths.total()
    assert info()["samples"] - info()["stacks_complete"] < most_doubtful


@pytest.mark.full
def test_deep_recursion_is_cut_at_the_limit():
    play("recurse", 600, *every(100_003), "-U")
    deep = [stack for stack in folded() if "work" in stack]
    assert deep and all(len(stack) == 512 and stack[0] == "recurse" for stack in deep)
    assert "cut at the depth limit" in baretrace("info").stdout.decode()


@pytest.mark.full
def test_python_frames_outlast_a_walk_by_frame_pointers():
    play("split", 100_000, *every(100_003), "--call-graph", "fp")
    paths = Counter(map(in_scenes, stacks_of("baretrace.data")))
    assert paths["<module>", "split", "heavy", "work"] > 0.5 * paths.total()


@pytest.mark.full
def test_stacks_of_waiting_threads_have_python_frames():
    summary = play("deadlock", 0, *TCG, "--timeout", 20, status=124).stderr
    assert re.search(r"\bdeadlock\b", summary) and re.search(r"\bwait_for_ever\b", summary)


@pytest.mark.full
def test_names_come_over_a_one_way_line():
    play("split", 10, *TCG, "-o", "first.data")
    baretrace("image", "-o", "lab.efi", "--after", "poweroff", "--files-from", "first.data", "--",
              DEBIAN, "-B", "-S", SCENES, "split", 1_000_000)
    boot_until_off(*LOG, "-kernel", "lab.efi")
    baretrace("pull", "console.log")
    assert ("<module>", "split", "heavy", "work") in map(in_scenes, stacks_of("baretrace.data"))


@pytest.mark.full
def test_old_board_takes_an_interpreter_and_is_warned_of():
    """A small program stands in for Python, which takes minutes to cross a serial line."""
    program = workload("old_python.c", "-static", compiler="musl-gcc")
    assert "older than 3.11" in record(program, flags=TCG).stderr
    Path("kept.efi").write_bytes(lzma.decompress((ROOT / "tests/format1/lab.efi.xz").read_bytes()))
    with waiting_board(image="kept.efi") as line:
        summary = record(program, flags=("--target", line.tty)).stderr
    assert "too old to read them" in summary
