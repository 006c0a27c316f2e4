"""Generated code has the names that its runtime gave it, as they stood at each sample."""

import gzip
import os
import re
import shutil
import struct
from collections import Counter

import pytest

from board import LOG, boot_until_off
from harness import ROOT, WORKLOADS, baretrace, folded, info, record, require, run, slow, workload
from pythons import python
from stacks import whole_share
from synthetic import FIRST_THREAD, RUN, START
from synthetic_jit import ANONYMOUS, CODE, DUMP, DUMP_HEADER, UNMAPPED, Runtime, load
from test_exports import our_rows, perf_counts
from traced import functions, perf_script, record_pt

TURNS, PERIOD = 500_000, 10_000

# By the arithmetic of generator.c, in TURNS. The last is in the child.
SCENES = {("thrice", "spin"): 3, ("once", "spin"): 1, ("old",): 1, ("new",): 2, ("once", "old"): 1}


def by_instructions(period):
    return "--machine", "intel", "-e", "instructions:u", "-c", period


def below_main():
    stacks = Counter()
    for stack, count in folded().items():
        if "main" in stack:
            stacks[stack[stack.index("main") + 1:]] += count
    return stacks


def caveats():
    return "\n".join(re.findall(r"^Caveat +(.*)", baretrace("report").stdout.decode(), re.M))


@pytest.fixture(scope="module", params=["map", "dump"])
def generated(request, tmp_path_factory):
    trace = tmp_path_factory.mktemp("jit") / request.param
    record(workload("generator.c"), request.param, TURNS,
           flags=(*by_instructions(PERIOD), "-o", trace))
    return trace


def test_each_sample_has_the_name_of_its_moment_and_its_process(generated):
    """The program has deleted its file by the end, so the names can only be the trace's."""
    shutil.copy(generated, "baretrace.data")
    stacks = below_main()
    for stack, share in SCENES.items():
        assert stacks[stack] == pytest.approx(share * 2 * TURNS / PERIOD, abs=3)
    assert whole_share() >= 0.95
    assert "stacks" not in caveats()
    if generated.name == "dump":
        assert our_rows("--lines")[0]["name"] == "toy.lsp:11"


def test_every_export_has_the_names(generated):
    shutil.copy(generated, "baretrace.data")
    ours = {row["name"]: row["self"] for row in our_rows()}
    by_perf = perf_counts()
    for name in "spin", "old", "new":
        assert by_perf[f"[.] {name}"] == ours[name]
    for kind in "svg", "html", "pprof", "perfetto":
        output = baretrace("export", "--format", kind, "-o", "-").stdout
        assert b"thrice" in (gzip.decompress(output) if output[:2] == b"\x1f\x8b" else output)
    assert re.search(rb" thrice\+0x. \(\[jit\]\)", baretrace("script").stdout)


def test_pt_decodes_the_code_of_a_jitdump_as_it_is_replaced():
    turns = 1000
    record_pt(workload("generator.c"), "dump", turns)
    expected = {"spin": 8 * turns + 8, "old": 4 * turns + 8, "new": 4 * turns + 7, "once": 8}
    rows = functions()
    by_perf = Counter(perf_script("--itrace=i1i", "-F", "ip,sym").split())
    assert {name: rows[name]["self"] for name in expected} == expected
    assert {name: by_perf[name] for name in expected} == expected


@pytest.mark.parametrize("way", ["renamed", "mapped"])
def test_a_map_need_not_be_written_in_place(way):
    record(workload("generator.c"), way, TURNS, flags=by_instructions(PERIOD))
    assert below_main()["thrice", "spin"] == pytest.approx(6 * TURNS / PERIOD, abs=3)


@pytest.mark.full
def test_names_cross_a_one_way_log():
    baretrace("image", "-o", "lab.efi", "--after", "poweroff", "--",
              workload("generator.c", "-static"), "dump", 100 * TURNS)
    boot_until_off(*LOG, "-kernel", "lab.efi")
    baretrace("pull", "console.log")
    assert set(SCENES) <= set(below_main())


@pytest.mark.parametrize("way", ["kept", slow("deleted"), "memfd"])
def test_a_library_that_the_program_wrote_has_names_and_rules(way):
    library = workload("unpacker.c", "-DLIBRARY", "-shared", "-fPIC")
    record(workload("unpacker.c"), library, way, flags=by_instructions(PERIOD))
    assert below_main().most_common(1)[0][0] == ("plugin_run", "plugin_loop")
    assert whole_share() >= 0.95


def test_map_lines_come_in_the_forms_that_runtimes_write_and_in_pieces():
    job = Runtime()
    job.tell(f"0x{CODE:016x} 0x0000000000000010 int A.b(int)\r\nnonsense\n{CODE + 16:X} 1")
    job.tell(f"0 in two\n{CODE + 32:x} 10 a;b\x1b[2J\n{CODE + 48:x} 10 no newline")
    for index in range(4):
        job.run(index + 1, 16 * index)
    names = job.names()
    hostile, = [name for name, count in names.items() if count == 3]
    assert names == {"int A.b(int)": 1, "in two": 2, hostile: 3, "no newline": 4}
    assert hostile.startswith("a") and "\x1b" not in hostile
    assert "passed over 1 line of perf maps" in caveats()


def test_a_name_does_not_outlast_its_memory():
    job = Runtime()
    job.name("first")
    job.run(2)
    job.memory(UNMAPPED)
    job.memory(ANONYMOUS)
    job.run(3)
    assert job.names() == {"first": 2, "[anon]": 3}


def test_a_map_written_at_exit_names_the_past_and_says_so():
    job = Runtime()
    job.run(5)
    job.name("late")
    assert job.names() == {"late": 5}
    assert "100% of the stacks have names that a perf map gave only later" in caveats()


def test_names_that_waited_in_one_buffer_are_not_told_apart():
    job = Runtime()
    job.run(5)
    job.tell(f"{CODE:x} 10 one\n{CODE:x} 10 other\n".ljust(4096, "\n"))
    job.run(2)
    assert job.names() == {"one or other": 5, "other": 2}


def test_a_jitdump_goes_by_its_own_times_and_follows_moves():
    job = Runtime()
    records = DUMP_HEADER
    for count, name in (2, "first"), (3, "second"):
        records += load(job.tick() - START, name, index=count)
        job.run(count)
    records += struct.pack("<2IQ2I5Q", 1, 64, job.tick() - START, FIRST_THREAD, FIRST_THREAD,
                           CODE + 64, CODE, CODE + 64, 16, 3)
    job.run(4, 64)
    job.tell(records, DUMP)
    assert job.names() == {"first": 2, "second": 7}


def test_lines_of_v8_survive_its_freed_script_names():
    """As Node 20 writes them: 64 bytes too high, and with malloc's links over each name's start."""
    script = b"/home/someone/project/app.js"
    spoilt = struct.pack("<2Q", 0x15434451, 0x41ee6177275bbe6a) + script[16:]
    entries = b"".join(struct.pack("<Q2I", CODE + 64 + offset, line, 1) + name + b"\0"
                       for offset, line, name in
                       [(0, 5, spoilt), (4, 70, b"node:fs"), (8, 6, spoilt)]) + bytes(6)
    job = Runtime()
    job.tell(DUMP_HEADER[:16] + struct.pack("<I", 0xdeadbeef) + DUMP_HEADER[20:] +
             struct.pack("<2I3Q", 2, 32 + len(entries), 0, CODE, 3) + entries +
             load(0, f"JS:*get size {script.decode()}:4:14"), DUMP)
    for index in range(3):
        job.run(index + 1, 4 * index)
    job.finish().write()
    assert [row["name"] for row in our_rows("--lines")] == ["app.js:6", "node:fs:70", "app.js:5"]


def test_a_lost_piece_of_a_jitdump_costs_only_its_own_record():
    job = Runtime()
    job.tell(DUMP_HEADER + load(0, "before"), DUMP)
    lost = load(0, "lost", 16)
    job.tell(lost[:30], DUMP, is_lost=True)
    job.tell(lost[30:] + load(0, "after", 32), DUMP)
    for index in range(3):
        job.run(index + 1, 16 * index)
    assert job.names() == {"before": 1, "[anon]": 2, "after": 3}
    assert f"passed over {len(lost) - 30} bytes of jitdumps" in caveats()


@pytest.mark.parametrize("file, flag", [("node", "--perf-basic-prof"),
                                        ("libjvm.so", "-XX:+DumpPerfMapAtExit"),
                                        ("libluajit-5.1.so.2", "-l perf_map"),
                                        ("other", "/tmp/perf-PID.map")])
def test_hot_code_with_no_name_gets_the_flag_of_its_runtime(file, flag):
    for unnamed, is_hot in (1, False), (33, True):
        job = Runtime()
        program = job.map(shutil.copy(workload("generator.c"), file))
        job.sample(program.stack("main"), 99)
        job.run(unnamed)
        assert (flag in job.finish().pull()) == is_hot
    assert "25% of the stacks hold generated code that has no name" in caveats()


def test_a_kernel_that_reads_no_maps_is_blamed_and_not_the_flags():
    job = Runtime()
    job.messages[0] = RUN, job.messages[0][1][:job.messages[0][1].index(b"/work")] + b"/work"
    job.run(5)
    assert "too old to read perf maps" in job.finish().pull()


def samples_under(*names):
    """Those of stacks that hold each name, each as a word of the next frame."""
    pattern = re.compile(r"[^;]*;[^;]*".join(rf"\b{name}\b" for name in names))
    return sum(count for stack, count in folded().items() if pattern.search(";".join(stack)))


def check_three_to_one():
    thrice, once = samples_under("thrice", "work"), samples_under("once", "work")
    assert once > 100 and thrice / once == pytest.approx(3, rel=0.1)
    assert whole_share() >= 0.95
    assert "of the stacks" not in caveats()


@pytest.mark.full
@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node_splits_three_to_one(flag):
    record(require("node"), flag, "--interpreted-frames-native-stack", "--no-turbo-inlining",
           WORKLOADS / "three_to_one.js", 300, flags=by_instructions(300_007))
    check_three_to_one()
    if flag == "--perf-prof":
        assert our_rows("--lines")[0]["name"] in ("three_to_one.js:6", "three_to_one.js:7")


@pytest.mark.full
def test_java_splits_three_to_one():
    run(require("javac"), "-d", ".", WORKLOADS / "ThreeToOne.java")
    record(require("java"), "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit",
           "-XX:+PreserveFramePointer", "-XX:-MethodFlushing", "-XX:-Inline", "-Xbatch",
           "ThreeToOne", 1000, flags=by_instructions(300_007))
    check_three_to_one()


@pytest.mark.full
def test_java_without_frame_pointers_keeps_its_interpreted_callers_and_is_doubted():
    run(require("javac"), "-d", ".", WORKLOADS / "ThreeToOne.java")
    record(require("java"), "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit",
           "-XX:-Inline", "-Xbatch", "ThreeToOne", 500, flags=by_instructions(300_007))
    assert samples_under("Interpreter", "thrice", "work") > 0.9 * samples_under("thrice", "work")
    assert "unless the runtime had -XX:+PreserveFramePointer" in caveats()
    assert info()["samples"] - info()["stacks_complete"] >= samples_under("work")


@pytest.mark.full
def test_a_stack_dump_of_java_is_doubted_too():
    run(require("javac"), "-d", ".", WORKLOADS / "ThreeToOne.java")
    result = record(require("java"), "-XX:-Inline", "-Xbatch", "ThreeToOne", 10**9,
                    flags=("-F", 0, "--timeout", 30), status=124)
    assert "(may lack a frame)" in result.stderr


@pytest.mark.full
def test_luajit_names_its_traces():
    record(require("luajit"), "-l", "perf_map", WORKLOADS / "three_to_one.lua", 20,
           flags=by_instructions(50_021), env={**os.environ, "LUA_PATH": f"{ROOT}/examples/?.lua"})
    thrice, once = (samples_under(f"three_to_one.lua:{line}") for line in (5, 9))
    assert samples_under("lua_pcall", "TRACE_1") > 0.9 * thrice
    assert once > 100 and thrice / once == pytest.approx(3, rel=0.1)


@pytest.mark.full
@pytest.mark.parametrize("build, option", [("3.12", "perf"), ("3.13", "perf_jit")])
def test_the_trampolines_of_python_are_named_and_walked_through(build, option):
    record(*python(build), "-BS", "-X", option, WORKLOADS / "python_scenes.py", "split", 100_000,
           flags=by_instructions(100_003))
    heavy, light = (sum(count for stack, count in folded().items()
                        if re.search(f";py::{caller}:.*;py::work:", ";".join(stack)))
                    for caller in ("heavy", "light"))
    assert light > 100 and heavy / light == pytest.approx(3, rel=0.1)
    assert whole_share() >= 0.95
    assert b"py::" not in baretrace("script", "--no-native").stdout
