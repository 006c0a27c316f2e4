"""Stacks are whole and right without frame pointers, and garbage is never taken for a stack."""

import os
import re

import pytest

import programs
from harness import FRAME_POINTERS, folded, info, record, run, workload
from stacks import record_at_least, user_stacks, whole_share

KNOWN_STACKS = 5


def backtraces(output, part):
    """Part 0 of each frame is its address, and part 1 its file and offset."""
    return {tuple(frame.split("=")[part] for frame in line.split())
            for line in output.decode().splitlines()}


def check_against_backtrace(program):
    output = record_at_least(1000, program, rounds=10).stdout
    on_linux = backtraces(run(program, 1).stdout, 1)
    assert len(on_linux) == KNOWN_STACKS and backtraces(output, 1) == on_linux

    sampled = {tuple(hex(frame.address) for frame in stack[2:])
               for stack in user_stacks() if stack and stack[0].name == "spin"}
    assert sampled == backtraces(output, 0)
    assert whole_share() >= 0.99


@pytest.mark.parametrize("flags", [("-O2",), ("-O2", "-static"), ("-O0", "-no-pie")], ids=" ".join)
def test_frames_equal_those_of_backtrace(flags):
    """In a plain call, a qsort callback, a realigned frame, a signal handler and a thread."""
    check_against_backtrace(workload("known_stacks.c", "-pthread", *flags))


def test_200_large_frames_under_qsort_are_whole():
    record_at_least(500, workload("known_stacks.c", "-pthread", "-O2"), rounds=5)
    deep = [stack for stack in folded() if "descend" in stack and stack[-1] == "spin"]
    assert deep
    for stack in deep:
        assert stack[0] == "_start" and stack.count("descend") == 200
        assert any("qsort" in name for name in stack)
    assert whole_share() >= 0.99


@pytest.mark.parametrize("flags, call_graph", [
    (("-gz", "-fno-asynchronous-unwind-tables"), "cfi"),
    (("-g0", "-fno-asynchronous-unwind-tables", *FRAME_POINTERS), "auto"),
], ids=["debug_frame", "frame_pointers"])
def test_code_without_eh_frame_is_whole(flags, call_graph):
    record_at_least(500, workload("three_paths.c", *flags), rounds=3000,
                    flags=("--call-graph", call_graph))
    stack = max(folded().items(), key=lambda item: item[1])[0]
    assert stack[0] == "_start" and stack[-3:] == ("main", "sixty", "burn")
    assert whole_share() >= 0.97


def test_stack_beyond_512_frames_is_cut_and_not_whole():
    record(workload("recurse.c", "-static"), 600, 5,
           flags=("--machine", "intel", "-e", "instructions:u", "-c", 50000))
    depths = [len(stack) for stack in user_stacks()]
    cut = depths.count(512)
    assert max(depths) == 512 and cut > len(depths) / 2
    assert info()["stacks_complete"] <= len(depths) - cut


def own_frames(stack):
    return " ".join(name for name in stack if name in ("main", "catch_all", "descend", "leaf"))


@pytest.mark.parametrize("flags", [(), ("-fno-omit-frame-pointer", "-momit-leaf-frame-pointer")],
                         ids=["plain", "frame_pointers"])
def test_leaf_keeps_its_caller_and_longjmp_causes_no_drift(flags):
    record_at_least(1000, workload("short_calls.c", *flags), rounds=50)
    stacks = folded()
    assert any(stack[-1] == "leaf" for stack in stacks)
    for stack in stacks:
        assert re.fullmatch(r"(main( catch_all(( descend){1,4}( leaf)?)?)?)?", own_frames(stack))
    assert whole_share() >= 0.99


def test_exceptions_cause_no_drift():
    record_at_least(1000, workload("exceptions.cpp", "-pthread", compiler="g++"), rounds=1000)
    stacks = [stack for stack in folded() if stack[0] in ("_start", "clone3", "__clone3")]
    assert any("__cxa_throw" in stack for stack in stacks)
    for stack in stacks:
        assert re.fullmatch(r"(main ?)?(catch_all( descend){0,4})?", own_frames(stack))
    assert whole_share() >= 0.99


def record_go_until_it_fails(**environment):
    """With no argument it soon does. Ring 0's samples catch each fault and system call."""
    record(programs.go()[0], flags=("--machine", "amd", "-e", "instructions:k", "-c", 211, "-U"),
           status=2, env=os.environ | environment)


def test_go_is_whole_from_its_first_instruction():
    record_go_until_it_fails(GOMEMLIMIT="bad")  # before any thread makes the run vary
    assert folded()[("_rt0_amd64_linux",)] and whole_share() == 1


def test_gos_clone_has_its_caller_in_the_parent_and_none_in_the_child():
    record_go_until_it_fails()
    callers = {stack[-2] for stack in folded() if len(stack) > 1 and "runtime.clone" in stack[-1]}
    assert callers in ({"runtime.newosproc"}, {"runtime.newosproc.func1"})  # by Go's version


@pytest.mark.parametrize("how, call_graph", [
    ("garbage", "auto"), ("garbage", "fp"), ("unmapped", "auto"),
])
def test_lost_stack_gives_only_code_and_is_not_whole(how, call_graph):
    result = record_at_least(1000, workload("lost_stack.c", "-pthread"), how, rounds=48,
                             flags=("--cpus", 2, "--call-graph", call_graph))
    assert result.stdout == b"survived\n" and info()["complete"]

    stacks = user_stacks()
    lost = sum(stack[0].name.startswith(("lost_by_", "lost_without_", "lost_for_"))
               for stack in stacks if stack)
    assert lost > len(stacks) / 10
    assert info()["stacks_complete"] <= len(stacks) - lost
    assert all(re.search(r"lost_stack|libc\.so|ld-linux|vdso", frame.file)
               for stack in stacks for frame in stack)
