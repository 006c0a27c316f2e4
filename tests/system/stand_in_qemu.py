"""A qemu-system-x86_64 for PATH that plays KVM by emulation, and has faults on request.

It logs each command line to qemu.log. $FAULT_UNDER_KVM and $FAULT_UNDER_TCG name the faults.
"""

import os
import re
import struct
import subprocess
import sys
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
KERNEL_BASE = 0xffffffff80000000
WINDOW = "ivshmem-plain,memdev=window,master=on"

# What replaces the start of a function that runs before the link is open.
EARLY_CODE = {
    "hang": b"\xfa\xf4\xeb\xfc",    # cli; hlt; again
    "panic": b"\x0f\x0b",           # ud2
    "reset": b"\x6a\x00\x6a\x00\x0f\x01\x1c\x24\x0f\x0b",    # an empty IDT; ud2
}


def kernel_address(name):
    symbols = subprocess.check_output(["nm", BUILD / "kernel.elf"], text=True)
    return int(re.search(rf"(?m)^(\w+) T {name}$", symbols)[1], 16)


def spoil(path, fault):
    """Changes an image in place."""
    with open(path, "r+b") as image:
        kernel = image.read().index((BUILD / "kernel.bin").read_bytes()[:4096])
        if fault in EARLY_CODE:
            image.seek(kernel + kernel_address("clock_init") - KERNEL_BASE)
            image.write(EARLY_CODE[fault])
        elif fault == "huge kernel":
            image.seek(kernel + 8)
            image.write(struct.pack("<Q", 2**64 - 4096))
        elif fault == "no application":
            image.seek(0)
            image.write(b"ZM")


def remove_option(words, value):
    if value in words:
        del words[words.index(value) - 1:words.index(value) + 1]


def main(qemu, words):
    line = " ".join(words)
    with open("qemu.log", "a") as log:
        print(line, file=log)
    fault = os.environ.get("FAULT_UNDER_KVM" if "-accel kvm" in line else "FAULT_UNDER_TCG", "")

    if fault.startswith("version") and words[0] == "--version":
        sys.exit(print("QEMU emulator", fault))
    if fault == "no ivshmem" and WINDOW in words:
        sys.exit(f"qemu-kvm: -device {WINDOW}: 'ivshmem-plain' is not a valid device model name")
    if fault == "internal error":
        print("KVM internal error. Suberror: 1", file=sys.stderr, flush=True)
        os.execvp("sleep", ["sleep", "600"])
    if fault == "no window":
        remove_option(words, WINDOW)
    if fault == "no timers":
        words += ["-machine", "hpet=off,pit=off"]
    image = re.search(r"(?:-kernel |baretrace/image,file=)(/proc/self/fd/\d+)", line)
    if image:
        spoil(image[1], fault)

    if "-accel kvm" in line:
        words[words.index("kvm")] = "tcg"
        words[words.index("-cpu") + 1] = "max,la57=off"
        remove_option(words, "kvm-pit.lost_tick_policy=discard")
    os.execv(qemu, [qemu, *words])


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
