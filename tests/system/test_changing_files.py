"""Host files that are cut, replaced or rewritten while the command uses them."""

import contextlib
import hashlib
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from board import started, wait_until
from harness import BARETRACE, TIME_LIMIT, baretrace, folded, info, run, workload
from synthetic import Synthetic

PIPES = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

WAITER = """
#include <stdio.h>
void spin_in_library(void);
__attribute__((noinline)) void spin_in_program(void) { for (volatile int i = 0; i < 2e7;) i++; }
int main(void) {
    puts("ready"), fflush(stdout), getchar();
    spin_in_program(), spin_in_library();
}
"""


def build_waiter():
    Path("main.c").write_text(WAITER)
    Path("lib.c").write_text(
        "void spin_in_library(void) { for (volatile int i = 0; i < 2e7;) i++; }")
    run("gcc", "-O1", "-shared", "-fPIC", "lib.c", "-o", "libspin.so")
    run("gcc", "-O1", "main.c", "./libspin.so", "-o", "app")


def while_it_waits(change, *words, status=0):
    """Runs the waiter, and makes the change once it has started. Returns the messages."""
    build_waiter()
    with started(BARETRACE, *words, "--", "./app", **PIPES) as command:
        assert command.stdout.readline() == b"ready\n"
        change()
        messages = command.communicate(b"", TIME_LIMIT)[1].decode()
        assert command.returncode == status, messages
    return messages


def leaves(trace="baretrace.data"):
    return {stack[-1] for stack in folded(trace)}


def test_program_and_library_that_change_during_the_run_keep_their_symbols():
    def rebuild():
        shutil.copy(shutil.which("true"), "app")
        os.truncate("libspin.so", 0)

    assert "no symbols" not in while_it_waits(rebuild, "record")
    assert {"spin_in_program", "spin_in_library"} <= leaves()


def test_stat_says_that_the_program_changed_between_its_runs():
    def rebuild():
        run("gcc", "-O2", "main.c", "./libspin.so", "-o", "app")

    assert "/app has changed since the last run" in while_it_waits(
        rebuild, "stat", "-e", "task-clock", "-r", 2)


def test_trace_that_is_replaced_during_its_run_is_rescued():
    def replace():
        os.rename(Synthetic().finish().write("other"), "baretrace.data")

    assert "goes to baretrace.data.rescued" in while_it_waits(replace, "record")
    assert info("baretrace.data.rescued")["complete"]
    assert "spin_in_program" in leaves("baretrace.data.rescued")
    assert Path("baretrace.data").read_bytes() == Path(Synthetic().finish().write("a")).read_bytes()


def test_trace_that_is_cut_during_its_run_reads_as_incomplete():
    messages = while_it_waits(lambda: os.truncate("baretrace.data", 0), "record")
    assert "something else wrote to baretrace.data" in messages
    assert not info()["complete"] and info()["exit_status"] == 0


def has_read(process, size):
    """Whether it has mapped the input, or read at least that much."""
    with contextlib.suppress(OSError):
        figures = dict(line.split(": ") for line in open(f"/proc/{process.pid}/io"))
        return "/input\n" in Path(f"/proc/{process.pid}/maps").read_text() or \
            int(figures["rchar"]) >= size


def test_input_that_is_cut_while_it_is_being_sent_arrives_as_it_was():
    content = random.Random(1).randbytes(24 << 20)
    Path("input").write_bytes(content)
    script = "print 'r'; $| = 1; <STDIN>; open F, 'input'; local $/; print <F>"
    with started(BARETRACE, "record", "-F", 0, "perl", "-e", script, **PIPES) as command:
        command.stdout.read(1)
        before = int(Path(f"/proc/{command.pid}/io").read_text().split()[1])
        command.stdin.close()
        wait_until(lambda: has_read(command, before + len(content)))
        os.truncate("input", 0)
        output = command.stdout.read()
        assert command.wait(TIME_LIMIT) == 0, command.stderr.read()
    # Empty if it was cut just before the command had made sure of its copy.
    assert hashlib.md5(output).digest() == hashlib.md5(content).digest() or output == b""


def long_trace(path, name):
    trace = Synthetic()
    trace.sample(trace.map(workload("three_paths.c")).stack(f"main {name}"), count=60_000)
    return trace.finish().write(path)


@pytest.mark.parametrize("change", [lambda: os.truncate("baretrace.data", 1000),
                                    lambda: shutil.copy("other", "baretrace.data")],
                         ids=["cut", "rewritten"])
def test_trace_that_changes_while_it_is_read_is_an_error(change):
    long_trace("baretrace.data", "sixty")
    long_trace("other", "burn")
    with started(BARETRACE, "script", **PIPES) as command:
        command.stdout.readline()
        change()
        output, messages = command.communicate(timeout=TIME_LIMIT)
    assert command.returncode == 125 and b"cut or rewritten" in messages
    assert b"burn" not in output


@pytest.mark.parametrize("tool", ["gzip", "xz", "zstd"])
def test_compressed_file_is_named_as_such_and_the_advice_works(tool):
    Path("packed").write_bytes(run(tool, "-c", Synthetic().finish().write()).stdout)
    for words in ("pull", "packed"), ("pull", "--image", "packed", "-"), ("info", "-i", "packed"):
        message = baretrace(*words, status=125).stderr
        assert "packed is compressed" in message
    run("sh", "-c", message.split("first: ")[1])
    assert info("FILE")["complete"]
