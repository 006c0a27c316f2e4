"""At random instructions on Linux, no stack that we call whole differs from gdb's."""

import json
import os
from pathlib import Path

import pytest

import programs
from harness import ROOT, built_tool, require, run, slow, workload

WHOLE = 0

# In these gdb reads Go's rules, which do not know that rsp is on another stack.
GO_SWITCHES = {"runtime.systemstack", "runtime.asmcgocall", "runtime.cgocallback", "runtime.mcall",
               "runtime.morestack", "runtime.nanotime1", "time.now", "runtime.clone"}
GO_FIRST_FRAMES = {"runtime.goexit", "runtime.mstart", "runtime.rt0_go"}


def c():
    return workload("unwind_scenes.c", "-O2", "-pthread"), {}


def cpp():
    return (workload("unwind_scenes.cpp", "-O2", "-pthread", compiler="g++"),
            {"strides": [10, 100, 1000]})


def rust():
    programs.require_rust()
    return programs.built("unwind_scenes.rs", "rustc", "-O"), {"strides": [10, 100, 1000]}


def go():
    return programs.built("unwind_scenes.go", "go", "build"), {"checkpoint": "main.checkpoint"}


def musl():
    return (workload("unwind_scenes.c", "-O2", "-static", "-DONE_STACK", compiler="musl-gcc"),
            {"records_calls": True, "strides": [30]})


def stops_of(language, count):
    program, settings = language()
    settings = {"walker": built_tool("walk_stopped"), "stops": count, "seed": count,
                "checkpoint": "checkpoint", "records_calls": False, "strides": [3, 10, 100],
                **settings}
    result = run(require("gdb"), "-nx", "-batch", "-iex", "set auto-load off", "-x",
                 ROOT / "tests" / "unwind" / "under_gdb.py", program,
                 env={"UNDER_GDB": json.dumps(settings), "PATH": os.environ["PATH"]})
    assert Path("stops.json").exists(), result.stderr
    return json.loads(Path("stops.json").read_text())


def gdbs_frames(stop, last_names):
    addresses = []
    for address, name in stop["gdb"]:
        addresses.append(address)
        if name in last_names:
            break
    return addresses


def agrees(stop):
    if stop["calls"]:
        return stop["ours"] == stop["calls"]
    if any(name in GO_SWITCHES for _, name in stop["gdb"]):
        as_far_as_gdb_knows = gdbs_frames(stop, GO_SWITCHES)
        return stop["ours"][:len(as_far_as_gdb_knows)] == as_far_as_gdb_knows
    return stop["ours"] == gdbs_frames(stop, GO_FIRST_FRAMES)


def described(stop):
    return (f"ours: {' '.join(map(hex, stop['ours']))}\n"
            f"gdb's: {' '.join(f'{address:#x} {name}' for address, name in stop['gdb'])}\n"
            f"calls: {' '.join(map(hex, stop['calls'] or []))}")


@pytest.mark.parametrize("language, count", [
    (c, 300), (musl, 150), *(slow(language, 1000) for language in (c, cpp, rust, go, musl))])
def test_no_whole_stack_differs(language, count):
    stops = stops_of(language, count)
    whole = [stop for stop in stops if stop["end"] == WHOLE]
    different = [described(stop) for stop in whole if not agrees(stop)]
    places = len({stop["ours"][0] for stop in stops})
    print(f"{language.__name__}: {len(whole)} of {len(stops)} whole, at {places} addresses")
    assert not different, "\n\n".join(different[:5])
    assert len(whole) >= 0.9 * count and places >= count / 4
