"""QEMU as a lab board, on its stock firmware, and the bad serial line to it."""

import contextlib
import os
import random
import re
import select
import socket
import struct
import subprocess
import threading
import time
import zlib
from pathlib import Path

import pytest

from harness import BUILD, FRAME_POINTERS, TIME_LIMIT, baretrace, folded, info, workload
from qemu_machine import VENDOR_NAMES, chosen_firmware, chosen_qemu

BYTES_A_SECOND = 115200 // 10
FRAME_MAGIC = b"{t1Q"  # as text
SOCKET = ("-serial", "unix:line,server=on,wait=off")
LOG = ("-serial", "file:console.log")


def installed(path):
    return path if Path(path).exists() else pytest.skip(f"{path} is not installed")


def small_program(source):
    """Small enough to send down a slow line."""
    return workload(source, "-static", "-g0", *FRAME_POINTERS, compiler="musl-gcc")


def bake(path, *flags, rounds=20000):
    """An image that runs three_paths.c at boot."""
    baretrace("image", "-o", path, *flags, "--", small_program("three_paths.c"), rounds)
    return path


def assert_sampled_three_paths():
    figures = info()
    assert (figures["complete"], figures["exit_status"]) == (True, 0)
    assert any(stack[-3:] == ("main", "sixty", "burn") for stack in folded())


def wait_until(condition):
    deadline = time.monotonic() + TIME_LIMIT
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def wait_for_kernel_in_log():
    log = Path("console.log")
    wait_until(lambda: log.exists() and FRAME_MAGIC in log.read_bytes())


@contextlib.contextmanager
def started(*command, **options):
    options.setdefault("stdin", subprocess.DEVNULL)
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def board(*words, firmware=None, **options):
    """A later -M, -cpu, -m or -smp overrides these."""
    return started(chosen_qemu(), "-accel", "tcg", "-nic", "none", "-display", "none",
                   "-nodefaults", "-no-reboot", "-M", "q35", "-cpu", "max", "-m", "256M",
                   "-smp", "2", *(firmware or ("-bios", installed(chosen_firmware()))),
                   *words, **options)


def with_pmu(profile, *options):
    vendor = VENDOR_NAMES[profile.partition(":")[0]]
    plugin = (f"file={BUILD}/vpmu.so", f"profile={profile}", "report=violations", *options)
    return "-cpu", f"max,vendor={vendor},la57=off", "-plugin", ",".join(plugin)


def boot_until_off(*words, **options):
    with board(*words, **options) as machine:
        assert machine.wait(TIME_LIMIT) == 0


def damaged(data, chance, one_in=10000):
    """Drops, flips or repeats one byte in `one_in`. Also returns how many."""
    out, count = bytearray(), 0
    for byte in data:
        if chance.randrange(one_in):
            out.append(byte)
        else:
            out += chance.choice([b"", bytes([byte ^ 1 << chance.randrange(8)]), bytes([byte] * 2)])
            count += 1
    return bytes(out), count


def binary_frames(data):
    """The type and payload of each sound binary frame, as docs/stream-format.md has them."""
    for match in re.finditer(rb"\xb7\x54\x01(.).{8}(..)", data, re.DOTALL):
        end = match.start() + 16 + struct.unpack("<H", match[2])[0]
        if data[end:end + 4] == struct.pack("<I", zlib.crc32(data[match.start():end])):
            yield match[1][0], data[match.start() + 16:end]


def numbers(payload):
    return [sum((byte & 0x7f) << 7 * place for place, byte in enumerate(number))
            for number in re.findall(rb"[\x80-\xff]*[\x00-\x7f]", payload)]


class Wire:
    """One direction of a relay."""

    def __init__(self, source, sink, seed):
        self.source, self.sink = source, sink
        self.chance = random.Random(seed)
        self.carried = bytearray()
        self.faults = 0
        self.free_at = 0

    def carry(self, relay):
        data = os.read(self.source, 128 if relay.paced else 4096)
        self.carried += data
        if relay.paced:
            # It makes up for a quarter of a second at most, when the host has kept it waiting.
            self.free_at = max(self.free_at, time.monotonic() - 0.25) + len(data) / BYTES_A_SECOND
        changed = relay.console(data)
        if relay.damages:
            changed, faults = damaged(changed, self.chance)
            self.faults += faults
        with contextlib.suppress(BlockingIOError):  # as a UART, when nobody reads
            os.write(self.sink, changed)
        return data


class Relay(contextlib.AbstractContextManager):
    """Joins a board's SOCKET to the pty `self.tty`. Its settings may change while it runs."""

    def __init__(self):
        self.paced = self.damages = False
        self.console = bytes
        self.socket = socket.socket(socket.AF_UNIX)
        wait_until(lambda: self.socket.connect_ex("line") == 0)
        self.master, self.slave = os.openpty()
        self.tty = os.ttyname(self.slave)
        os.set_blocking(self.master, False)
        self.from_board = Wire(self.socket.fileno(), self.master, 1)
        self.to_board = Wire(self.master, self.socket.fileno(), 2)
        self.running = True
        self.threads = [threading.Thread(target=self.work, args=(wire,))
                        for wire in (self.from_board, self.to_board)]
        for thread in self.threads:
            thread.start()

    def work(self, wire):
        with contextlib.suppress(ConnectionError):
            while self.running:
                time.sleep(max(wire.free_at - time.monotonic(), 0))
                if select.select([wire.source], [], [], 0.1)[0] and not wire.carry(self):
                    break

    def wait_for_kernel(self):
        wait_until(lambda: FRAME_MAGIC in self.from_board.carried)

    def __exit__(self, *details):
        self.running = False
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        for thread in self.threads:
            thread.join()
        self.socket.close()
        os.close(self.master)
        os.close(self.slave)


@contextlib.contextmanager
def waiting_board(*words, image=None):
    """The relay to a board that has booted an image with no program."""
    if not image:
        baretrace("image", "-o", image := "lab.efi")
    with board(*SOCKET, "-kernel", image, *words), Relay() as relay:
        relay.wait_for_kernel()
        yield relay


@contextlib.contextmanager
def ser2net(tty, protocol):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    Path("ser2net.yaml").write_text(f"connection: &board\n  accepter: {protocol},127.0.0.1,{port}\n"
                                    f"  connector: serialdev,{tty},115200n81,local\n")
    with started(installed("/usr/sbin/ser2net"), "-n", "-u", "-c", "ser2net.yaml",
                 env={"DBUS_SYSTEM_BUS_ADDRESS": "unix:path=no-mdns"}):
        listening = f"0100007F:{port:04X} 00000000:0000"
        wait_until(lambda: listening in Path("/proc/net/tcp").read_text())
        yield f"tcp:127.0.0.1:{port}"
