"""A figure that is no true count says so, and an empty one says why."""

import csv
import gzip
import json
import re
import socket
import threading
from pathlib import Path

import pytest

from harness import baretrace, info, record, require, run, workload
from synthetic import MS, NOTE, START, Synthetic
from traced import record_pt

STATISTIC = 2
EMULATED, HARDWARE = 1, 2

READERS = ["info", "info --json", "report", "report --json", "diff . .", "diff --json . .",
           "diff --svg - . .", "export -o - -f svg", "export -o - -f html", "export -o - -f pprof",
           "export -o - -f perfetto"]
READERS_WITH_NO_PLACE = ["script", "export -o - -f folded", "export -o - -f perf"]


def said_by(reader):
    """From the output itself where its format has a place for it, else from the messages."""
    result = baretrace(*reader.replace(".", "baretrace.data").split())
    if reader in READERS_WITH_NO_PLACE:
        return result.stderr
    output = gzip.decompress(result.stdout) if "pprof" in reader else result.stdout
    return " ".join(output.decode(errors="replace").split())


def hundred_samples(capture_ms, pmu):
    """At 1,000 Hz."""
    trace = Synthetic()
    trace.sample(trace.map(workload("three_paths.c")).stack("main burn"), count=100)
    trace.add(NOTE, STATISTIC, capture_ms * MS, "capture_time_ns")
    trace.finish().write(pmu=pmu)


def compiled(source, *flags):
    Path("main.c").write_text(source)
    run("gcc", "-O1", *flags, "main.c", "-o", "app")
    return "./app"


@pytest.mark.parametrize("reader", READERS + READERS_WITH_NO_PLACE)
def test_missed_rate_and_skid_are_named_where_they_apply(reader):
    hundred_samples(400, HARDWARE)
    assert "reached only 250 Hz of the 1,000" in said_by(reader) and "skid" not in said_by(reader)
    hundred_samples(101, EMULATED)
    assert "skid" in said_by(reader) and "reached only" not in said_by(reader)


def test_rate_beyond_the_machine_is_reported_and_sleep_does_not_count():
    program = compiled("""#include <time.h>
        #include <unistd.h>
        int main(void) {
            usleep(1000000);
            for (clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;) continue;
        }""")
    messages = record(program, flags=["--machine", "tcg", "-F", 100_000]).stderr
    figures = info()
    ran, [event] = figures["capture_time_ns"], figures["events"]
    assert 0.45e9 < ran < figures["duration_ns"] - 0.95e9
    assert event["frequency_reached"] == pytest.approx(figures["samples_taken"] * 1e9 / ran, abs=1)
    assert ("reached only" in messages) == (event["frequency_reached"] < 80_000)
    assert "skid" in messages


def test_times_count_from_the_start_of_the_program():
    trace = Synthetic()
    trace.add(NOTE, STATISTIC, START + 15_000 * MS, "program_start_time")
    trace.now = 15_064 * MS
    trace.sample(trace.map(workload("three_paths.c")).stack("main"), count=256)
    trace.finish().write()
    figures = info()
    assert figures["duration_ns"] == 320 * MS and "program_start_time" not in figures
    assert figures["wall_time_ns"] == 1_700_000_015 * 10**9
    assert baretrace("script", "-G", "-F", "time").stdout.split()[0] == b"0.064000:"


def test_stat_with_capture_never_on_counts_nothing():
    messages = baretrace("stat", "-x,", "-e", "instructions,task-clock", "--start-disabled", "--",
                         "true").stderr
    assert messages.count("\n<not counted>,") == 2 and "capture stayed off" in messages


@pytest.mark.parametrize("flags, cause", [
    (["--delay", "60s"], "capture stayed off"),
    (["-e", "instructions:u", "-c", 10**9], "no samples of instructions:u"),
    (["--ibs", "--start-disabled"], "capture stayed off"),
    (["--pt", "--snapshot-at", "descend"], "no probed function was entered"),
])
def test_capture_that_catches_nothing_is_a_warning(flags, cause):
    messages = record(workload("fates.c", "-static"), 0, flags=["-q", *flags]).stderr
    assert re.search(f"warning: .*{cause}", messages)
    assert cause in " ".join(info()["empty_captures"])


def test_filter_that_catches_nothing_is_named_by_record_and_report():
    program = workload("fates.c", "-static")
    assert "never ran inside --filter" in record_pt(program, 0, flags=["--filter", "abort"]).stderr
    assert "never ran inside --filter" in said_by("report") and "rate" not in said_by("report")
    assert "warning" not in record_pt(program, 0, flags=["--filter", "main"]).stderr


def test_filter_does_not_take_an_old_version_for_an_ifunc():
    assert "only chooses among versions" in record(
        "true", flags=["--pt", "--filter", "memcpy@libc"], status=125).stderr


@pytest.mark.parametrize("code, is_missing", [("vpxord %zmm0, %zmm0, %zmm0", True), ("ud2", False)])
def test_instruction_that_the_emulator_lacks_is_blamed_on_it(code, is_missing):
    program = compiled(f'int main(void) {{ __asm__("{code}"); }}')
    messages = record(program, flags=["--machine", "tcg"], status=128 + 4).stderr
    assert ("QEMU's emulation, which lacks AVX-512" in messages) == is_missing


def test_option_that_needs_another_advises_adding_it():
    assert "; add --snapshot-at" in record("true", flags=["--longer-than=1"], status=125).stderr


def test_tree_of_a_missing_function_offers_the_names_that_hold_it():
    program = compiled("void __strcmp_avx2(void) {} int main(void) {}", "-O0")
    trace = Synthetic()
    trace.sample(trace.map(program).stack("main __strcmp_avx2"))
    trace.finish().write()
    assert "did you mean __strcmp_avx2?" in said_by("report --callers=strcmp")
    [event] = json.loads(said_by("report --json --callers=strcmp"))["events"]
    assert "__strcmp_avx2" in event["empty"]


def test_passes_are_not_shown_as_repeats():
    events = "branches:u,branches:k,branch-misses:u,branch-misses:k"
    messages = baretrace("stat", "--machine", "intel:yonah", "-e", events, "--", "true").stderr
    assert "2 passes" in messages and "+-" not in messages


def test_input_larger_than_the_machine_asks_for_memory():
    with open("large", "w") as file:
        file.truncate(1 << 30)
    messages = record("cat", "large", flags=["--memory", "256M"], status=1).stderr
    assert "Cannot allocate memory" in messages and "raise --memory" in messages
    assert "--file" not in messages


def test_local_socket_gets_no_advice_on_baud_rates():
    def babble():
        with server.accept()[0] as line:
            line.sendall(b"login: ")

    with socket.socket(socket.AF_UNIX) as server:
        server.bind("line")
        server.listen()
        threading.Thread(target=babble, daemon=True).start()
        messages = baretrace("pull", "--timeout", 5, "line", status=125).stderr
    assert "this socket" in messages and "baud" not in messages


def test_csv_keeps_a_threads_name_in_one_field():
    program = compiled('#include <sys/prctl.h>\nint main(void) { prctl(PR_SET_NAME, "a,\\"b"); }')
    baretrace("stat", "-x,", "--per-thread", "-e", "page-faults", "-o", "counts", "--", program)
    [row] = csv.reader(open("counts"))
    assert row[0] == 'a,"b-1000' and row[3] == "page-faults"


@pytest.mark.parametrize("output", ["perf.data", "-"])
def test_perf_gets_no_name_that_steers_a_terminal(output):
    program = compiled("void odd(void) {} int main(void) {}", "-O0")
    run("objcopy", "--redefine-sym", "odd=red\x1b[31m\nline", program, "odd")
    trace = Synthetic()
    trace.sample(trace.map("odd", symbols_from=program).stack("main odd"))
    trace.finish().pull()
    result = baretrace("export", "--format", "perf", "-o", output)
    if output == "-":
        Path("perf.data").write_bytes(result.stdout)
        assert "could steer a terminal" in result.stderr
    shown = run(require("perf"), "script", "-i", "perf.data").stdout
    assert b"\x1b" not in shown and (output == "-" or rb"red\x1b[31m\x0aline" in shown)
