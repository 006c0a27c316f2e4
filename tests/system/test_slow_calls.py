"""report --latency, script --slowest and --snapshot, and snapshots at slow returns."""

import json
import lzma
import shutil
from pathlib import Path

import pytest

from board import waiting_board, with_pmu
from harness import BUILD, ROOT, baretrace, info, record, slow, workload
from synthetic import MACHINE, MS, frame, members
from traced import calls, functions, record_pt, script

HARDWARE = 2

# From latencies.S.
DETOUR = 2003
REQUESTS = sorted(2 * n + 9 + DETOUR * (n == 37) for n in range(1, 101))


def counted():
    return workload("latencies.S", "-static", "-nostdlib")


def scenes():
    return workload("slow_calls.cpp", "-pthread", "-Wl,-z,now", compiler="g++")


@pytest.fixture(scope="module")
def counted_trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("latency") / "trace"
    record(counted(), flags=("--machine", "intel", "--pt", "-o", path))
    return path


@pytest.fixture
def requests(counted_trace):
    shutil.copy(counted_trace, "baretrace.data")


def latency(function, *flags):
    return json.loads(baretrace("report", "--latency", function, "--json", *flags).stdout)


def names(*flags):
    """The functions of the call trace, as they are entered."""
    return [line.split("(")[0].split()[-1] for line in script("c", "-F", "sym", *flags)
            if "()" in line]


def pass_off_as_hardware():
    """The last description of the machine holds."""
    with open("baretrace.data", "ab") as trace:
        trace.write(frame(MACHINE, 0, members(HARDWARE, "board", "serial"), True))
    assert info()["pmu"] == "hardware"


def test_percentiles_and_histogram_equal_the_arithmetic(requests):
    found = latency("request")

    assert (found["calls"], found["partial_calls"], found["ranked_by"]) == (100, 0, "instructions")
    assert found["instructions"] == {"min": REQUESTS[0], "median": REQUESTS[49],
                                     "p90": REQUESTS[89], "p99": REQUESTS[98],
                                     "p999": REQUESTS[99], "max": REQUESTS[99]}
    assert found["min"] <= found["median"] <= found["p99"] <= found["max"]
    assert {row["from"]: row["calls"] for row in found["histogram"]} == {
        low: sum(low <= count < 2 * low for count in REQUESTS)
        for low in (8, 16, 32, 64, 128, 2048)}


def test_slowest_calls_come_first_with_what_the_median_did_not_run(requests):
    first, second = latency("request", "--top", 2)["slowest"]
    text = baretrace("report", "--latency", "request").stdout.decode()

    assert (first["instructions"], second["instructions"]) == (REQUESTS[-1], REQUESTS[-2])
    assert first["time"] + first["duration"] <= second["time"]
    assert [(row["name"], row["instructions"], row["calls"], row["median"]["instructions"],
             row["callers"]) for row in first["excess"]] == [
        ("detour", DETOUR - 1, 1, 0, ["request"]), ("request", 8, 1, 7, [])]
    assert (first["branch"], second["branch"]) == (["detour", "request"], ["spin", "request"])
    assert f"took {REQUESTS[-1] - REQUESTS[49]:,} instructions more" in text
    assert "detour < request" in text and "emulator" in text


def test_a_call_lasts_through_its_tail_call_and_each_level_of_a_recursion_counts(requests):
    forward, = latency("forward")["slowest"]
    levels = latency("desc*")["slowest"]

    assert forward["instructions"] == 1 + 2 * 10 + 2
    assert [level["instructions"] for level in levels] == [15, 11, 7, 3]
    assert levels[0]["excess"][0]["calls"] == 4


def test_no_whole_call_gives_no_figures(requests):
    unfinished = latency("_start")

    assert (unfinished["calls"], unfinished["partial_calls"], unfinished["max"]) == (0, 1, None)
    assert latency("request", "--thread", "nobody")["calls"] == 0
    assert b"No call" in baretrace("report", "--latency", "_start").stdout


def test_own_times_add_up_to_the_durations_of_the_calls(requests):
    rows = functions()
    outermost = latency("descend")["slowest"][0]

    assert abs(rows["descend"]["self_ns"] - outermost["duration"]) <= 1
    assert abs(rows["detour"]["self_ns"] - latency("detour")["max"]) <= 1
    assert sum(row["self_ns"] for row in rows.values()) > 0
    assert b"Self time" in baretrace("report").stdout


def test_script_shows_the_slowest_calls_of_a_function_whole(requests):
    assert names("-S", "request", "--slowest", 2) == ["request", "spin", "detour",
                                                      "request", "spin"]
    assert names("--slowest", 2) == ["request", "detour"]
    assert len(script("i", "-S", "request", "--slowest", 1)) == REQUESTS[-1]


@pytest.mark.parametrize("words, named", [
    (["report", "--latency", "reqest"], "did you mean request"),
    (["report", "--latency", "request", "--lines"], "--lines has no effect"),
    (["script", "--snapshot", "1"], "no snapshots"),
    (["script", "--slowest", "1", "--itrace=p"], "--slowest has no effect"),
])
def test_what_makes_no_sense_is_refused(requests, words, named):
    assert named in baretrace(*words, status=125).stderr


def test_snapshots_are_numbered_and_need_no_other_option():
    record(counted(), flags=("--machine", "intel", "--snapshot-at", "request",
                             "--longer-than", "0"))

    assert info()["pt_snapshots"] == 100
    assert names("--snapshot", 37) == ["_start", "request", "spin", "detour"]
    assert names("--snapshot", 38) == ["_start", "request", "spin"]
    assert latency("request")["instructions"]["max"] == REQUESTS[-1]
    assert "only 100" in baretrace("script", "--snapshot", 101, status=125).stderr


def test_filter_needs_no_other_option_and_its_coarse_times_are_not_shown():
    record(counted(), flags=("--machine", "intel", "--filter", "spin"))

    assert calls() == {"spin": 101}
    assert "self_ns" not in functions()["spin"] and latency("spin")["times_coarse"]


def snapshots(scene, threshold, delay_ms, *flags):
    result = record_pt(scenes(), scene, delay_ms,
                       flags=("--snapshot-at", "step", "--longer-than", threshold, *flags))
    assert not info()["samples_lost"]
    return info().get("pt_snapshots", 0), result.stderr


# Each scene ends with one more call.
@pytest.mark.parametrize("scene, returns", [("bottom", 40), ("catch", 1), ("throw", 0),
                                            slow("longjmp", 1), slow("threads", 30)])
def test_every_return_is_seen_and_nothing_else(scene, returns):
    assert snapshots(scene, "0", 0, "--cpus", 2)[0] == returns + 1


@pytest.mark.full
def test_more_return_addresses_than_breakpoints_leave_the_path_as_it_was():
    count = snapshots("fan", "0", 0)[0]
    probed = functions()
    record_pt(scenes(), "fan", 0)

    assert count == probed["step"]["calls"] == 1 + 5 + 25 + 125 + 1
    assert probed["fan_out"]["self"] == functions()["fan_out"]["self"]


@pytest.mark.full
@pytest.mark.parametrize("scene, expected", [("bottom", 1), ("top", 1), ("catch", 1),
                                             ("longjmp", 1), ("throw", 0), ("threads", 2)])
def test_each_delay_within_a_call_gives_one_snapshot(scene, expected):
    count, messages = snapshots(scene, "2s", 2500, "--cpus", 2)

    assert count == expected
    assert ("--longer-than" in messages) == (not expected)
    assert not expected or latency("step")["max"] > 2500 * MS


@pytest.mark.full
def test_the_wait_for_one_snapshot_makes_no_other_call_slow():
    flags = ("--cpus", 2, "--transport", "serial", "--pt=size=1M")

    assert snapshots("busy", "2s", 2500, *flags)[0] == 1


@pytest.mark.full
def test_on_hardware_time_ranks_the_calls_and_names_the_wait():
    record_pt(scenes(), "threads", 1500)
    pass_off_as_hardware()
    found = latency("step")
    slowest = found["slowest"][0]

    assert (found["calls"], found["ranked_by"]) == (31, "duration")
    assert slowest["duration"] == found["max"] > 1500 * MS > found["median"]
    assert "nanosleep" in slowest["excess"][0]["name"]
    assert slowest["excess"][0]["callers"][-2:] == ["slow", "step"]


@pytest.mark.full
def test_one_command_finds_the_examples_slow_request_and_its_cause():
    record_pt(BUILD / "examples" / "router")
    found = latency("serve")
    slowest, second = found["slowest"][:2]
    cause = slowest["excess"][0]

    assert found["calls"] == 20000
    assert slowest["instructions"] > 500 * second["instructions"]
    assert (cause["name"], cause["callers"]) == ("match", ["find_route", "serve"])


@pytest.mark.full
def test_board_of_format_1_refuses_longer_than_by_name():
    Path("kept.efi").write_bytes(lzma.decompress((ROOT / "tests/format1/lab.efi.xz").read_bytes()))
    with waiting_board(*with_pmu("intel:skylake"), image="kept.efi") as line:
        flags = ("--target", line.tty, "--snapshot-at", "detour")
        refusal = record(counted(), flags=(*flags, "--longer-than", "1ms"), status=125).stderr
        record(counted(), flags=flags)

    assert "--longer-than" in refusal
    assert "did not number" in baretrace("script", "--snapshot", 1, status=125).stderr
