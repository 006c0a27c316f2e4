"""Boards that hang: --reset, and labgrid's hand on the power."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from board import installed, ser2net, small_program, started, waiting_board
from harness import BARETRACE, BUILD, ROOT, TIME_LIMIT, baretrace, folded, info, record, run

MONITOR = ("-action", "reboot=reset", "-monitor", "pipe:monitor")
RESET = r"echo >> resets; printf 'system_reset\ncont\n' > monitor.in"


@contextlib.contextmanager
def board_with_switch(*words):
    """QEMU's monitor stands for the power switch, and reads monitor.in."""
    os.mkfifo("monitor.in")
    Path("monitor.out").touch()
    Path("resets").touch()
    with waiting_board(*MONITOR, *words) as relay:
        yield relay


def hang(folder="."):
    Path(folder, "monitor.in").write_text("stop\n")


def resets():
    return len(Path("resets").read_text())


@contextlib.contextmanager
def job(subcommand, console, *words, stdin=subprocess.DEVNULL):
    with started(BARETRACE, subcommand, "--target", console, "--reset", RESET,
                 "--reset-after", 6, *words, stdin=stdin, stdout=subprocess.PIPE,
                 stderr=subprocess.PIPE, bufsize=0) as process:
        yield process


def outcome(process):
    output, said = process.communicate(timeout=TIME_LIMIT)
    return process.returncode, output, said.decode()


def slow_copy():
    return "--", installed("/bin/busybox"), "sh", "-c", 'read word; echo $word; sleep 8; echo end'


@pytest.mark.full
@pytest.mark.parametrize("cpus, server", [(1, None), (2, "tcp")])
def test_board_that_hangs_in_a_job_is_reset_and_the_job_finishes(cpus, server):
    Path("input").write_text("begin\n")
    with board_with_switch("-smp", cpus) as relay, open("input") as source:
        record(small_program("fates.c"), 3, flags=("--target", relay.tty), status=3)
        with (ser2net(relay.tty, server) if server else contextlib.nullcontext(relay.tty) as line,
              job("record", line, *slow_copy(), stdin=source) as process):
            assert process.stdout.readline() == b"begin\n"
            hang()
            status, output, said = outcome(process)
    assert (status, output, resets()) == (0, b"begin\nend\n", 1), said
    assert info()["complete"] and info("baretrace.data.old")["exit_status"] == 3


@pytest.mark.full
def test_board_that_hung_earlier_is_reset_and_a_busy_one_is_not():
    with board_with_switch("-smp", 1) as relay:
        hang()
        with job("stat", relay.tty, "--timeout", 12,
                 "--", small_program("fates.c"), "spin") as process:
            status, _, said = outcome(process)
    assert (status, resets()) == (124, 1) and "task-clock" in said, said


@pytest.mark.full
def test_job_gets_one_more_try_and_none_if_it_has_used_up_a_pipe():
    with board_with_switch() as relay:
        with job("stat", relay.tty, *slow_copy()) as process:
            for _ in range(2):
                assert process.stdout.readline() == b"\n"
                hang()
            status, _, said = outcome(process)
        assert (status, resets()) == (125, 1) and "hung in this job again" in said, said

        with job("record", relay.tty, *slow_copy(), stdin=subprocess.PIPE) as process:
            process.stdin.write(b"begin\n")
            assert process.stdout.readline() == b"begin\n"
            hang()
            status, _, said = outcome(process)
        assert (status, resets()) == (125, 3) and "cannot run again" in said, said
        assert not info()["complete"]


def test_reset_that_fails_is_named_and_its_words_are_not():
    result = record("true", status=125, flags=("--target", "exec:cat > /dev/null", "--reset-after",
                                               2, "--reset", "echo off; exit 3 # key"))
    assert "off\n" in result.stderr and "failed with status 3" in result.stderr
    assert "key" not in result.stderr and not result.stdout and not os.listdir()


@pytest.mark.parametrize("words, complaint", [
    (["--reset", "true"], "without --target"),
    (["--target", "line", "--reset-after", "9"], "without --reset"),
])
def test_reset_needs_its_other_options(words, complaint):
    assert complaint in baretrace("record", *words, "--", "true", status=125).stderr


@pytest.mark.full
def test_labgrid_example_profiles_two_boards_and_cycles_the_one_that_hangs(tmp_path, monkeypatch):
    installed("/usr/lib/python3/dist-packages/labgrid")
    yaml = pytest.importorskip("yaml")
    rack = yaml.safe_load((ROOT / "examples/rack.yaml").read_text())
    with contextlib.ExitStack() as boards:
        for name, target in rack["targets"].items():
            (folder := tmp_path / name).mkdir()
            monkeypatch.chdir(folder)
            relay = boards.enter_context(board_with_switch())
            target["resources"]["RawSerialPort"]["port"] = relay.tty
            target["drivers"]["ExternalPowerDriver"] |= {
                "cmd_on": "true", "cmd_off": f'env -C {folder} sh -c "{RESET}"'}
        monkeypatch.chdir(tmp_path)
        hang("right")
        Path("rack.yaml").write_text(yaml.safe_dump(rack))
        Path("test_rack.py").write_text((ROOT / "examples/test_rack.py").read_text())
        result = run(sys.executable, "-m", "pytest", "--lg-env", "rack.yaml", "test_rack.py",
                     status=None, env=os.environ | {
                         "PATH": f"{BUILD}:{os.environ['PATH']}",
                         "PROGRAM": f"{small_program('three_paths.c')} 20000"})
    assert b"2 passed" in result.stdout, result.stdout.decode()
    assert [len(Path(name, "resets").read_text()) for name in ("left", "right")] == [0, 1]
    for trace in "left.data", "right.data":
        assert any(stack[-3:] == ("main", "sixty", "burn") for stack in folded(trace))
