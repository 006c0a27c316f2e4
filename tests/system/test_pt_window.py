"""`--time` decodes only its part of a PT trace, and shows what a whole decode has there."""

import json
import os
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import baretrace, info, workload
from pt_judge import verdict
from traced import record_pt

CALL = re.compile(r" (\d+) \[\d+\] +(\d+\.\d+):.* (leaf|batch)\(\)")


class Recording(NamedTuple):
    path: Path
    calls: list  # of a whole decode, in order of time

    def time_after(self, percent):
        """By calls, since the emulator's time may pass unevenly."""
        return self.calls[len(self.calls) * percent // 100][0]

    def window(self, start, end):
        return "--time", f"{self.time_after(start)},{self.time_after(end)}"

    def calls_between(self, start, end):
        start, end = float(self.time_after(start)), float(self.time_after(end))
        return [call for call in self.calls if start <= float(call[0]) < end]

    def read(self, command, *flags):
        return baretrace(command, "-i", self.path, *flags)

    def rows(self, *flags):
        report = json.loads(self.read("report", "--json", *flags).stdout)
        return {row["name"]: row for row in report["events"][0]["rows"]}

    def stacks(self, *flags):
        text = self.read("export", "--format", "folded", "-o", "-", *flags).stdout.decode()
        return [line.rsplit(" ", 1)[0] for line in text.splitlines()]


def calls_in(result):
    found = CALL.findall(result.stdout.decode())
    return sorted(((time, thread, name) for thread, time, name in found),
                  key=lambda call: (float(call[0]), call))


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    os.chdir(tmp_path_factory.mktemp("window"))
    record_pt(workload("long_path.c", "-pthread"), flags=("--cpus", 2))
    return Recording(Path("baretrace.data").resolve(), calls_in(baretrace("script")))


def test_a_sound_trace_hardly_needs_libipt(trace):
    judged = verdict(trace.path)

    assert len(trace.calls) == 201 * 1001
    assert judged.chunks_by_shortcut > 0.9 * judged.chunks > 45


@pytest.mark.parametrize("start, end", [(0, 5), (50, 55), (94, 99)])
def test_a_window_has_the_calls_of_a_whole_decode(trace, start, end):
    expected = trace.calls_between(start, end)
    result = trace.read("script", *trace.window(start, end))
    rows = trace.rows(*trace.window(start, end))

    assert calls_in(result) == expected
    assert "warning" not in result.stderr
    for name, count in Counter(name for _, _, name in expected).items():
        assert rows[name]["calls"] == count


def test_windows_that_meet_add_up_to_the_whole(trace):
    bounds = ["", *(trace.time_after(percent) for percent in (10, 45, 70, 90)), ""]
    windows = [("--time", f"{start},{end}") for start, end in zip(bounds, bounds[1:])]
    parts, whole = [trace.rows(*window) for window in windows], trace.rows()

    def packets(*flags):
        return trace.read("export", "--format", "pt", "-o", "-", *flags).stdout

    for name in "leaf", "batch", "outer":
        assert sum(part[name]["self"] for part in parts if name in part) == whole[name]["self"]
    assert sum(len(packets(*window)) for window in windows) == len(packets())


def test_stacks_that_lack_their_start_say_so_and_can_be_had_whole(trace):
    late = trace.window(90, 95)
    report = trace.read("report", *late)
    whole_report = trace.read("report", *late, "--whole-stacks")
    whole = trace.stacks(*late, "--whole-stacks")

    assert b"not whole" in report.stdout and "--whole-stacks" in report.stderr
    assert b"not whole" not in whole_report.stdout and not whole_report.stderr
    assert b"without callers" in trace.read("export", "--format", "svg", "-o", "-", *late).stdout
    assert json.loads(trace.read("report", "--json", *late).stdout)["events"][0][
        "early_callers_missing"]
    assert whole and set(whole) <= set(trace.stacks())
    assert set(trace.stacks(*late)) - set(whole)
    for stack in trace.stacks(*late):
        assert any(f";{known}".endswith(f";{stack}") for known in whole)


def test_a_small_trace_keeps_its_callers_in_any_window():
    record_pt(workload("long_path.c", "-pthread", "-DBATCHES=20"))
    small = Recording(Path("baretrace.data"), calls_in(baretrace("script")))

    assert info()["pt_bytes"] > 1 << 20
    assert set() < set(small.stacks(*small.window(90, 95))) <= set(small.stacks())


def test_calls_that_begin_in_a_window_are_timed_to_their_end(trace):
    first = "--time", f",{trace.time_after(10)}"
    latency = json.loads(trace.read("report", "--latency", "main", "--json", *first).stdout)

    assert (latency["calls"], latency["partial_calls"]) == (1, 0)
    assert b"main();" in trace.read("script", "--longer-than", "1us", "-S", "main", *first).stdout
    assert b"the rest lies outside --time" in trace.read("script", "-S", "main", *first).stdout


def test_a_window_after_the_end_is_empty_and_blames_no_filter_range(trace):
    assert b"No sample passes the filters" in trace.read("report", "--time", "9999,").stdout
