"""--deterministic and --clear-env: runs that repeat, whatever the host does."""

import json
import os
import pty
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import BARETRACE, WORKLOADS, baretrace, info, record, require, run, slow, workload

REPEATING = ("--deterministic", "--clear-env")
DAY_NS = 24 * 3600 * 10**9
NEW_YEAR_2025 = 1735689600


def scene(name):
    return workload("outside_world.c", "-static", "-pthread"), name


def counts_and_output(*command, flags=(), events="instructions:u,branches:u", **options):
    result = baretrace("stat", *REPEATING, "--json", "-o", "counts.json", "-e", events, *flags,
                       "--", *command, **options)
    counts = [each["count"] for each in json.loads(Path("counts.json").read_text())["events"]]
    assert all(counts)
    return tuple(counts[:2]), result.stdout


@contextmanager
def host_load(spinners):
    children = [subprocess.Popen([sys.executable, "-c", "while True: pass"])
                for _ in range(spinners)]
    try:
        yield
    finally:
        for child in children:
            child.kill()
            child.wait()


def test_clear_env_leaves_only_what_is_named():
    environment = {**os.environ, "RUNNER": "7", "KEPT": "yes"}
    flags = ("--clear-env", "--env", "A=1", "--env", "KEPT")
    assert record("env", flags=flags, env=environment).stdout == b"A=1\nKEPT=yes\n"


def test_diff_does_not_judge_a_cleared_environment_against_a_whole_one():
    record(*scene("ticks"), flags=("--exact",))
    record(*scene("ticks"), flags=("--exact", "--clear-env"))
    assert "had --clear-env" in baretrace("diff", "--fail-above", 1, status=125).stderr


@pytest.mark.parametrize("machine", ["intel", "amd", slow("intel:yonah"), slow("amd:k10")])
def test_the_tsc_counts_instructions(machine):
    _, output = counts_and_output(*scene("ticks"), flags=("--machine", machine))
    assert int(output) == 3 + 2 * 100_000


def test_a_sleep_passes_at_once_and_takes_no_cpu_time():
    slept, cpu_time = map(int, counts_and_output(*scene("nap"))[1].split())
    assert DAY_NS <= slept < DAY_NS + 1000
    assert 0 < cpu_time < 100_000


def test_clocks_turns_and_signals_repeat_whatever_is_captured():
    """Samples, PT and the cache model all stop the program at moments of the host's choosing."""
    counts, output = counts_and_output(*scene("machine"))
    spins, signals, rdrand, seconds = map(int, output.splitlines()[-1].split()[1::2])
    assert spins > 1_000_000 and signals and not rdrand and seconds == NEW_YEAR_2025
    assert counts_and_output(*scene("machine"), events="instructions:u,branches:u,cycles",
                             flags=("--transport", "serial")) == (counts, output)
    for flags in (("-F", 5000, "--timer", "hpet"), ("-e", "cycles", "-c", 9973), ("--pt",)):
        assert record(*scene("machine"), flags=(*REPEATING, *flags)).stdout == output
    assert info()["deterministic"]


def test_a_folder_looks_the_same_however_it_was_made():
    seen = []
    for step in (1, -1):
        for entry in os.scandir():
            os.remove(entry)
        for number in range(400)[::step]:
            Path(f"file{number}").write_text("text")
            os.utime(f"file{number}", (number * step + 1000,) * 2)
        seen.append(counts_and_output(*scene("folder")))
    assert seen[0] == seen[1]
    names = [line.split()[0] for line in seen[0][1].splitlines()]
    assert len(names) == 402 and names == sorted(names)
    assert counts_and_output(*scene("folder")) == seen[0], "it saw the last run's result"


def test_input_that_trickles_in_looks_like_a_file():
    Path("text").write_bytes(bytes(300_000))
    with open("text") as text:
        expected = counts_and_output(*scene("input"), stdin=text)
    assert expected[1].endswith(b"total 300000\n")
    with subprocess.Popen(["sh", "-c", "for size in 7 1000 98993 200000; do sleep 0.4; "
                           "head -c $size /dev/zero; done"], stdout=subprocess.PIPE) as writer:
        assert counts_and_output(*scene("input"), stdin=writer.stdout) == expected


@pytest.mark.full
def test_a_slow_reader_of_the_output_does_not_show():
    def last_line(pause):
        with subprocess.Popen([BARETRACE, "record", "-F0", *REPEATING, "--", *scene("output")],
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as child:
            time.sleep(pause)
            return child.stdout.read().lstrip(b"\0")

    assert last_line(0) == last_line(4) != b""


def test_a_terminal_is_hidden_and_its_input_empty():
    ours, theirs = pty.openpty()
    result = record("sh", "-c", "test -t 0 || wc -c", flags=("--deterministic",), stdin=theirs)
    os.close(ours)
    os.close(theirs)
    assert result.stdout == b"0\n" and "typing would not repeat" in result.stderr
    assert "without --clear-env every variable counts" in result.stderr


def test_the_timeout_goes_by_the_host_even_while_input_is_awaited():
    reader, writer = os.pipe()
    record("cat", flags=("--deterministic", "--timeout", 2), stdin=reader, status=124)
    os.close(reader)
    os.close(writer)
    assert info()["complete"]


def test_written_files_come_back_with_the_hosts_date():
    before = time.time()
    record("sh", "-c", "echo > made", flags=("--deterministic", "--write-back", "."))
    assert os.stat("made").st_mtime > before - 60


def test_python_keeps_its_compiled_libraries():
    result = record("/usr/bin/python3", "-v", "-B", "-c", "import json",
                    flags=("-F", 0, *REPEATING))
    assert "json/__pycache__" in result.stderr and "stale" not in result.stderr


@pytest.mark.parametrize("flags, words", [
    (("--machine", "tcg"), "needs the virtual PMU"), (("--cpus", 2), "one CPU"),
    (("--target", "exec:true"), "needs the virtual PMU"), (("--off-cpu",), "take no time"),
    (("--delay", 5), "host's clock"), (("--timer", "maskable"), "leave out --timer")])
def test_what_cannot_repeat_is_refused(flags, words):
    assert words in record("true", flags=("--deterministic", *flags), status=125).stderr


def go_program():
    run(require("go"), "build", "-o", "goroutines", WORKLOADS / "goroutines.go")
    return "./goroutines", WORKLOADS / "goroutines.go"


def small_project():
    for name in ("one", "two", "three"):
        Path(f"{name}.c").write_text(f"int {name}(int x) {{ return x * {len(name)}; }}\n")
    Path("main.c").write_text("int one(int);\nint main(void) { return one(0); }\n")
    Path("Makefile").write_text("app: main.o one.o two.o three.o\n\tcc -o $@ $^ && ./$@\n")
    return "/usr/bin/env", "PATH=/usr/bin:/bin", require("make"), "-j3"


PROGRAMS = {
    "go": go_program,
    "python": lambda: ("/usr/bin/python3", shutil.copy(WORKLOADS / "busy_threads.py", ".")),
    "node": lambda: (require("node"), shutil.copy(WORKLOADS / "timers.js", ".")),
    "make": small_project,
}


@pytest.mark.parametrize("name, runs", [("go", 2), *(slow(name, 10) for name in PROGRAMS)])
def test_real_programs_give_one_count_under_any_load(name, runs):
    command = PROGRAMS[name]()
    seen = set()
    for number in range(runs):
        for entry in os.scandir():
            os.utime(entry)
        with host_load(number % 3):
            seen.add(counts_and_output(*command, env={**os.environ, "RUN": "x" * number}))
    print(name, seen)
    assert len(seen) == 1
