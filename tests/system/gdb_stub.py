"""Stops, changes and resumes one CPU through QEMU's stub for gdb."""

import re
import socket
import struct

from harness import BUILD, TIME_LIMIT, run

FLAGS = ("--qemu-arg=-gdb", "--qemu-arg=unix:gdb.sock,server=on,wait=off")
REGISTERS = struct.Struct("<17Q3I")
NAMES = "rax rbx rcx rdx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip rflags cs ss".split()


def instructions_of(function, program=BUILD / "kernel.elf"):
    """Addresses and mnemonics."""
    listing = run("objdump", "--no-show-raw-insn", "-d", program).stdout.decode()
    start, size = (int(word, 16) for word in re.search(
        rf"^(\w+) (\w+) . {function}$", run("nm", "-S", program).stdout.decode(), re.M).groups())
    found = ((int(address, 16), name) for address, name
             in re.findall(r"^ *([0-9a-f]+):\t(\w+)", listing, re.M))
    return [(address, name) for address, name in found if start <= address < start + size]


class FirstCpu:
    """The machine stands still from the moment that this is made, but for run_to()."""

    def __init__(self):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(TIME_LIMIT)
        self.socket.connect("gdb.sock")
        self.unread = b""
        if self.ask("Hg1") != "OK":  # QEMU 7.2 first says, unasked, that it has stopped
            assert self.reply() == "OK"

    def reply(self):
        while not (packet := re.search(rb"\$([^#]*)#..", self.unread)):
            data = self.socket.recv(65536)
            assert data, "QEMU has gone"
            self.unread += data
        self.unread = self.unread[packet.end():]
        self.socket.sendall(b"+")
        return packet[1].decode()

    def ask(self, request):
        self.socket.sendall(f"${request}#{sum(request.encode()) % 256:02x}".encode())
        return self.reply()

    def registers(self):
        return dict(zip(NAMES, REGISTERS.unpack_from(bytes.fromhex(self.ask("g")))))

    def set_registers(self, **changes):
        values = REGISTERS.pack(*{**self.registers(), **changes}.values())
        assert self.ask(f"G{values.hex()}") == "OK"

    def write_words(self, address, *words):
        data = struct.pack(f"<{len(words)}Q", *words)
        assert self.ask(f"M{address:x},{len(data):x}:{data.hex()}") == "OK"

    def raise_nmi(self):
        assert self.ask(f"qRcmd,{b'nmi'.hex()}") == "OK"

    def run_to(self, *addresses):
        """Returns the one that it came to."""
        for address in addresses:
            self.ask(f"Z0,{address:x},1")
        self.ask("vCont;c:1")
        for address in addresses:
            self.ask(f"z0,{address:x},1")
        return self.registers()["rip"]

    def let_go(self):
        self.ask("D")
        self.socket.close()
