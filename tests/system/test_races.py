"""What goes wrong only between two steps of a syscall, or after very many of them."""

from pathlib import Path

import pytest

from harness import info, record, run, workload
from memory import account, record_ibs

HEAP_SLACK = 64 << 10  # the kernel's heap keeps a few empty pages at hand


def races():
    return workload("races.c", "-pthread")


@pytest.mark.parametrize("scene", ["restart_waits", "grow_down"])
def test_it_goes_as_on_linux(scene):
    assert record(races(), scene).stdout == run(races(), scene).stdout != b""


@pytest.mark.parametrize("scene", ["unlink_while_opening", "rename_while_opening"])
def test_a_file_that_loses_its_name_while_it_is_fetched_is_whole_or_gone(scene):
    Path("large").write_bytes(b"x" * (256 << 10))
    assert record(races(), scene, flags=("--transport", "serial")).stdout == b"whole or gone\n"


def test_files_that_come_and_go_leave_free_memory_where_it_was():
    assert int(record(races(), "churn_files", flags=("-F", 0)).stdout) <= HEAP_SLACK


def test_a_long_syscall_loses_no_sample_and_does_not_put_off_the_timeout():
    with open("/dev/zero") as endless:
        record(races(), "read_beside_getrandom", stdin=endless, status=124,
               flags=("--cpus", 2, "--memory", "3G", "--buffer", "256K", "--timeout", 3))
    figures = info()
    assert figures["complete"] and figures["samples"] > 0 and figures["samples_lost"] == 0
    assert 3 <= figures["duration_ns"] / 1e9 < 4.9


def test_a_program_that_discards_its_allocators_code_is_still_tracked():
    record_ibs(races(), "discard_malloc")
    assert account("probe")["samples"] >= 500
