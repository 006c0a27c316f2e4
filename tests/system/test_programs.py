"""Real programs do as they do on Linux, and their stacks are whole."""

import re
from pathlib import Path

import pytest

import programs
from harness import info, record, run, slow
from stacks import FAST

ALL = programs.SINGLE_THREADED + programs.THREADED + [programs.static_glibc, programs.stripped_go]

# With this many, three odd stacks still leave 99%.
ENOUGH_SAMPLES = 300


def comparable(program, output):
    """openssl prints a speed, so only the shape of its result can be the same."""
    return re.sub(rb"[0-9.]*[1-9][0-9.]*$", b"SPEED", output) if program is programs.openssl \
        else output


def check(program, cpus):
    command = program()
    whole = samples = 0
    outputs = set()
    for _ in range(10):
        outputs.add(comparable(program, record(*command, flags=(*FAST, "--cpus", cpus)).stdout))
        figures = info()
        assert figures["complete"]
        whole += figures["stacks_complete"]
        samples += figures["samples"]
        if samples >= ENOUGH_SAMPLES:
            break

    # Linux comes second, as its run leaves files behind.
    expected = comparable(program, run(*command).stdout)
    assert expected and outputs == {expected}
    assert samples >= ENOUGH_SAMPLES
    assert whole / samples >= 0.99


@pytest.mark.parametrize("program", ALL)
def test_same_output_and_whole_stacks_on_one_cpu(program):
    check(program, 1)


@pytest.mark.parametrize("cpus", [slow(2), 4])
@pytest.mark.parametrize("program", programs.THREADED)
def test_same_output_and_whole_stacks_on_several_cpus(program, cpus):
    check(program, cpus)


def test_database_that_sqlite_wrote_opens_on_linux():
    command = programs.sqlite3()
    record(*command)
    returned = Path("baretrace.data.files") / Path("new.db").resolve().relative_to("/")
    checked = run(command[0], returned, "PRAGMA integrity_check; SELECT count(*) FROM t")
    assert checked.stdout.split() == [b"ok", b"15000"]
