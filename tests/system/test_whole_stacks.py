"""Callers that are easy to lose are kept, and a stack that may lack one is not called whole."""

import re
import shutil
from collections import Counter

import pytest

import programs
from harness import folded, info, record, run, slow, workload

EVERY = ("--machine", "intel", "-e", "instructions:u", "-c")


def paths():
    """Stacks as text, from main on where they have it."""
    found = Counter()
    for stack, count in folded().items():
        found[" ".join(stack[stack.index("main"):] if "main" in stack else stack)] += count
    return found


def count(found, pattern):
    return sum(samples for path, samples in found.items() if re.fullmatch(pattern, path))


@pytest.mark.parametrize("flags", [("-O2",), slow(("-O0",))], ids=" ".join)
def test_odd_callers_are_kept(flags):
    """Each scene runs at least a million instructions, which is 100 samples."""
    record(workload("odd_callers.c", *flags), 340_000, flags=(*EVERY, 10007))
    found = paths()
    spinning = [
        "main by_r12 frame_in_r12 spin",
        "main by_signal traps_at_once __restore_rt handler spin",
        "__start_context in_coroutine spin",
        r"main by_copy \S+ spin",
        r"main by_opaque_copy \S+ spin",
        "main by_moved_text frame_in_r12 spin",
    ]
    for pattern in spinning:
        assert count(found, pattern) > 90, (pattern, found)
    assert count(found, "|".join(spinning)) == count(found, ".*spin")
    assert count(found, "main by_vdso .*clock_gettime __vdso_clock_gettime.*") == \
        count(found, ".*__vdso_.*") > 0

    figures = info()
    guessed = count(found, r"main by_opaque_copy \S+ spin")
    assert guessed <= figures["stack_ends"]["guessed"] <= guessed + 3
    assert figures["stacks_complete"] >= figures["samples"] - guessed - 6


def test_rules_in_a_debug_file_are_used():
    """No rule for frame_in_r12 could be derived from its instructions."""
    shutil.copy(workload("odd_callers.c", "-O2", "-fno-asynchronous-unwind-tables"), "odd")
    run("objcopy", "--only-keep-debug", "odd", "odd.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=odd.debug", "odd")
    assert b".debug_frame" in run("readelf", "-S", "odd.debug").stdout
    record("./odd", 100_000, flags=("--call-graph", "cfi", *EVERY, 10007))
    assert count(paths(), "main by_r12 frame_in_r12 spin") > 20


def test_a_walk_by_frame_pointers_is_never_called_whole():
    """A function that has not made its frame yet hides its caller."""
    record(programs.go()[0], flags=("--call-graph", "fp", *EVERY, 1009), status=2)
    assert info()["stacks_complete"] == 0 < info()["stack_ends"]["guessed"]


@pytest.mark.full
def test_go_keeps_its_callers_on_the_system_stack_and_through_c():
    record(programs.built("unwind_scenes.go", "go", "build"), 2000, flags=(*EVERY, 5003))
    found = paths()
    through_c = r"runtime.goexit\S* .*main.callC .*runtime.asmcgocall\S* .*"
    assert count(found, through_c + "spin_in_c") == count(found, ".*spin_in_c") > 0
    assert count(found, through_c + "main.calledBack.*") == count(found, ".*main.calledBack.*") > 0
    assert count(found, r".* main.askTime .*__vdso_clock_gettime.*") > 0
    assert count(found, r".* main.allocate .*runtime.systemstack\S* runtime.*") > 0
    assert info()["stacks_complete"] >= 0.99 * info()["samples"]
