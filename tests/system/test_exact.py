"""record --exact, the cache of a PT trace's counts, and export --format callgrind."""

import json
import lzma
import os
import re
import shutil
from pathlib import Path

import pytest

from board import LOG, boot_until_off, waiting_board, with_pmu
from browser import Page
from callgrind_file import Callgrind, frames_of, size_without_code
from harness import ROOT, baretrace, folded, info, record, require, run, workload
from live import started, wait_until
from synthetic import MAGIC, Synthetic, frame, members
from traced import ROUNDS, calls, functions, record_pt, report_rows, scenes

EXACT = ("--machine", "intel", "--exact")
TURNS = 1000
PT_DATA, COUNTS = 75, 115
STORED_BYTES = 32 << 20  # of packets, before they are counted as they come

# valgrind has its own environment and auxiliary vector, and does not count the block that exits.
UNLIKE = {"__init_libc", "__init_tls", "static_init_tls", "_Exit"}


def maze():
    return workload("call_maze.c", "-static", compiler="musl-gcc")


def known_counts(turns=TURNS):
    return workload("known_counts.S", "-static", "-nostdlib", f"-DTURNS={turns}")


def instructions_in_loops(turns):
    """From the comments in known_counts.S."""
    return 5 + turns * (1 + 3 * 7 + 2 + 4) + turns // 4 * 2


def exported(*flags):
    baretrace("export", "-o", "ours.callgrind", *flags)
    return Callgrind("ours.callgrind")


def total_of(*flags):
    return sum(row["self"] for row in report_rows(*flags))


def selves(*flags):
    return {name: row["self"] for name, row in functions(*flags).items() if row["self"]}


@pytest.fixture(scope="module")
def loops(tmp_path_factory):
    """The program is gone."""
    folder = tmp_path_factory.mktemp("loops")
    shutil.copy(known_counts(), folder / "loops")
    record(folder / "loops", flags=(*EXACT, "-o", folder / "loops.data"))
    (folder / "loops").unlink()
    return folder / "loops.data"


@pytest.fixture(scope="module")
def mazes(tmp_path_factory):
    """One command, with --exact and with --pt. It has some 20,000 different stacks."""
    folder = tmp_path_factory.mktemp("mazes")
    for way in "exact", "pt":
        record(maze(), 300, 20000, flags=("--machine", "intel", f"--{way}", "-o", folder / way))
    return folder / "exact", folder / "pt"


def test_counts_equal_the_arithmetic(loops):
    expected = {"_start": 4, "loops": instructions_in_loops(TURNS), "leaf": TURNS // 4 * 3}
    assert selves("-i", loops) == expected
    assert calls("-i", loops) == {"_start": 1, "loops": 1, "leaf": TURNS // 4}
    assert folded(loops)["_start", "loops", "leaf"] == expected["leaf"]

    figures = info(loops)
    assert figures["complete"] and figures["counts"]["exact"] and not figures["pt_bytes"]
    assert figures["counts"]["instructions"] == sum(expected.values())
    assert PT_DATA not in dict(frames_of(loops))


def test_pprof_has_the_callers(loops):
    baretrace("export", "-i", loops, "--format", "pprof", "-o", "profile")
    table = run(require("go"), "tool", "pprof", "-top", "-nodefraction=0", "profile").stdout
    totals = {row[-1]: int(row[3]) for row in map(bytes.split, table.splitlines()[-3:])}
    assert totals[b"loops"] == instructions_in_loops(TURNS) + TURNS // 4 * 3
    assert totals[b"_start"] == totals[b"loops"] + 4


def test_each_line_and_instruction_has_its_count(loops):
    source = (ROOT / "tests/workloads/known_counts.S").read_text().splitlines()
    expected = {number: eval(match[1].replace("TURNS", str(TURNS)))
                for number, line in enumerate(source, 1)
                if (match := re.search(r"\S +/\* ([^,]*)(,.*)? \*/", line))}
    listing = json.loads(baretrace("annotate", "-i", loops, "--json", "loops").stdout)
    assert {each["line"]: each["count"] for each in listing["instructions"]} == expected

    rows = [row for row in report_rows("-i", loops, "--lines") if row["function"] == "loops"]
    assert {row["name"]: row["self"] for row in rows} == {
        f"known_counts.S:{number}": count for number, count in expected.items() if count}
    assert "total" not in rows[0]


@pytest.mark.parametrize("words", [
    "script", "script --itrace=i", "report --time 0,50%", "annotate --time 1ms,", "report -b",
    "report --latency leaf", "report --lines --callers", "report --lines --children",
    "export -o out.pftrace", "export -o out.data", "export -o out.pt", "export -o out.bolt"])
def test_what_needs_packets_or_times_is_refused(loops, words):
    assert "record with --pt" in baretrace(*words.split(), "-i", loops, status=125).stderr
    assert not list(Path().glob("out.*"))


@pytest.mark.parametrize("flag", ["--pt=mode=circular", "--pt=branch=0", "--pt=cyc",
                                  "--snapshot-at=main"])
def test_terms_that_would_spoil_the_counts_are_refused(flag):
    assert "--exact" in record("true", flags=(*EXACT, flag), status=125).stderr


def test_every_function_instruction_and_line_equals_callgrinds(mazes):
    run(require("valgrind"), "--tool=callgrind", "--dump-instr=yes", "--separate-recs=1",
        "--show-below-main=yes", "--callgrind-out-file=theirs", maze(), 300, 20000)
    theirs, ours = Callgrind("theirs"), exported("-i", mazes[0])
    listing = run("objdump", "-d", maze()).stdout.decode()
    repeated = {int(address, 16) for address in re.findall(r"(\w+):.*\trep ", listing)}

    def by_address(file):
        return {address: count for (name, address), count in file.instructions.items()
                if name not in UNLIKE and address not in repeated}

    def own(counts):
        return {key: count for key, count in counts.items() if "call_maze.c" in key}

    assert len(by_address(ours)) > 1000 and by_address(ours) == by_address(theirs)
    assert own(ours.lines) == own(theirs.lines)
    assert selves("-i", mazes[0]) == ours.functions
    with_rep = {name for name, address in ours.instructions if address in repeated}
    names = (set(ours.functions) & set(theirs.functions)) - UNLIKE - with_rep
    assert len(names) > 20 and all(ours.functions[name] == theirs.functions[name] for name in names)
    for edge in ("main", "north"), ("sort_and_format", "chance"), ("south", "chance"):
        assert ours.inclusive[edge] == theirs.inclusive[edge] > 0
    for edge in ("south", "west"), ("west", "west"), ("sort_and_format", "snprintf"):
        assert ours.calls[edge] == theirs.calls[edge] > 0


def test_trace_is_no_more_than_five_times_callgrinds_file(mazes):
    run(require("valgrind"), "--tool=callgrind", "--callgrind-out-file=theirs", maze(), 300, 20000)
    assert size_without_code(mazes[0]) <= 5 * Path("theirs").stat().st_size


def test_callgrind_annotate_finds_the_totals_and_the_source(mazes):
    exported("-i", mazes[0])
    result = run(require("callgrind_annotate"), "--inclusive=yes", "--threshold=100",
                 "ours.callgrind")
    text = result.stdout.decode().replace(",", "")
    rows = functions("-i", mazes[0])
    assert not result.stderr and "doors[chance() % 3]" in text
    for name in "main", "north", "west", "sort_and_format":
        assert re.search(rf"(?m)^ *{rows[name]['total']} .*call_maze.c:{name} ", text)


def test_folding_recursion_changes_no_functions_figures(mazes):
    def figures(trace):
        return {name: (row["self"], row["total"], row["calls"])
                for name, row in functions("-i", trace).items()}

    exact, pt = mazes
    assert figures(exact) == figures(pt)
    assert len(folded(exact)) < 1000 and len(folded(pt)) > 10000
    assert info(exact)["counts"]["recursion_folded"]
    assert b"recursion" in baretrace("report", "-i", exact).stdout
    assert exported("-i", exact).inclusive == exported("-i", pt).inclusive


def test_filters_choose_as_in_pt(mazes):
    for flags in ("--file", "call_maze.c"), ("--file", "call_maze"), ("-S", "west"), ("-C", 0):
        assert selves("-i", mazes[0], *flags) == selves("-i", mazes[1], *flags) != {}


def test_threads_processes_and_cpus_are_told_apart():
    left, right = (workload("twin.c", "-static", f"-DSIDE={side}", compiler="musl-gcc")
                   for side in ("left", "right"))
    record("sh", "-c", f"{left} 3 fork; {scenes()} threads; exec {right} 5",
           flags=(*EXACT, "--cpus", 2))
    assert info()["counts"]["exact"]
    assert [calls()[name] for name in ("left_work", "right_work", "left", "right")] == [
        3, 5, ROUNDS, ROUNDS]
    assert calls("--cpu", 1)["left"] == ROUNDS // 2
    assert "right_work" not in calls("--pid", "sh") and "left" in calls("--pid", "pt_scenes")

    threads = {row["name"]: row["group"].split("/")[-1]
               for row in report_rows("--sort", "thread,function")}
    chosen = exported("--thread", threads["left"])
    assert chosen.calls["repeat", "left"] == ROUNDS and not chosen.functions["right"]
    for flags in ("--cpu", 1), ("--pid", "twin"):
        assert total_of(*flags) == total_of("--lines", *flags) > 0


def test_generated_code_is_counted_by_name():
    record(workload("generator.c"), "dump", TURNS, flags=EXACT)
    expected = {"spin": 8 * TURNS + 8, "old": 4 * TURNS + 8, "new": 4 * TURNS + 7}
    assert expected.items() <= selves().items()
    assert expected.items() <= exported().functions.items()


def test_lost_packets_are_never_called_exact(monkeypatch):
    monkeypatch.setenv("BARETRACE_VPMU", "pt-overflow=8192")
    assert "not exact" in record(scenes(), "phases", flags=(*EXACT, "-q")).stderr
    figures = info()
    assert not figures["counts"]["exact"] and figures["pt_gaps"] >= figures["pt_overflows"] > 0
    for words in ("report",), ("annotate",), ("info",), ("export", "-f", "callgrind", "-o", "-"):
        text = baretrace(*words).stdout.decode()
        assert re.search("[Gg]ap", text) and not re.search("exact counts|exactly", text)


def test_damaged_counts_read_as_lost(loops):
    bad = frame(COUNTS, 0, members(0, 1, "counts", "no zstd"), from_host=True, version=2)
    Path("baretrace.data").write_bytes(MAGIC + b"".join(
        sound for kind, sound in frames_of(loops) if kind != COUNTS) + bad)
    assert "damaged" in baretrace("report").stderr
    assert not info()["counts"]["exact"]


def test_callgrind_export_of_samples_has_own_and_inclusive_costs():
    job = Synthetic()
    program = job.map(maze(), base=0)
    job.sample(program.stack("main north south north chance"), 5)
    job.sample(program.stack("main north"), 3)
    job.sample(program.stack("main sort_and_format chance"), 2)
    job.finish().write()
    ours = exported()
    assert ours.functions == {"chance": 7, "north": 3}
    assert +ours.inclusive == {("main", "north"): 8, ("north", "south"): 5, ("north", "chance"): 5,
                               ("main", "sort_and_format"): 2, ("sort_and_format", "chance"): 2}
    assert "Calls: not counted" in Path("ours.callgrind").read_text()


def test_second_report_of_pt_comes_from_the_cache_and_is_never_stale(monkeypatch):
    def entries():
        return {path: path.stat().st_ino for path in Path("cache/baretrace").glob("counts-*")}

    turns = 1_000_000  # over 1 MiB of packets
    record_pt(known_counts(turns))
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))
    assert selves()["loops"] == instructions_in_loops(turns)
    (entry,) = entries()
    os.link(entry, "held")  # so that a new file could not get its number
    first = entries()
    assert selves("-S", "loops") == {"loops": instructions_in_loops(turns)} and entries() == first
    assert total_of("--time", ",1us") < instructions_in_loops(turns)

    entry.write_bytes(entry.read_bytes()[::-1])
    assert selves()["loops"] == instructions_in_loops(turns)

    times = Path("baretrace.data").stat()
    with open("baretrace.data", "r+b") as trace:
        trace.seek(times.st_size // 2)
        trace.write(bytes(64))
    os.utime("baretrace.data", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert selves()["loops"] < instructions_in_loops(turns)


@pytest.mark.full
def test_page_shows_no_timeline(loops):
    baretrace("export", "-i", loops, "-o", "page.html")
    with Page(require("chromium"), "page.html") as page:
        assert page.text("#range") == "--exact keeps no times" and page.errors == []


@pytest.mark.full
def test_packets_of_a_long_run_do_not_reach_the_disk():
    turns, sizes = 50_000_000, []
    with started("record", *EXACT, "--", known_counts(turns)) as process:
        wait_until(Path("baretrace.data").exists)
        wait_until(lambda: sizes.append(os.path.getsize("baretrace.data")) or
                   process.poll() is not None)
        assert process.returncode == 0
    counts = info()["counts"]
    assert counts["exact"] and selves()["loops"] == instructions_in_loops(turns)
    assert max(sizes) < 1.1 * STORED_BYTES < counts["packet_bytes"] / 2


@pytest.mark.full
def test_killed_run_leaves_a_readable_trace():
    with started("record", *EXACT, "--", known_counts(2_000_000_000)) as process:
        wait_until(Path("baretrace.data").exists)
        wait_until(lambda: os.path.getsize("baretrace.data") > 1 << 20)
        process.kill()
    result = baretrace("report")
    assert "incomplete" in result.stderr and b"exact counts" not in result.stdout
    assert selves()["loops"] > 1_000_000


@pytest.mark.full
@pytest.mark.parametrize("is_old", [False, True])
def test_board_takes_exact_jobs(is_old):
    if is_old:
        Path("old.efi").write_bytes(lzma.open(ROOT / "tests/format1/lab.efi.xz").read())
    with waiting_board(*with_pmu("intel:skylake"), image="old.efi" if is_old else None) as line:
        record(known_counts(), flags=("--target", line.tty, "--exact"))
    assert info()["counts"]["exact"] and selves()["loops"] == instructions_in_loops(TURNS)


@pytest.mark.full
def test_log_of_an_image_is_counted_as_it_is_pulled():
    shutil.copy(known_counts(), "loops")
    baretrace("image", "-o", "lab.efi", "--after", "poweroff", "--exact", "--", "./loops")
    os.unlink("loops")
    boot_until_off(*LOG, "-kernel", "lab.efi", *with_pmu("intel:skylake"))
    assert "keeps its packets" in baretrace("pull", "-o", "early.data", "console.log").stderr
    baretrace("pull", "--image", "lab.efi", "console.log")
    assert info()["counts"]["exact"] and selves()["loops"] == instructions_in_loops(TURNS)
    shutil.copy(known_counts(), "loops")
    assert selves("-i", "early.data") == selves()
