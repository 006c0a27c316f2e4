"""Bochs as a lab board. It has x2APIC and AVX-512, and its UART takes as long as a real one."""

import lzma
import os
import re
import subprocess
import uuid
from pathlib import Path

from board import installed, started
from harness import TIME_LIMIT, require

INSTRUCTIONS_A_SECOND = 10_000_000
UNPACKED_AT = 0xa00000
LZMA_SECTION = uuid.UUID("ee4e5898-3914-4259-9d6e-dc7bd79403cf").bytes_le


def firmware_settings():
    """Bochs would spend two thirds of its time on OVMF's unpacking of itself. Where the layout is
    the known one, the result is put in RAM, and an empty stream in place of the packed one."""
    image = bytearray(Path(installed("/usr/share/ovmf/OVMF.fd")).read_bytes())
    section = image.index(LZMA_SECTION) + 20
    unpacked = lzma.LZMADecompressor(lzma.FORMAT_ALONE).decompress(image[section:])
    first_volume = unpacked.index(b"_FVH")
    settings = ["romimage: file=firmware.fd, address=0xffe00000"]
    if int.from_bytes(unpacked[first_volume - 8:first_volume], "little") == 0xe0000:
        header_size = 13
        empty = lzma.compress(b"", lzma.FORMAT_ALONE)[header_size:]
        image[section + header_size:section + header_size + len(empty)] = empty
        Path("unpacked").write_bytes(unpacked)
        settings.append(f"optramimage1: file=unpacked, address={UNPACKED_AT:#x}")
    Path("firmware.fd").write_bytes(image)
    return settings


def bochs_until_off(disk, model, cpus):
    """Debian's build starts in its debugger, and draws its screen on a pty of its own."""
    Path("bochsrc").write_text("\n".join([
        *firmware_settings(),
        f"vgaromimage: file={installed('/usr/share/vgabios/vgabios.bin')}",
        f"cpu: model={model}, count={cpus}, ips={INSTRUCTIONS_A_SECOND}, quantum=32,"
        " reset_on_triple_fault=0",
        "memory: guest=128, host=128",
        "pci: enabled=1, chipset=i440fx",
        f"ata0-master: type=disk, path={disk}, mode=flat",
        "com1: enabled=1, mode=file, dev=console.log",
        "display_library: term",
        "speaker: enabled=0",
        "sound: driver=dummy",
        "clock: sync=none",
        "panic: action=fatal",
        "log: bochs.log\n"]))
    # Bochs 2.7 lays out its RAM in the order of first use, and loads an image as if it were flat.
    looks = [f"xp {UNPACKED_AT + offset:#x}\n" for offset in range(0, 16 << 20, 64 << 10)]
    Path("commands").write_text("".join(looks) + "continue\nquit\n")
    with started(require("bochs"), "-q", "-f", "bochsrc", "-rc", "commands",
                 env={"PATH": os.environ["PATH"], "TERM": "dumb"},
                 stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as machine:
        machine.wait(TIME_LIMIT)
    assert seconds_at_last("soft power off")


def seconds_at_last(message):
    """By the emulated clock."""
    found = re.findall(rf"^(\d+).*{message}", Path("bochs.log").read_text(), re.MULTILINE)
    assert found, Path("bochs.log").read_text()[-2000:]
    return int(found[-1]) / INSTRUCTIONS_A_SECOND
