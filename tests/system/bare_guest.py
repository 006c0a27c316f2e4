"""Runs a few lines of assembly on the virtual PMU, with nothing else in the machine."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import ROOT, require, run
from qemu_machine import qemu_10_environment, qemu_command, violations

POWERED_OFF = 1
IMAGE = "guest.rom"


@dataclass
class BareRun:
    output: bytes
    violations: list
    labels: dict
    stderr: str

    @property
    def results(self):
        """What the `result` macro sent."""
        return [value for (value,) in struct.iter_unpack("<Q", self.output)]


@pytest.fixture(params=["installed", pytest.param("qemu10", marks=pytest.mark.full)])
def bare(request):
    """A function that runs a body for tests/vpmu/bare_guest.asm. QEMU 10.0 brings x2APIC."""
    qemu = qemu_10_environment()["BARETRACE_QEMU"] if request.param == "qemu10" else None

    def run_body(body, profile="intel:skylake", options="", cpus=1):
        Path("body.asm").write_text(f"[map symbols guest.map]\n{body}")
        Path("violations").unlink(missing_ok=True)
        run(require("nasm"), "-Werror", "-i.", ROOT / "tests/vpmu/bare_guest.asm", "-o", IMAGE)
        command = qemu_command(Path.cwd(), profile, "-m", "128M", "-smp", cpus, "-bios", IMAGE,
                               "-debugcon", "file:output", "-device", "isa-debug-exit,iobase=0xf4",
                               options=options, qemu=qemu)
        stderr = run(*command, status=POWERED_OFF).stderr
        labels = re.findall(r"^ +\w+ +(\w+) +(\S+)$", Path("guest.map").read_text(), re.MULTILINE)
        return BareRun(Path("output").read_bytes(), violations(Path.cwd()),
                       {name: int(address, 16) for address, name in labels
                        if re.fullmatch("[0-9A-F]+", address)}, stderr)

    return run_body


def lines(text):
    """Assembly written with '|' between short statements."""
    return text.replace("|", "\n") + "\n"
