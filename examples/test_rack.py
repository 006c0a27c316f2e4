"""Profiles one program on each board of a labgrid environment. See docs/campaigns.md.

    PROGRAM='./app input.dat' pytest --lg-env rack.yaml test_rack.py

labgrid owns the power and the console. baretrace gets a pty that is joined to labgrid's console
driver, and a --reset command that asks labgrid's power driver for a cycle.
"""

import contextlib
import json
import os
import select
import shlex
import subprocess
import tty

import pexpect
import pytest
from labgrid import Environment


class Board:
    def __init__(self, target, folder):
        self.name = target.name
        self.console = target.get_driver("ConsoleProtocol")
        self.power = target.get_driver("PowerProtocol")
        self.asked, self.done = folder / "reset-asked", folder / "reset-done"

    def baretrace(self, subcommand, *words):
        """Runs baretrace on this board, and returns its exit status."""
        ours, theirs = os.openpty()
        tty.setraw(theirs)
        os.set_blocking(ours, False)
        asked, done = shlex.quote(str(self.asked)), shlex.quote(str(self.done))
        reset = f"touch {asked}; until [ -e {done} ]; do sleep 0.1; done; rm {done}"
        process = subprocess.Popen(["baretrace", subcommand, "--target", os.ttyname(theirs),
                                    "--reset", reset, *words], stdin=subprocess.DEVNULL)
        try:
            while process.poll() is None:
                self.carry_bytes(ours)
                if self.asked.exists():
                    self.power.cycle()
                    self.asked.rename(self.done)
            return process.returncode
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)

    def carry_bytes(self, pty):
        """What a full pty drops, baretrace's link sends again."""
        if select.select([pty], [], [], 0)[0]:
            self.console.write(os.read(pty, 4096))
        with contextlib.suppress(pexpect.TIMEOUT, BlockingIOError):
            os.write(pty, self.console.read(size=4096, timeout=0.005))


def pytest_generate_tests(metafunc):
    path = metafunc.config.getoption("lg_env") or os.environ["LG_ENV"]
    metafunc.parametrize("name", Environment(path).config.get_targets())


@pytest.fixture
def board(env, name, tmp_path):
    """It is left on, since it keeps the files that it was sent."""
    board = Board(env.get_target(name), tmp_path)
    board.power.on()
    return board


def test_program_gives_a_complete_trace(board):
    trace = f"{board.name}.data"
    assert board.baretrace("record", "-o", trace, "--", *shlex.split(os.environ["PROGRAM"])) == 0
    figures = json.loads(subprocess.check_output(["baretrace", "info", "--json", "-i", trace]))
    assert figures["complete"]
