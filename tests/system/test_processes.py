"""A job is a tree of processes. The expected output is that of Linux itself."""

import re
import shutil
from pathlib import Path

import pytest

from board import binary_frames, numbers, small_program, waiting_board, with_pmu
from counter import record_counted
from harness import ROOT, folded, info, record, require, run
from stacks import whole_share
from test_linux_surface import same_as_on_linux
from test_races import HEAP_SLACK

MSG_RUN = 1
MAX_PROCESSES = 4096
full = pytest.mark.full


def families():
    return small_program("families.c")


@pytest.mark.parametrize("cpus", ["1", "3"])
def test_processes_behave_as_on_linux(cpus):
    same_as_on_linux("surface_processes.c", "--cpus", cpus, least_lines=80)


@pytest.mark.parametrize("count", [300, pytest.param(10_000, marks=full)])
def test_rounds_of_fork_exec_and_exit_leave_free_memory_where_it_was(count):
    result = record(families(), "rounds", count, flags=("--cpus", 3, "-F", 20000))
    assert int(result.stdout) <= HEAP_SLACK
    assert info()["complete"] and len(info()["processes"]) > count


@full
def test_forking_without_end_meets_the_limit_and_the_trace_arrives():
    result = record(families(), "fork_without_end", 0, flags=("--memory", "1G"))
    assert result.stdout.decode() == f"{MAX_PROCESSES}, then EAGAIN\n"
    assert info()["complete"] and len(info()["processes"]) == MAX_PROCESSES


def test_forking_until_memory_is_gone_still_delivers_the_trace():
    record(families(), "fork_without_end", 0, status=None,
           flags=("--memory", "128M"))
    assert info()["complete"]


def test_a_busy_process_takes_no_interrupt_for_its_neighbour():
    counted = record_counted(families(), "beside_a_neighbour", 30,
                             flags=("--machine", "tcg", "--cpus", 3, "-F", 0))
    assert counted["ring3"] > 0 and counted["ring0"] == 0


def swept_after_the_last_job():
    trace = Path("baretrace.data").read_bytes()
    rest = next(payload for kind, payload in binary_frames(trace) if kind == MSG_RUN)
    for is_bytes in [False] * 13 + [True] * 3:  # the members before it
        rest = rest[re.search(rb"[\0-\x7f]", rest).end() + is_bytes * numbers(rest)[0]:]
    return numbers(rest)[0]


@pytest.mark.parametrize("profile, cpus, captures", [
    ("intel:skylake", 3, [("-e", "instructions:u", "-c", 100000), ("-e", "r01b7"),
                          ("--pt=per=thread,mode=circular,size=64K", "--filter", "main",
                           "--snapshot-at", "fork_exec_wait")]),
    ("amd:zen3", 1, [("--ibs=period=65536",), ("--timer", "maskable"), ("--pt",)]),
], ids=["intel", "amd"])
def test_a_job_frees_all_that_it_made_so_the_sweep_finds_nothing(profile, cpus, captures):
    with waiting_board("-smp", cpus, *with_pmu(profile)) as line:
        def job(*command, flags=()):
            result = record(*command, flags=("--target", line.tty, *flags), status=None)
            return result.returncode

        statuses = set()
        for turn, flags in enumerate(captures):
            statuses.add(job(families(), "leave_a_mess", turn % 2, flags=flags))
            assert job(families(), "nothing") == 0
            assert swept_after_the_last_job() == 0, flags
    assert {0, 125} <= statuses, "some ran, and one was refused"


def same_output_and_whole_stacks(*command, names, flags=()):
    ours = record(*command, flags=("--cpus", 2, *flags)).stdout
    assert info()["complete"] and info()["unsupported_syscalls"] == []
    assert whole_share() >= 0.99
    assert set(names) <= {stack[0] for stack in folded()}
    assert ours == run(*command).stdout != b""


def test_a_bash_script_with_pipes_and_jobs():
    script = Path("script.sh")
    script.write_text("""#!/bin/bash
        set -m
        sleep 100 & kill -STOP %1; kill -CONT %1; kill %1; wait %1; echo $?
        for round in 1 2 3; do seq 30000 | sort -r | gzip | gzip -d | tail -n $round & wait; done
        diff <(echo one) <(echo two); echo "$(env -i taskset 1 nproc) $(exit 3) $?"
        """)
    script.chmod(0o755)
    same_output_and_whole_stacks("./script.sh", names=["sort", "gzip"])


def test_a_program_that_the_job_has_just_built():
    shutil.copy(ROOT / "tests" / "workloads" / "three_paths.c", "a.c")
    same_output_and_whole_stacks("sh", "-c", "cc -O1 a.c && ./a.out 20000; echo $?",
                                 names=["cc1", "a.out"])
    assert any(stack[-3:] == ("main", "sixty", "burn") for stack in folded())


@full
def test_make_with_two_jobs():
    shutil.copytree(ROOT / "lib", "lib")
    Path("Makefile").write_text("all: $(patsubst %.c,%.o,$(wildcard lib/*.c lib/wire/*.c))\n"
                                "\t@sha256sum $(sort $^)\n"
                                "%.o: %.c\n\t@gcc -I. -O1 -c $< -o $@\n")
    same_output_and_whole_stacks("env", "-u", "MAKEFLAGS", "make", "-s", "-j2",
                                 names=["cc1", "as"])


@full
def test_a_multiprocessing_pool():
    script = ("import math, multiprocessing\n"
              "with multiprocessing.Pool(2) as pool:\n"
              "    print([n.bit_length() for n in pool.map(math.factorial, range(9000, 9020))])")
    same_output_and_whole_stacks("/usr/bin/python3", "-c", script, names=[])
    assert len(info()["processes"]) == 3


@full
def test_redis_under_its_benchmark():
    # Debian's server is this link and a service, which the tests have no use for.
    Path("redis-server").symlink_to(require("redis-check-rdb"))
    script = """./redis-server --port 16379 --bind 127.0.0.1 --save '' >/dev/null &
        until redis-cli -p 16379 ping >/dev/null 2>&1; do sleep 0.1; done
        redis-benchmark -p 16379 -t incr -n 5000 -q >/dev/null
        redis-cli -p 16379 get counter:__rand_int__; kill $!"""
    assert record("sh", "-c", script, flags=("--cpus", 2)).stdout == b"5000\n"
    assert whole_share() >= 0.99
    assert {"redis-server", "redis-benchmark"} <= {stack[0] for stack in folded()}
