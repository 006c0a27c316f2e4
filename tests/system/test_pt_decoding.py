"""From PT's packets to calls, reports and exports."""

import os
import re
import shutil
from collections import Counter

import pytest

from harness import BUILD, SHARED_DATA, baretrace, folded, info, require, run, workload
from test_exports import PerfettoTrace
from traced import (ROUNDS, addresses, calls, functions, perf_script, record_pt, scenes, script,
                    stepped_path, symbol, winding_path)


def packet_counts(lines):
    return Counter(line.split()[1] for line in lines if not line.startswith("#"))


def test_report_counts_each_functions_instructions_and_calls_exactly():
    record_pt(winding_path())
    stepped = Counter(int(ip, 16) for ip in stepped_path())

    for name, row in functions().items():
        start, size = symbol(winding_path(), name)
        assert row["self"] == sum(stepped[ip] for ip in range(start, start + size))
        assert name == "return_from_signal" or row["calls"] == stepped[start]
    assert sum(folded().values()) == len(stepped_path())
    assert max(stack.count("recurse") for stack in folded()) == 299
    assert sorted(row["self"] for row in functions("--sort", "address").values()) \
        == sorted(stepped.values())


@pytest.mark.parametrize("linking", ["-pie", "-static"])
def test_longjmp_exceptions_signals_and_tail_calls_do_not_make_the_stack_drift(linking):
    record_pt(workload("pt_detours.cpp", "-O2", linking, compiler="g++"))
    stacks = {stack[stack.index("main"):] for stack in folded() if "main" in stack}

    def callers(marker):
        return {stack[:-1] for stack in stacks if stack[-1] == marker}

    assert callers("after_longjmp") == {("main", "jumper")}
    assert callers("after_catch") == {("main", "catcher")}
    assert {tuple(name.removesuffix(".cold") for name in path) for path in callers("in_cleanup")} \
        == {("main", "catcher", *["thrower"] * n) for n in (1, 2, 3)}
    assert callers("after_signal") == callers("after_siglongjmp") == {("main", "signaller")}
    assert ("main", "signaller", "faulter", "handler") in callers("in_handler")
    assert len(callers("in_handler")) == 2
    assert callers("tail_called") == callers("after_round") == {("main",)}
    assert len({stack for stack in folded() if stack[-1] == "after_round"}) == 1
    assert calls()["tail_called"] == calls()["after_round"] == 20


def test_call_trace_is_indented_and_its_durations_add_up():
    record_pt(scenes(), "phases", terms="cyc")
    lines = script("c", "-F", "time")
    first = next(i for i, line in enumerate(lines) if line.endswith(" phases() {"))
    last = next(i for i, line in enumerate(lines) if line.endswith("} phases"))
    indent = lines[first].index("phases")

    assert [line[indent:] for line in lines[first:last + 1]] == [
        "phases() {", "  repeat() {", *["    early();"] * ROUNDS, "  } repeat", "  trigger();",
        "  repeat() {", *["    late();"] * ROUNDS, "  } repeat", "} phases"]
    begun, (ended, microseconds) = lines[first].split(":")[0], lines[last].split()[:2]
    assert float(microseconds) > 0
    assert float(microseconds) == pytest.approx((float(ended[:-1]) - float(begun)) * 1e6, abs=0.01)


def test_longer_than_keeps_exactly_the_long_calls_in_the_call_trace_and_the_timeline():
    def timed_calls(*flags):
        return [(round(float(line[0]) * 1000), line[-1].removesuffix("();"))
                for line in map(str.split, script("c", "-F", "sym", *flags)) if "us" in line]

    record_pt(scenes(), "phases", terms="cyc")
    everything = timed_calls()
    limit = sorted(everything)[-100][0]
    flag = f"--longer-than={limit}ns"
    timeline = PerfettoTrace(baretrace("export", flag, "--format", "perfetto", "-o", "-").stdout)
    begun = [line for line in script("c", flag) if line.endswith(("{", ";"))]

    assert timed_calls(flag) == [call for call in everything if call[0] >= limit]
    assert script("c", flag)[0] == script("c")[0]
    assert len(timeline.slices) == len(begun) < len(everything) / 2
    assert "--itrace" in baretrace("script", "--itrace=i", flag, status=125).stderr


def test_trace_without_times_has_no_durations():
    record_pt(winding_path(), terms="tsc=0")

    assert not [line for line in script("c") if " us " in line]
    assert "tsc=0" in baretrace("script", "--longer-than", "1us", status=125).stderr


def test_calls_through_an_ifunc_are_named_after_it():
    record_pt(workload("pt_detours.cpp", "-O2", "-static", compiler="g++"))

    assert "strlen@plt" in calls() and not [name for name in calls() if "*ABS*" in name]


def test_branches_equal_those_that_perf_finds():
    record_pt(winding_path())
    ours = [line.split() for line in script("b", "-F", "ip,event")]
    perfs = [line.split() for line in perf_script("--itrace=b", "-F", "ip,addr").splitlines()]

    assert len(ours) > 10_000
    assert [line[1:] for line in ours] == perfs


def test_python_with_both_rings_decodes_without_errors_here_and_in_perf():
    record_pt(require("/usr/bin/python3"), "-S", "-c", "pass", terms="user,kernel")

    assert calls()["Py_BytesMain"] == 1
    assert perf_script("--itrace=e") == ""


def pieces_between_gaps(lines):
    text = "\n".join("|" if "gap" in line else line.split()[0] for line in lines)
    return [piece.strip() for piece in text.split("|")]


def test_decoding_resumes_after_overflows_and_invents_nothing():
    record_pt(winding_path(), terms="psb_period=0",
              env={**os.environ, "BARETRACE_VPMU": "pt-overflow=5000"})
    pieces = pieces_between_gaps(script("i", "-F", "ip,sym"))
    truth, place = "\n".join(stepped_path()), 0

    assert info()["pt_gaps"] == packet_counts(script("p"))["OVF"] == len(pieces) - 1 > 2
    assert sum(map(len, pieces)) > len(truth) / 4
    for piece in pieces:
        place = truth.index(piece, place) + len(piece)


def test_frame_lost_from_the_file_is_a_gap_and_invents_nothing():
    record_pt(winding_path(), terms="size=8K")
    baretrace("export", "--format", "pt", "-o", "raw.pt")
    raw, trace = open("raw.pt", "rb").read(), bytearray(open("baretrace.data", "rb").read())
    starts = range(len(raw) // 2, len(raw), 64)
    trace[next(at for start in starts if (at := trace.find(raw[start:start + 64])) > 0)] ^= 1
    open("baretrace.data", "wb").write(trace)
    before, after = pieces_between_gaps(script("i", "-F", "ip,sym"))

    assert info()["pt_gaps"] == 1
    assert before and "\n".join(stepped_path()).startswith(before)
    assert after and "\n".join(stepped_path()).endswith(after)


def test_generated_code_is_reported_and_decoding_goes_on():
    record_pt(scenes(), "generated")
    result = baretrace("script")

    assert "1 decoder error" in result.stderr and "no code" in result.stderr
    assert result.stdout.count(b"late();") > ROUNDS / 2


def test_patched_code_that_reads_as_an_endless_loop_is_given_up_at_once():
    record_pt(scenes(), "patched")
    result = baretrace("script", "--itrace=i", "-F", "ip,sym")

    assert "1 decoder error" in result.stderr
    assert result.stdout.count(b"endless") < 200 and result.stdout.count(b"late") > ROUNDS


def test_trace_decodes_the_same_without_its_program_and_on_one_core():
    shutil.copy(winding_path(), "program")
    record_pt("./program")
    os.remove("program")
    one_core = {min(os.sched_getaffinity(0))}

    assert addresses() == stepped_path()
    assert baretrace("script", preexec_fn=lambda: os.sched_setaffinity(0, one_core)).stdout \
        == baretrace("script").stdout
    assert perf_script("--itrace=i1ie", "-F", "ip").split() == stepped_path()


def test_raw_export_has_every_byte_and_reads_back():
    record_pt(winding_path(), terms="cyc")
    baretrace("export", "--format", "pt", "-o", "raw.pt")

    assert os.path.getsize("raw.pt") == info()["pt_bytes"]
    assert packet_counts(script("p", "-i", "raw.pt")) == packet_counts(script("p"))
    assert {"TNT", "TSC", "MTC", "CYC"} <= set(packet_counts(script("p")))


def test_trace_without_branches_has_only_packets():
    record_pt(winding_path(), terms="branch=0")

    assert "TNT" not in packet_counts(script("p")) and "TSC" in packet_counts(script("p"))
    assert "branch=0" in baretrace("script", "--itrace=i", status=125).stderr


def test_packets_from_a_real_skylake_equal_those_of_perf_report():
    path = SHARED_DATA / "pt" / "skylake.perf.data"
    if not path.exists():
        pytest.skip(f"{path} is absent")
    dump = run(require("perf"), "report", "-D", "-i", path, status=None).stdout.decode()
    perfs = re.findall(r"(?m)^\.  [0-9a-f]{8}:  (?:[0-9a-f]{2} )+ *([A-Z][\w.]+) ?(\S*)", dump)
    ours = [line.split() for line in script("p", "-i", path) if not line.startswith("#")]

    assert len(ours) > 10_000
    assert Counter(line[1] for line in ours) == Counter(n for n, _ in perfs if n != "PAD")
    assert [line[2] for line in ours if line[1] in ("TNT", "TSC", "MTC")] \
        == [value for name, value in perfs if name in ("TNT", "TSC", "MTC")]


def test_perfetto_timeline_has_a_slice_for_each_call():
    record_pt(scenes(), "phases")
    trace = PerfettoTrace(baretrace("export", "--format", "perfetto", "-o", "-").stdout)
    slices = Counter(names.partition(" main ")[2] for _, names, _, _ in trace.slices)

    assert not any(trace.open.values())
    assert all(start <= end for _, _, start, end in trace.slices)
    assert {names: count for names, count in slices.items() if names.startswith("phases")} == {
        "phases": 1, "phases repeat": 2, "phases trigger": 1, "phases repeat early": ROUNDS,
        "phases repeat late": ROUNDS}


def matches_by_request(*arguments):
    """In rising order."""
    function = "match_in_one_pass" if arguments else "match"
    record_pt(BUILD / "examples" / "router", *arguments,
              flags=("--filter", "serve", "--filter", function))
    requests = "\n".join(script("c", "-F", "sym")).split("serve()")[1:]
    return sorted(request.count(f"{function}()") for request in requests)


@pytest.mark.full
def test_example_has_one_request_with_a_thousand_times_the_usual_calls_until_it_is_fixed():
    slow, fixed = matches_by_request(), matches_by_request("fixed")

    assert len(slow) == len(fixed) == 20000
    assert slow[-1] > 1000 * slow[-2] > 0
    assert (fixed[0], fixed[-1]) == (1, 4)
