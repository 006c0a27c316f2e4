"""The exports, as the tools that they are for read them."""

import fcntl
import json
import os
import re
import shutil
import signal
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from harness import BARETRACE, BUILD, baretrace, folded, record, require, run, workload
from live import started, wait_until
from synthetic import COUNTER, MAGIC, MS, Mapped, Synthetic
from synthetic_ibs import known_accesses
from test_report import known_run

EVERY_OUTPUT = [["report"], ["report", "--lines"], ["report", "--callers"], ["script"],
                ["info", "--json"], *(["export", "-o-", "--format", name] for name in
                                      ("folded", "svg", "html", "pprof", "perfetto"))]


def perf(*arguments, command=BARETRACE):
    """perf's output for the export, away from any cache or setting of the user's."""
    run(command, "export", "--format", "perf", "-o", "perf.data")
    environment = {"PATH": os.environ["PATH"], "HOME": os.getcwd(), "DEBUGINFOD_URLS": ""}
    return run(require("perf"), *arguments, env=environment).stdout.decode()


def perf_counts(key="symbol", **options):
    text = perf("report", "--stdio", "--no-children", "-g", "none", "-F", f"sample,{key}",
                **options)
    return {name: int(count) for count, name in re.findall(r"^ +(\d+) +(.*?) *$", text, re.M)}


def pprof(*flags, export_flags=()):
    baretrace("export", "--format", "pprof", "-o", "profile", *export_flags)
    return run(require("go"), "tool", "pprof", "-sample_index=samples", *flags, "profile",
               env={**os.environ, "GOCACHE": str(BUILD / "cache" / "go")}).stdout.decode()


def pprof_counts(*flags, **options):
    """(self, total) by name."""
    text = pprof("-top", "-nodefraction=0", *flags, **options)
    rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.*)", text, re.M)
    return {name: (int(own), int(total)) for own, total, name in rows}


def our_rows(*flags):
    return json.loads(baretrace("report", "--json", *flags).stdout)["events"][0]["rows"]


def test_perf_pprof_and_report_agree_on_the_top_ten():
    record(workload("twelve_stages.c"), 1000, flags=("-F", "5000"))
    top_ten = our_rows("--top", "10")
    by_perf, by_pprof = perf_counts(), pprof_counts()
    assert len(top_ten) == 10 and top_ten[-1]["self"] > 0
    for row in top_ten:
        assert by_perf[f"[{'k' if row['kernel'] else '.'}] {row['name']}"] == row["self"]
        assert by_pprof[row["name"]] == (row["self"], row["total"])
    spin = our_rows("--inline")[0]
    assert pprof_counts(export_flags=["--inline"])["spin (inline)"][0] == spin["self"]


def test_a_trace_reads_the_same_after_a_rebuild_and_on_another_machine():
    def outputs(command=BARETRACE, **options):
        return [run(command, *words, **options).stdout for words in EVERY_OUTPUT]

    shutil.copy(workload("twelve_stages.c"), "prog")
    record("./prog", 500, flags=("-F", "5000"))
    expected = outputs()
    assert b"stage12" in expected[0] and b"twelve_stages.c:" in expected[1]
    shutil.copy(workload("three_paths.c"), "prog")
    assert outputs() == expected

    # Elsewhere: no program, and a command with no kernel beside it.
    os.remove("prog")
    os.mkdir("elsewhere")
    shutil.move("baretrace.data", "elsewhere")
    assert outputs(shutil.copy(BARETRACE, Path("elsewhere").resolve()),
                   cwd="elsewhere") == expected


def kernel_run():
    kernel = Mapped(BUILD / "kernel.elf", 0)
    notes = run("readelf", "-n", kernel.path).stdout.decode()
    trace = Synthetic(kernel_build_id=bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1]))
    shutil.copy(workload("three_paths.c"), "prog")
    program = trace.map("prog")
    trace.sample(program.stack("main ten") + kernel.stack("frame_seal crc32_of"), 7)
    trace.sample(program.stack("main sixty burn"), 5)
    trace.finish().pull()


def test_kernel_frames_are_marked_and_perf_names_them():
    kernel_run()
    assert folded()[("main", "ten", "frame_seal_[k]", "crc32_of_[k]")] == 7
    assert perf_counts() == {"[k] crc32_of": 7, "[.] burn": 5}
    assert "crc32_of" in perf("annotate", "--stdio", "crc32_of")


def test_perf_names_a_program_and_a_kernel_that_are_gone():
    kernel_run()
    os.remove("prog")
    alone = shutil.copy(BARETRACE, Path.cwd())
    assert perf_counts(command=alone) == {"[k] crc32_of": 7, "[.] burn": 5}


@pytest.mark.parametrize("layout", ["separate-code", "noseparate-code"])
def test_stand_in_has_the_code_segments_and_build_id_of_the_file_that_ran(layout):
    def seen_by_binutils(path):
        code = run("objdump", "--disassemble=burn", path).stdout.decode().split("<burn>:\n")[1]
        return ([line.split("\t")[:2] for line in code.split("\n\n")[0].splitlines()],
                re.findall(rb"Build ID: \w+|LOAD +\w+ \w+", run("readelf", "-nlW", path).stdout))

    program = workload("three_paths.c", f"-Wl,-z,{layout}")
    record(shutil.copy(program, "./prog"), 1, flags=["--pt", "--machine", "intel"])
    os.remove("prog")
    assert "burn" in perf("script", "--itrace=b")
    [stand_in] = Path("perf.data.files").glob("*/prog")
    assert seen_by_binutils(stand_in) == seen_by_binutils(program)


def test_stand_ins_stay_in_their_folder():
    kernel_run()
    os.remove("prog")
    os.mkdir("elsewhere")
    os.mkdir("perf.data.files")
    for number in range(4):
        os.symlink("../elsewhere", f"perf.data.files/{number}")
    os.symlink("out", "link")

    assert perf_counts()["[.] burn"] == 5 and not os.listdir("elsewhere")
    assert "lack symbols" in baretrace("export", "--format", "perf", "-o", "link").stderr
    assert not Path("link.files").exists()


def test_perf_reads_the_export_of_a_trace_with_nothing_in_it():
    Path("baretrace.data").write_bytes(MAGIC)
    baretrace("export", "-o", "perf.data")
    result = run(require("perf"), "script")
    assert (result.stdout, result.stderr) == (b"", "")


def test_perf_sees_threads_cpus_build_ids_losses_and_instructions():
    known_run()
    assert perf_counts("comm") == {"prog": 90, "worker": 10}
    assert perf_counts("cpu") == {"000": 90, "002": 10}
    notes = run("readelf", "-n", workload("three_paths.c")).stdout.decode()
    assert re.search(r"Build ID: (\w+)", notes)[1] in perf("buildid-list")
    assert "Total Lost Samples: 7" in perf("report", "--stdio")
    assert re.search(r"100\.00 +: +\w+:", perf("annotate", "--stdio", "burn"))


def test_script_is_laid_out_as_perf_script():
    def words(text):
        """Whether a frame's address is the file's or the process's differs with perf's version."""
        return re.sub(r"^\t *\w+ (\w+)\+0x\w+", r"\t\1", text, flags=re.M)

    trace = Synthetic()
    program = trace.map(workload("three_paths.c"))
    trace.event(1, COUNTER, "branches:u")
    trace.thread(1001, "two words")
    trace.sample(program.stack("main sixty burn"), 2)
    trace.sample(program.stack("main ten"), thread=1001, cpu=3, event=1, period=77)
    trace.finish().write()
    for flags in ([], ["-G"], ["-F", "pid,tid,time", "--ns"]):
        ours = words(baretrace("script", *flags).stdout.decode())
        theirs = words(perf("script", "--no-inline", *flags))
        assert [line.split() for line in ours.split("\n")] == [
            line.split() for line in theirs.split("\n")]


def test_pprof_sees_threads_and_lines():
    known_run()
    assert pprof_counts("-tagfocus=thread=worker")["burn"] == (10, 10)
    lines = pprof_counts("-lines")
    assert [counts for name, counts in lines.items()
            if re.fullmatch(r"burn .*three_paths.c:\d+", name)] == [(90, 90)]


def fields(message):
    """A protocol buffer's values, in lists by field number."""
    def number():
        nonlocal at
        value = shift = 0
        while True:
            value |= (message[at] & 0x7f) << shift
            at, shift = at + 1, shift + 7
            if message[at - 1] < 0x80:
                return value

    found, at = defaultdict(list), 0
    while at < len(message):
        key = number()
        value = 8 if key & 7 == 1 else number()
        if key & 7:
            value, at = message[at:at + value], at + value
        found[key >> 3].append(value)
    return found


class PerfettoTrace:
    """Slices as (thread, names from the root, start, end), and samples by thread and stack.
    A slice on a process's own track has the process's id for its thread."""

    def __init__(self, content):
        self.tables, self.threads, self.open = defaultdict(dict), {}, defaultdict(list)
        self.slices, self.samples = [], Counter()
        self.parents, self.process_samples = {}, Counter()
        for packet in map(fields, fields(content)[1]):
            for table, items in fields(b"".join(packet[12])).items():
                self.tables[table].update((item[1][0], item) for item in map(fields, items))
            for track in map(fields, packet[60]):
                owner = fields(track[4][0])[5][0].decode() if track[4] else None
                owner = fields(track[3][0])[1][0] if track[3] else owner
                self.threads[track[1][0]] = self.threads[track[5][0]] if track[5] else owner
            for process in map(fields, fields(b"".join(packet[2]))[1]):
                self.parents[process[1][0]] = process[2][0]
            for event in map(fields, packet[11]):
                self.take_event(event, packet[8][0])
            for sample in map(fields, packet[66]):
                self.process_samples[sample[2][0]] += 1
                frames = [self.tables[6][frame] for frame in self.tables[7][sample[4][0]][2]]
                self.samples[sample[3][0], " ".join(self.text(5, f[2][0]) for f in frames)] += 1

    def text(self, table, number):
        return self.tables[table][number][2][0].decode()

    def take_event(self, event, time):
        track, = event[11]
        if event[9] == [1]:
            self.open[track].append((self.text(2, event[10][0]), time))
        elif event[9] == [2]:
            names = " ".join(name for name, _ in self.open[track])
            self.slices.append((self.threads[track], names, self.open[track].pop()[1], time))


def test_perfetto_has_a_flame_chart_for_each_thread():
    known_run()
    trace = PerfettoTrace(baretrace("export", "--format", "perfetto", "-o", "-").stdout)
    slices = {(thread, names, start / MS, end / MS) for thread, names, start, end in trace.slices}
    assert slices >= {("prog", "main", 1, 91), ("prog", "main sixty burn", 1, 61),
                      ("prog", "main thirty", 61, 91), ("prog", "main thirty burn", 61, 81),
                      ("worker", "main detour detour ten", 91, 101)}
    assert len(slices) == 10 and not any(trace.open.values())
    assert trace.samples == {(1000, "main sixty burn"): 60, (1000, "main thirty burn"): 20,
                             (1000, "main thirty"): 10, (1001, "main detour detour ten burn"): 10}


@pytest.mark.parametrize("name", ["perf", "pprof", "perfetto"])
def test_stdout_gets_the_same_bytes_as_a_file(name):
    known_run()
    baretrace("export", "--format", name, "-o", "out")
    result = baretrace("export", "--format", name, "-o", "-")
    assert (result.stdout, result.stderr) == (Path("out").read_bytes(), "")


@pytest.mark.parametrize("words", [
    "export -o other.data", "export --format svg -o baretrace.data", "export --format svg -o link",
    "diff --svg other.data baretrace.data", "mem --html baretrace.data", "stat -o other.data true"])
def test_no_result_replaces_a_trace(words):
    trace = Path(known_accesses().finish().write()).read_bytes()
    Path("other.data").write_bytes(trace)
    os.symlink("other.data", "link")

    assert "is a trace" in baretrace(*words.split(), status=125).stderr
    assert Path("baretrace.data").read_bytes() == Path("other.data").read_bytes() == trace


def test_an_export_keeps_the_mode_of_the_file_that_it_replaces():
    known_run()
    Path("OUT.SVG").touch(0o600)
    baretrace("export", "-o", "OUT.SVG")
    assert Path("OUT.SVG").stat().st_mode & 0o777 == 0o600 and "<svg" in Path("OUT.SVG").read_text()


def test_an_interrupted_export_leaves_only_the_earlier_file():
    known_accesses().finish().write()
    Path("out").write_text("earlier")
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))

    # Its note that the event is modelled waits for room in the pipe.
    with started("export", "--format", "folded", "-o", "out", stderr=writer) as export:
        wait_until(lambda: list(Path().glob("out.*.part")))
        export.terminate()
        assert export.wait() == -signal.SIGTERM
    os.close(reader)
    os.close(writer)
    assert [path.read_text() for path in Path().glob("out*")] == ["earlier"]
