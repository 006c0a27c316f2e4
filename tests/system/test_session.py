"""Runs that are stopped, killed or starved keep their trace and leave nothing behind."""

import os
import random
import re
import signal
import time
from pathlib import Path

import pytest

from harness import BARETRACE, baretrace, folded, info, record, run, workload
from live import Terminal, children, finish, is_gone, spinning, started, unread_bytes, wait_until


def has_spinning_samples():
    return any(stack[-1] == "spin_a_while" for stack in folded())


def wait_for_samples():
    wait_until(lambda: info()["samples"] > 50)


@pytest.mark.parametrize("number, transport", [(signal.SIGINT, "shm"), (signal.SIGTERM, "serial")])
def test_interrupt_keeps_the_trace_and_leaves_nothing(number, transport, tmp_path):
    with spinning("--transport", transport, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        wait_for_samples()
        os.killpg(process.pid, number)
        assert finish(process)[0] == 128 + number
    assert is_gone(process.qemu)
    assert info()["complete"] and has_spinning_samples()
    assert os.listdir() == ["baretrace.data"]


def test_a_trace_that_is_being_written_is_left_to_its_run():
    with spinning() as first:
        assert "another baretrace is writing" in record("true", status=125).stderr
        first.send_signal(signal.SIGINT)
        finish(first)
    assert info()["complete"] and not Path("baretrace.data.old").exists()


def test_interrupt_while_the_firmware_boots_leaves_nothing():
    with started("record", "--machine", "tcg", "--cold-boot", "true") as process:
        (qemu,) = wait_until(lambda: children(process.pid))
        os.killpg(process.pid, signal.SIGINT)
        assert finish(process) == (130, "baretrace: stopped before the program started\n")
    assert is_gone(qemu)


def test_interrupt_ends_a_run_whose_output_nobody_takes():
    with started("record", "yes") as process:
        process.stdout.read(1)
        wait_until(lambda: unread_bytes(process.stdout) > 56 << 10)
        process.send_signal(signal.SIGINT)
        assert process.wait(120) in (128 + signal.SIGINT, 128 + signal.SIGPIPE)
        assert b"the rest of it is dropped" in process.stderr.read()


def test_timeout_shows_where_the_program_was():
    result = record(workload("spin_forever.c"), flags=["--timeout", "3"], status=124)
    assert re.search(r"\bmain\b", result.stderr)
    assert info()["complete"] and has_spinning_samples()


def test_timeout_ends_a_program_that_waits_for_input():
    reader, writer = os.pipe()
    record("cat", flags=["--timeout", "0.3"], stdin=reader, status=124)
    os.close(reader)
    os.close(writer)


@pytest.mark.full
def test_timeout_ends_a_machine_that_is_dead():
    with spinning("--timeout", "3") as process:
        os.kill(process.qemu, signal.SIGSTOP)
        status, messages = finish(process)
    assert status == 124 and "does not answer" in messages
    assert is_gone(process.qemu) and not info()["complete"]


def test_second_interrupt_does_not_wait_for_a_dead_machine():
    with spinning() as process:
        os.kill(process.qemu, signal.SIGSTOP)
        for _ in range(2):
            process.send_signal(signal.SIGINT)
            time.sleep(1)
        status, messages = finish(process)
    assert status == 130 and "does not answer" not in messages
    assert is_gone(process.qemu)


def test_sigusr1_shows_where_the_program_is_and_lets_it_go_on():
    with spinning("-F", "0") as process:
        process.send_signal(signal.SIGUSR1)
        while not re.search(rb"\bmain\b", line := process.stderr.readline()):
            assert line
        assert process.poll() is None
        process.send_signal(signal.SIGINT)
        assert finish(process)[0] == 130


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.full) for n in (1, 2, 3))])
@pytest.mark.parametrize("victim", ["qemu", "host"])
def test_kill_at_any_moment_leaves_a_readable_trace_and_no_process(victim, seed):
    chance = random.Random(seed)
    with spinning("-F", "5000", "--transport", chance.choice(["shm", "serial"])) as process:
        wait_for_samples()
        before = info()["samples"]
        time.sleep(chance.random() / 2)
        os.kill(process.qemu if victim == "qemu" else process.pid, signal.SIGKILL)
        status, messages = finish(process)
    wait_until(lambda: is_gone(process.qemu), limit=30)
    if victim == "qemu":
        assert status == 125 and "killed by signal 9" in messages
    assert info()["samples"] >= before and not info()["complete"] and has_spinning_samples()
    assert os.listdir() == ["baretrace.data"]


def on_small_disk(size, script):
    """Runs a script in a folder of `size` bytes, then copies what is in it here."""
    if run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("this user cannot mount a file system")
    os.mkdir("disk")
    return run("unshare", "-rm", "sh", "-c", f"mount -t tmpfs -o size={size} x disk && cd disk &&"
               f"{{ {script}; status=$?; cp -r . ..; exit $status; }}", status=None)


@pytest.mark.parametrize("size", [16384, pytest.param(40960, marks=pytest.mark.full)])
def test_disk_that_fills_keeps_what_was_captured(size):
    result = on_small_disk(size, f"'{BARETRACE}' record -F 10k '{workload('spin_forever.c')}'")
    assert result.returncode == 125
    assert "cannot write baretrace.data: No space left" in result.stderr
    assert Path("baretrace.data").stat().st_size == size
    assert not info()["complete"] and has_spinning_samples()


def test_returned_file_that_does_not_fit_is_reported():
    result = on_small_disk(256 << 10, f"'{BARETRACE}' record -F 0 cp /bin/bash copy")
    assert result.returncode == 125 and re.search("cannot store .*/copy.*No space", result.stderr)
    assert info()["complete"]


def test_output_to_a_full_disk_is_reported():
    result = run("sh", "-c", f"'{BARETRACE}' record echo text > /dev/full", status=125)
    assert "standard output: No space left" in result.stderr


def test_memory_does_not_grow_with_the_run():
    def resident_after(process, size):
        for _ in range(size >> 16):
            process.stdout.read(1 << 16)
        status = Path(f"/proc/{process.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s+(\d+) kB", status)[1])

    with started("record", "-F", "10k", "yes") as process:
        early = resident_after(process, 4 << 20)
        assert resident_after(process, 40 << 20) - early < 512


def test_progress_shows_on_a_terminal_only():
    with Terminal() as terminal, spinning(stderr=terminal.theirs) as process:
        wait_until(lambda: "running for" in terminal.read())
        process.send_signal(signal.SIGINT)
        finish(process)
        assert "running for" not in terminal.read().rsplit("\033[K", 1)[1]
    result = record(workload("spin_forever.c"), flags=["--timeout", "0.7"], status=124)
    assert "\r" not in result.stderr and "\033" not in result.stderr


def test_top_shows_the_hot_function_and_each_cpu_within_the_terminal():
    with Terminal(rows=12, columns=70) as terminal, started(
            "top", "-d", "0.2", "--cpus", "2", workload("spin_forever.c"),
            stderr=terminal.theirs) as process:
        wait_until(lambda: re.search(r"CPU \d +spin_forever/\d+ +spin_a_while < main",
                                     terminal.read()))
        process.send_signal(signal.SIGINT)
        assert finish(process)[0] == 130
    views = re.findall(r"\r\d+\.\d s, .*?\033\[J", terminal.text, re.DOTALL)
    for view in views:
        lines = view.replace("\033[K", "").replace("\r", "").split("\n")[:-1]
        assert len(lines) < 12 and max(map(len, lines)) < 70
    assert "CPU 0" in views[-1] and "CPU 1" in views[-1]
    assert not os.listdir()


@pytest.mark.parametrize("flags, words", [
    (("--off-cpu",), "no effect in top without -o"),
    (("--off-cpu", "-F", 0, "-o", "trace"), "these options take none")])
def test_top_refuses_what_it_would_not_show(flags, words):
    assert words in baretrace("top", *flags, "--", "true", status=125).stderr


def test_top_ends_with_the_counts_that_report_gives():
    result = baretrace("top", "-o", "baretrace.data", workload("three_paths.c"), "3000")
    count = re.findall(r"([\d,]+) +burn +three_paths", result.stderr)[-1]
    assert int(count.replace(",", "")) == sum(
        samples for stack, samples in folded().items() if stack[-1] == "burn")
