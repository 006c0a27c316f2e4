"""Calls through retpolines and return thunks count as the plain ones that they stand for."""

import pytest

from harness import baretrace, run, slow, workload
from traced import calls, record_pt, script

EXPECTED = {"main": 1, "dispatch": 1, "forward": 1, "target": 101, "interpret": 1, "descend": 5,
            "handle": 1, "last": 1}
INLINE = ("-mindirect-branch=thunk-inline", "-mfunction-return=thunk-inline")


def program(*flags, compiler="gcc"):
    return workload("retpolines.c", "-O2", "-fcf-protection=none", *flags, compiler=compiler)


def entries():
    """The depth of each call of the program's own functions, below main."""
    lines = [line[17:] for line in script("c", "-F", "sym") if "()" in line and "..." not in line]
    found = [(line.strip().split("(")[0], len(line) - len(line.lstrip())) for line in lines]
    found = [(name, indent) for name, indent in found if name in EXPECTED]
    return [(name, (indent - found[0][1]) // 2) for name, indent in found if name != "handle"]


@pytest.mark.parametrize("compiler, flags, terms", [
    ("gcc", INLINE, ""),
    ("gcc", ("-mindirect-branch=thunk", "-mfunction-return=thunk"), ""),
    ("clang", ("-mretpoline",), ""),
    slow("gcc", (*INLINE, "-fno-plt"), "noretcomp"),
    slow("gcc", INLINE, "user,kernel"),
    slow("gcc", ("-mindirect-branch=thunk", "-fno-plt"), ""),
    slow("gcc", (), ""),
])
def test_calls_have_the_counts_and_depths_of_the_source(compiler, flags, terms):
    record_pt(program(*flags, compiler=compiler), terms=terms)
    found = calls()

    assert {name: found[name] for name in EXPECTED} == EXPECTED
    assert entries() == [("main", 0), ("dispatch", 1), *[("target", 2)] * 100, ("forward", 1),
                         ("target", 1), ("interpret", 1),
                         *(("descend", depth) for depth in range(1, 6)), ("last", 1)]


@pytest.mark.full
def test_a_call_out_of_a_filter_does_not_end_its_caller():
    record_pt(program(*INLINE), flags=("--filter", "dispatch"))

    assert [line.strip()[-11:] for line in script("c", "-F", "sym")] == ["dispatch();"]


@pytest.mark.full
def test_thunks_are_known_without_their_names():
    run("objcopy", "--wildcard", "--strip-symbol=__x86_*",
        program("-mindirect-branch=thunk", "-mfunction-return=thunk"), "bare")
    record_pt("./bare")

    assert b"_thunk" not in baretrace("report").stdout
    assert {name: count for name, count in calls().items() if name in EXPECTED} == EXPECTED
