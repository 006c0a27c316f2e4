"""Flash once: jobs go down the line to a board that waits for them."""

import contextlib
import signal
import subprocess
import termios
from pathlib import Path

import pytest

from board import (BYTES_A_SECOND, assert_sampled_three_paths, binary_frames, numbers, ser2net,
                   small_program, started, wait_until, waiting_board)
from harness import BARETRACE, TIME_LIMIT, info, record, require, run

MSG_RUN, MSG_LINK_STATUS = 1, 48
FATES = {"0": 0, "fault": 139, "7": 7, "abort": 134, "overflow": 139, "write": 0, "spin": 124,
         "hoard": None}


@pytest.fixture(scope="module")
def shared_board(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(tmp_path_factory.mktemp("board"))
            relay = stack.enter_context(waiting_board())
        yield relay


@pytest.fixture
def line(shared_board):
    shared_board.paced = shared_board.damages = False
    shared_board.console = bytes
    for wire in (shared_board.from_board, shared_board.to_board):
        wire.carried.clear()
        wire.faults = 0
    return shared_board


def on(console, *command, flags=(), **options):
    return record(*command, flags=("--target", console, *flags), **options)


def free_memory():
    trace = Path("baretrace.data").read_bytes()
    return next(numbers(payload)[7] for kind, payload in binary_frames(trace) if kind == MSG_RUN)


@pytest.mark.full
def test_job_over_a_slow_and_damaged_line_gives_a_complete_trace(line):
    line.paced = line.damages = True
    settings = termios.tcgetattr(line.slave)
    on(line.tty, small_program("three_paths.c"), 20000)
    assert_sampled_three_paths()

    words = b"".join(b"%d\n" % (number * 7919 % 100003) for number in range(15000))
    assert on(line.tty, small_program("copy_input.c"), input=words).stdout == words
    assert info()["complete"] and line.to_board.faults and line.from_board.faults
    assert termios.tcgetattr(line.slave) == settings


@pytest.mark.full
def test_999_samples_a_second_stream_at_115200_baud_with_no_backlog(line):
    on(line.tty, small_program("yardstick.c"), 1)
    line.paced = True
    line.from_board.carried.clear()
    on(line.tty, small_program("yardstick.c"), 10**12, flags=("--timeout", 6), status=124)

    figures, carried = info(), bytes(line.from_board.carried)
    backlog = max(numbers(payload)[4] for kind, payload in binary_frames(carried)
                  if kind == MSG_LINK_STATUS)
    needed = 999 * figures["sample_bytes"] / figures["samples"]
    print(f"{figures['samples']} samples in {len(carried)} bytes; they need {needed:.0f} B/s; "
          f"the backlog reached {backlog} bytes")
    assert figures["complete"] and not figures["samples_lost"]
    assert needed < 0.9 * BYTES_A_SECOND and backlog < BYTES_A_SECOND / 2


def test_files_travel_compressed_and_only_once(line):
    def bytes_sent_for(text):
        Path("input").write_bytes(text)
        line.to_board.carried.clear()
        result = on(line.tty, small_program("copy_input.c"), "input", env={})
        assert result.stdout == text
        return len(line.to_board.carried)

    text = b"".join(b"line %d\n" % number for number in range(12000))
    bytes_sent_for(b"the program goes first")
    assert len(text) / 10 < bytes_sent_for(text) < len(text) / 3
    assert bytes_sent_for(text) < len(text) / 15
    assert bytes_sent_for(text + b"changed") > len(text) / 10


@pytest.mark.full
def test_dynamic_program_runs_twice_and_its_libraries_travel_once(line):
    Path("input").write_text("words")
    command = (require("sha256sum"), "input")
    assert on(line.tty, *command).stdout == run(*command).stdout
    first = len(line.to_board.carried)
    assert on(line.tty, *command).stdout == run(*command).stdout
    print(f"{first} bytes for the first job, {len(line.to_board.carried) - first} for the second")
    assert len(line.to_board.carried) < 1.05 * first


def test_seven_bit_console_that_eats_flow_control_carries_a_job(line):
    def console(data):
        plain = bytes(byte & 0x7f for byte in data if byte not in b"\x11\x13")
        return plain.replace(b"\r", b"").replace(b"\n", b"\r\n[04:05:06] ")

    line.console = console
    on(line.tty, small_program("three_paths.c"), 20000)
    assert_sampled_three_paths()


def test_command_as_console_gets_only_text(line):
    command = f"exec:stty raw -echo <{line.tty}; exec 3<&0; cat <&3 >{line.tty} & cat {line.tty}"
    settings = termios.tcgetattr(line.slave)
    assert on(command, small_program("fates.c"), 5, status=5).stdout == b"5\n"
    assert not list(frame for frame in binary_frames(bytes(line.to_board.carried))
                    if frame[0] & 0x80)
    assert b"stty" not in Path("baretrace.data").read_bytes(), "a command may hold a password"
    termios.tcsetattr(line.slave, termios.TCSANOW, settings)


@pytest.mark.parametrize("blow, status", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_next_job_runs_after_its_host_was_stopped(line, blow, status):
    fates = small_program("fates.c")
    with started(BARETRACE, "record", "--target", line.tty, "--", fates, "spin",
                 stdout=subprocess.PIPE) as host:
        assert host.stdout.readline() == b"spin\n"
        host.send_signal(blow)
        assert host.wait(TIME_LIMIT) == status
    result = on(line.tty, fates, 3, status=3)
    assert result.stdout == b"3\n" and info()["complete"]
    assert ("stopping an earlier job" in result.stderr) == (blow == signal.SIGKILL)


def test_next_job_runs_after_its_host_died_while_sending(line):
    line.paced = True
    Path("large").write_bytes(b"".join(b"%d" % (n * n % 999983) for n in range(300000)))
    with started(BARETRACE, "record", "--target", line.tty, small_program("fates.c"), "large"):
        wait_until(lambda: len(line.to_board.carried) > 40000)
    line.paced = False
    assert on(line.tty, small_program("fates.c"), 4, status=4).stdout == b"4\n"


@pytest.mark.full
def test_board_with_one_cpu_takes_jobs():
    with waiting_board("-smp", "1", "-trace", "apic_deliver_irq", "-D", "apic.log") as relay:
        on(relay.tty, small_program("fates.c"), "spin", flags=("--timeout", 0.3), status=124)
        on(relay.tty, small_program("three_paths.c"), 20000)
    assert_sampled_three_paths()
    assert "delivery_mode 0 vector 224" in Path("apic.log").read_text(), "the UART interrupts"


@pytest.mark.full
def test_fifty_jobs_through_ser2net_leave_free_memory_where_it_started(line):
    free = []
    with ser2net(line.tty, "tcp") as console:
        for fate in ([*FATES] + 7 * [*FATES][:-1])[:50] + ["0"]:
            flags = ("--timeout", 0.2) if fate == "spin" else ()
            result = on(console, small_program("fates.c"), fate, flags=flags, status=FATES[fate])
            assert result.stdout == f"{fate}\n".encode() or fate == "spin"
            assert info()["complete"]
            free.append(free_memory())
    assert len(free) == 51 and len(set(free)) == 1 and free[0] > 100 << 20


def test_ser2net_in_telnet_mode_carries_a_job(line):
    with ser2net(line.tty, "telnet,tcp") as console:
        on(console, small_program("three_paths.c"), 20000)
    assert_sampled_three_paths()


@pytest.mark.parametrize("words, complaint", [
    (["--target", "notes"], "both ways"),
    (["--target", "exec:echo login:"], "closed before the job started"),
    (["--target", "notes", "--machine", "tcg"], "starts no QEMU"),
    (["--baud", "9600"], "without --target"),
])
def test_bad_target_gets_one_line_and_spoils_no_trace(words, complaint):
    Path("notes").touch()
    Path("baretrace.data").write_text("earlier")
    [message] = record("true", flags=words, status=125).stderr.splitlines()
    assert complaint in message
    assert Path("baretrace.data").read_text() == "earlier"
