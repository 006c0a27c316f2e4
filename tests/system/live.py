"""Watches and disturbs a command while it runs."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

from harness import BARETRACE, TIME_LIMIT, workload


def wait_until(condition, limit=TIME_LIMIT):
    deadline = time.monotonic() + limit
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def is_gone(pid):
    """A process that waits to be reaped by init counts as gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def unread_bytes(pipe):
    return struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))[0]


@contextlib.contextmanager
def started(*arguments, **options):
    """Starts baretrace in a session of its own, and makes sure that it has ended afterwards."""
    options = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                   start_new_session=True) | options
    with subprocess.Popen([BARETRACE, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def spinning(*flags, **options):
    """A `record` whose program is running, and never ends. Its `qemu` is QEMU's process id."""
    with started("record", *flags, "--", workload("spin_forever.c"), **options) as process:
        assert process.stdout.readline() == b"spinning\n", process.stderr.read()
        (process.qemu,) = children(process.pid)
        yield process


def finish(process):
    """The exit status and stderr."""
    _, errors = process.communicate(timeout=TIME_LIMIT)
    return process.returncode, (errors or b"").decode()


class Terminal:
    """A pseudo-terminal, with all that has been written to it."""

    def __init__(self, rows=24, columns=80):
        self.ours, self.theirs = pty.openpty()
        fcntl.ioctl(self.theirs, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self.text = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.ours)
        os.close(self.theirs)

    def read(self):
        while select.select([self.ours], [], [], 0)[0]:
            self.text += os.read(self.ours, 65536).decode(errors="replace")
        return self.text
