"""A wait shows its progress on a terminal, and leaves no mark on what else is written there."""

import fcntl
import http.server
import os
import re
import signal
import socket
import subprocess
import termios
import threading

import pytest

from harness import baretrace, run, slow, workload
from live import Terminal, finish, started, wait_until
from synthetic import Synthetic


def on_screen(text):
    """The lines that a terminal is left with."""
    lines = []
    for written in text.split("\n"):
        line, column = "", 0
        for piece in re.findall(r"\033\[K|.", written, re.S):
            if piece == "\r":
                column = 0
            elif piece == "\033[K":
                line = line[:column]
            else:
                line, column = line[:column] + piece + line[column + 1:], column + 1
        lines.append(line)
    return lines


def wait_for(terminal, process, pattern):
    wait_until(lambda: process.poll() is not None or re.search(pattern, terminal.read()))
    assert re.search(pattern, terminal.read())


@pytest.fixture
def held_trace():
    """A trace whose names must come from a debuginfod server, which answers once it is let."""
    may_answer = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            may_answer.wait()
            self.send_error(404)

    run("strip", "-o", "stripped", workload("three_paths.c"))
    trace = Synthetic()
    trace.sample(trace.map("stripped", symbols_from=workload("three_paths.c")).stack("main ten"))
    trace.finish().write()
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield may_answer, {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
                           "DEBUGINFOD_CACHE_PATH": os.path.abspath("cache"),
                           "XDG_CACHE_HOME": os.path.abspath("cache")}
        may_answer.set()
        server.shutdown()


@pytest.mark.parametrize("command", [["script"], slow(["export", "-f", "folded", "-o", "-"])])
def test_a_long_call_shows_and_is_gone_before_the_output(held_trace, command):
    may_answer, variables = held_trace
    with Terminal(columns=200) as terminal, started(
            *command, stdout=terminal.theirs, stderr=terminal.theirs, env=variables) as process:
        wait_for(terminal, process, r"asking debuginfod for the names in stripped, \d+ s")
        may_answer.set()
        assert finish(process)[0] == 0
        plain = baretrace(*command, env=variables)
        assert "\r" not in plain.stderr and b"stripped" in plain.stdout
        assert sorted(on_screen(terminal.read())) == sorted(
            (plain.stdout.decode() + plain.stderr).split("\n"))


def test_the_line_fits_the_terminal_while_a_board_is_silent():
    with socket.create_server(("127.0.0.1", 0)) as board, Terminal(columns=32) as terminal, started(
            "record", "--target", f"tcp:127.0.0.1:{board.getsockname()[1]}", "true",
            stderr=terminal.theirs) as process:
        wait_for(terminal, process, r"waiting for tcp[^\r]*\033\[K")
        assert max(map(len, re.findall(r"\r([^\r]*)\033\[K", terminal.read()))) < 32


@pytest.mark.parametrize("is_piped", [False, slow(True)])
def test_an_unfinished_line_of_the_programs_is_not_written_over(is_piped):
    script = "printf begun; sleep 1.5; echo ', ended'; sleep 1000"
    with Terminal() as terminal, started(
            "record", "--machine", "tcg", "sh", "-c", script, stderr=terminal.theirs,
            stdout=subprocess.PIPE if is_piped else terminal.theirs,
            preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0)) as process:
        cat = is_piped and subprocess.Popen("cat", stdin=process.stdout, stdout=terminal.theirs)
        wait_for(terminal, process, r"(?s)ended.*running for")
        process.send_signal(signal.SIGINT)
        finish(process)
        assert not cat or cat.wait() == 0
        lines = on_screen(terminal.read())
        assert "begun, ended" in lines and not any("running for" in line for line in lines)


@pytest.mark.full
def test_a_prompt_for_a_password_is_not_written_over():
    ask = "stty -echo <&2; printf Password: >&2; sleep 2; echo ok >&2; stty echo <&2; exec sleep 99"
    with Terminal() as terminal, started("pull", f"exec:{ask}", stderr=terminal.theirs) as process:
        wait_for(terminal, process, r"(?s)ok.*waiting for a run")
        assert "Password:ok" in terminal.read()


@pytest.mark.full
def test_a_first_boot_and_repeated_runs_show():
    with Terminal(columns=120) as terminal, started(
            "stat", "-r2", "--machine", "intel", "-e", "instructions:u", "sleep", "2",
            stdout=subprocess.DEVNULL, stderr=terminal.theirs,
            env=os.environ | {"XDG_CACHE_HOME": os.path.abspath("cache")}) as process:
        wait_for(terminal, process, r"(?s)run 1 of 2: starting the.*run 2 of 2: running for")
        assert finish(process)[0] == 0
        assert not any(" of 2" in line for line in on_screen(terminal.read()))
