"""Puts tests/firmware's application in front of a disk image, and writes ACPI tables for it."""

import fcntl
import struct
from pathlib import Path

from harness import BUILD, ROOT, run

BOOT_FILE = "::/EFI/BOOT/BOOTX64.EFI"


def make_awkward(disk, *habits, tables=()):
    """tests/firmware/awkward.c has the habits' names."""
    with open(BUILD / "awkward.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run("make", "-C", ROOT, "-o", "build/kernel.bin", "build/awkward.efi")
    Path("HABITS").write_text(" ".join(habits))
    Path("ACPI").write_bytes(b"".join(tables))
    partition = ("-i", f"{disk}@@1M")
    run("mren", *partition, BOOT_FILE, "NEXT.EFI")
    run("mmove", *partition, "::/EFI/BOOT/NEXT.EFI", "::/")
    run("mcopy", *partition, BUILD / "awkward.efi", BOOT_FILE)
    run("mcopy", *partition, "HABITS", "ACPI", "::/")
    return disk


def table(signature, body, checksum_error=0):
    data = bytearray(struct.pack("<4sIB27x", signature, 36 + len(body), 1) + body)
    data[9] = (checksum_error - sum(data)) % 256
    return bytes(data)


def madt(*apic_ids, moved_irqs=(), **options):
    """A PC's, whose timer is on line 2. `moved_irqs` are more pairs of IRQ and line."""
    cpus = [struct.pack("<4BI", 0, 8, number, apic_id, 1) if apic_id < 255 else
            struct.pack("<2B2x3I", 9, 16, apic_id, 1, number)
            for number, apic_id in enumerate(apic_ids)]
    ioapic = struct.pack("<3BxII", 1, 12, 0, 0xfec00000, 0)
    moves = [struct.pack("<4BIH", 2, 10, 0, irq, line, 0) for irq, line in ((0, 2), *moved_irqs)]
    return table(b"APIC", b"".join([struct.pack("<II", 0xfee00000, 1), *cpus, ioapic, *moves]),
                 **options)


HPET = table(b"HPET", struct.pack("<I4BQ4x", 0x8086a201, 0, 64, 0, 0, 0xfed00000))
HARDWARE_REDUCED_FADT = table(b"FACP", struct.pack("<76xI160x", 1 << 20))
