"""`baretrace pull`: saved logs, live consoles and memory windows."""

import os
import random
import re
import shlex
import signal
import subprocess
import termios
from collections import Counter
from pathlib import Path

import pytest

from board import (LOG, SOCKET, Relay, assert_sampled_three_paths, bake, board, boot_until_off,
                   damaged, small_program, started, wait_until)
from harness import BARETRACE, ROOT, TIME_LIMIT, baretrace, info, run

KEPT = ROOT / "tests" / "format1"
FIRMWARE = "\x1b[2J\x1b[01;01HPress <F2> (setup} {Version 2.21}\r\n\u2554\u2550\u2557\r\n"
SHAPES = {
    "LF": lambda log: log.replace("\r", "").encode(),
    "CRCRLF": lambda log: log.replace("\n", "\r\n").encode(),
    "timestamps": lambda log: re.sub("(?m)^", "[2031-02-03 04:05:06.789] ", log).encode(),
    "colours": lambda log: re.sub("(?m)^(.{9})(.*)", "\x1b[32m\\1\x1b[1m\\2\x1b[0m", log).encode(),
    "firmware text": lambda log: (FIRMWARE + log + FIRMWARE).encode(),
    "PuTTY": lambda log: ("=~=~=~= PuTTY log 2031.02.03 04:05:06 =~=~=~=\r\n" + log).encode(),
    "UTF-16": lambda log: (FIRMWARE + log).encode("utf-16"),
    "UTF-16BE": lambda log: log.encode("utf-16-be"),
}


def report(trace="baretrace.data"):
    return baretrace("report", "-i", trace).stdout


def samples():
    return Counter(baretrace("script").stdout.split(b"\n\n"))


@pytest.fixture(scope="module")
def clean_log(tmp_path_factory):
    """Long enough for damage to strike it many times."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("log"))
        boot_until_off(*LOG, "-kernel",
                       bake("lab.efi", "--after", "poweroff", "-F", "10000", rounds=100000))
        return Path("console.log").resolve()


def test_log_is_short_lines_of_harmless_ascii(clean_log):
    log = clean_log.read_bytes()
    assert re.fullmatch(rb"([{(][A-Za-z0-9+/]{1,76}}\r\n)+", log[log.index(b"{t1Q"):])


@pytest.mark.parametrize("shape", SHAPES)
def test_log_gives_the_same_report_in_any_shape(clean_log, shape):
    baretrace("pull", "-o", "clean.data", clean_log)
    Path("saved.log").write_bytes(SHAPES[shape](clean_log.read_bytes().decode()))
    baretrace("pull", "saved.log")
    assert_sampled_three_paths()
    assert report() == report("clean.data")


def test_log_comes_through_stdin_a_command_and_script(clean_log):
    baretrace("pull", "-o", "clean.data", clean_log)
    baretrace("pull", "-o", "stdin.data", "-", input=clean_log.read_bytes())
    baretrace("pull", "-o", "exec.data", f"exec:cat {clean_log}")
    run("script", "-c", f"cat {clean_log}", "typescript")
    baretrace("pull", "-o", "script.data", "typescript")
    assert {report(f"{way}.data") for way in ("stdin", "exec", "script")} == {report("clean.data")}


def test_damaged_log_keeps_nine_samples_in_ten_and_counts_the_rest(clean_log):
    baretrace("pull", clean_log)
    whole, clean = samples(), info()
    kept = []
    for seed in range(8):
        log, faults = damaged(clean_log.read_bytes(), random.Random(seed))
        Path("damaged.log").write_bytes(log)
        baretrace("pull", "damaged.log")
        figures = info()
        assert not samples() - whole, "no sample is wrong"
        assert (figures["samples"] + figures["samples_lost"]
                == clean["samples"] + clean["samples_lost"])
        assert figures["frames_lost"] <= faults
        kept.append(figures["samples"] / clean["samples"])
    print(f"{clean['samples']} samples, kept: {kept}")
    assert 0.9 <= sum(kept) / len(kept) < 1


def test_log_that_starts_or_ends_midway_gives_what_it_holds(clean_log):
    log = clean_log.read_bytes()
    for part in (log[:len(log) // 2], log[len(log) // 2:]):
        assert "incomplete" in baretrace("pull", "-", input=part).stderr
        assert b"burn" in report() and not info()["complete"]


def test_log_of_several_runs_gives_them_all(clean_log):
    kept = (KEPT / "console.log").read_bytes()
    baretrace("pull", "-o", "first.data", clean_log)
    baretrace("pull", "-o", "second.data", "-", input=kept)
    baretrace("pull", "-", input=clean_log.read_bytes() + FIRMWARE.encode() + kept)
    assert report() == report("first.data")
    assert report("baretrace.data.2") == report("second.data")


def test_console_log_of_version_1_stays_readable():
    assert baretrace("pull", KEPT / "console.log").stdout == b"spin\n"
    expected = (KEPT / "console_samples.txt").read_bytes()
    assert baretrace("script", "-F", "tid,time,ip").stdout.split() == expected.split()
    assert re.search(rb"100.00% +100.00% +266 +\[fates\]", report())
    figures = info()
    assert (figures["complete"], figures["exit_status"]) == (True, 124)


@pytest.mark.parametrize("words, complaint", [
    (["absent"], "No such file"),
    (["notes"], "no baretrace output"),
    (["."], "folder"),
    (["baretrace.data"], "a trace already"),
    (["--baud", "9600", "notes"], "not a tty"),
    (["tcp:127.0.0.1"], "tcp:HOST:PORT"),
    (["exec:true"], "no run came"),
    (["--image", "notes", "notes"], "holds no symbols"),
])
def test_bad_console_gets_one_line_and_spoils_no_trace(words, complaint):
    Path("notes").write_text("login:\n")
    Path("baretrace.data").write_text("BARETRC\n")
    [line] = baretrace("pull", *words, status=125).stderr.splitlines()
    assert complaint in line
    assert sorted(os.listdir()) == ["baretrace.data", "notes"]


def test_tty_gets_its_settings_back_after_ctrl_c():
    master, slave = os.openpty()
    before = termios.tcgetattr(slave)
    with started(BARETRACE, "pull", "--baud", "3000000", os.ttyname(slave)) as pull:
        wait_until(lambda: termios.tcgetattr(slave)[4] == termios.B3000000)
        assert "in use" in baretrace("pull", os.ttyname(slave), status=125).stderr
        pull.send_signal(signal.SIGINT)
        assert pull.wait(TIME_LIMIT) == 130
    assert termios.tcgetattr(slave) == before
    os.close(master)
    os.close(slave)


@pytest.mark.full
def test_late_host_gets_the_whole_run_over_a_bad_line_and_again():
    with board(*SOCKET, "-kernel", bake("lab.efi")), Relay() as relay:
        wait_until(lambda: b"{t1QBD" in relay.from_board.carried)  # MSG_END, as text
        termios.tcflush(relay.slave, termios.TCIFLUSH)
        relay.paced = relay.damages = True
        baretrace("pull", "-o", "first.data", relay.tty)
        baretrace("pull", relay.tty)
        refusal = baretrace("record", "--target", relay.tty, "-o", "no.data", "--", "true",
                            status=125)
    assert_sampled_three_paths()
    assert report() == report("first.data")
    assert "baked in" in refusal.stderr


def test_live_console_with_no_return_path_gives_the_run():
    with board(*SOCKET, "-kernel", bake("lab.efi")), Relay() as relay:
        baretrace("pull", f"exec:cat {relay.tty}")
    assert_sampled_three_paths()


@pytest.mark.full
def test_live_window_of_the_qemu_command_in_the_docs():
    page = (ROOT / "docs" / "lab-boards.md").read_text()
    command = re.search(r"^qemu-system-x86_64 (.*\\\n)*.*[^&\n]", page, re.MULTILINE)[0]
    bake("lab.img", "--transport", "shm")
    with started(*shlex.split(command.replace("\\\n", "")), stdout=subprocess.DEVNULL):
        wait_until(lambda: Path("window").exists() and Path("window").stat().st_size)
        baretrace("pull", "window")
        assert_sampled_three_paths()
        baretrace("pull", "window")
        assert_sampled_three_paths()


def window(size):
    return ("-object", f"memory-backend-file,id=w,mem-path=window,size={size},share=on",
            "-device", "ivshmem-plain,memdev=w")


@pytest.mark.full
def test_window_of_4_gib_is_pulled_after_power_off():
    boot_until_off(*window("4G"), "-kernel",
                   bake("lab.efi", "--transport", "shm", "--after", "poweroff"))
    changed = Path("window").stat().st_mtime_ns
    baretrace("pull", "window")
    assert_sampled_three_paths()
    assert Path("window").stat().st_mtime_ns == changed


def test_window_that_is_too_small_keeps_the_start_and_the_end_of_the_run():
    numbers = ["busybox", "seq", "400000"]
    baretrace("image", "-o", "lab.efi", "--transport", "shm", "--after", "poweroff", "--", *numbers)
    boot_until_off(*window("1M"), "-kernel", "lab.efi")
    output = baretrace("pull", "window").stdout
    assert output.startswith(b"1\n2\n") and output.endswith(b"\n400000\n")
    figures = info()
    assert figures["frames_lost"] and (figures["complete"], figures["exit_status"]) == (False, 0)


def test_reserved_range_of_ram_is_a_window_that_the_program_cannot_take():
    baretrace("image", "-o", "lab.efi", "--window", "2M@64M", "--after", "poweroff", "--",
              small_program("fates.c"), "hoard")
    boot_until_off("-object", "memory-backend-file,id=ram,mem-path=ram,size=256M,share=on",
                   "-M", "memory-backend=ram", "-kernel", "lab.efi")
    run("dd", "if=ram", "of=dump", "bs=1M", "skip=64", "count=2")
    os.remove("ram")
    assert baretrace("pull", "dump").stdout == b"hoard\n"
    assert info()["complete"]
