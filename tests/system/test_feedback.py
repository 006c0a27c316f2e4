"""BOLT and clang rebuild a program from our profiles, and it takes fewer branches."""

import re
from pathlib import Path

import pytest

from harness import WORKLOADS, baretrace, record, require, run

pytestmark = pytest.mark.full

LLVM = "/usr/lib/llvm-16/bin"
TAKEN_BRANCHES = "r20c4:u"
CAPTURES = {"lbr": ("-b", "-e", "instructions:u", "-c", 1009), "pt": ("--pt",)}
WAYS = [("lbr", "direct", "-pie"), ("pt", "direct", "-no-pie"), ("lbr", "perf", "-pie")]


def build(output, *flags):
    run(require("clang"), "-O2", "-g", "-fdebug-info-for-profiling", "-Wl,--emit-relocs",
        WORKLOADS / "branch_scenes.c", *flags, "-o", output)


def output_and_taken_branches(program):
    output = baretrace("stat", "--machine", "intel", "-e", TAKEN_BRANCHES, "-x,", "-o", "counts",
                       "--", program).stdout
    return output, int(re.search(r"(?m)^\d+", Path("counts").read_text())[0])


def assert_second_is_better(first, second):
    output, taken = output_and_taken_branches(first)
    new_output, new_taken = output_and_taken_branches(second)
    print(taken, "taken branches before, and", new_taken, "after")
    assert new_output == output == run(first).stdout and new_taken < 0.8 * taken


@pytest.mark.parametrize("capture, route, linking", WAYS)
def test_bolt(capture, route, linking):
    bolt = require(f"{LLVM}/llvm-bolt")
    build("before", linking)
    record("./before", flags=("--machine", "intel", *CAPTURES[capture]))
    if route == "direct":
        baretrace("export", "-o", "profile.bolt")
        profile = ("--pa", "-p", "profile.bolt")
    else:
        require("perf")
        baretrace("export", "-o", "perf.data")
        run(f"{LLVM}/perf2bolt", "before", "-p", "perf.data", "-o", "profile.fdata")
        profile = ("--data", "profile.fdata")
    run(bolt, "before", *profile, "-o", "after", "--reorder-blocks=ext-tsp")
    assert_second_is_better("./before", "./after")


@pytest.mark.parametrize("capture, route, linking", WAYS)
def test_clang(capture, route, linking):
    profgen = require("llvm-profgen-14")
    build("before", linking)
    record("./before", flags=("--machine", "intel", *CAPTURES[capture]))
    if route == "direct":
        baretrace("export", "-o", "profile.profgen")
        profile = "--unsymbolized-profile=profile.profgen"
    else:
        require("perf")
        baretrace("export", "-o", "perf.data")
        profile = "--perfdata=perf.data"
    run(profgen, "--binary=before", profile, "--output=profile.prof")
    build("after", linking, "-fprofile-sample-use=profile.prof")
    assert_second_is_better("./before", "./after")
