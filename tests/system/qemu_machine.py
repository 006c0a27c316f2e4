"""Starts QEMU with the virtual PMU by hand, and supplies QEMU 10.0 from a Debian 13 root.

`python3 qemu_machine.py COMMAND...` runs a command with that QEMU.
"""

import fcntl
import os
import shlex
import shutil
import sys

import pytest

from harness import BUILD, require, run

VENDOR_NAMES = {"intel": "GenuineIntel", "amd": "AuthenticAMD"}


def built_once(folder, build):
    """Gives `folder`, which `build(folder)` fills unless it has been finished before."""
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "finished").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            (folder / "finished").touch()
    return folder


def make_trixie_root(folder):
    root = folder / "root"
    run(require("debootstrap"), "--variant=minbase", "--include=qemu-system-x86,ovmf", "trixie",
        root, timeout=1800)
    libraries = root / "usr/lib/x86_64-linux-gnu"
    command = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries,
               root / "usr/bin/qemu-system-x86_64",
               "-L", root / "usr/share/qemu", "-L", root / "usr/share/seabios"]
    wrapper = folder / "qemu-system-x86_64"
    wrapper.write_text(f"#!/bin/sh\n"
                       f"export QEMU_MODULE_DIR={shlex.quote(str(libraries / 'qemu'))}\n"
                       f'exec {shlex.join(map(str, command))} "$@"\n')
    wrapper.chmod(0o755)


def qemu_10_environment():
    """The variables that make baretrace, and these tests, use Debian 13's QEMU and firmware."""
    if os.geteuid() != 0 and not (BUILD / "trixie" / "finished").exists():
        pytest.skip("only root can make a debootstrap root")
    folder = built_once(BUILD / "trixie", make_trixie_root)
    return {"BARETRACE_QEMU": str(folder / "qemu-system-x86_64"),
            "BARETRACE_FIRMWARE": str(folder / "root/usr/share/ovmf/OVMF.fd")}


def chosen_qemu():
    return os.environ.get("BARETRACE_QEMU") or require("qemu-system-x86_64")


def chosen_firmware():
    return os.environ.get("BARETRACE_FIRMWARE", "/usr/share/ovmf/OVMF.fd")


def qemu_command(folder, profile, *arguments, options="", qemu=None):
    """`options` are more of the plugin's. With no profile there is no virtual PMU."""
    vendor = VENDOR_NAMES[(profile or "intel").split(":")[0]]
    plugin = f"{BUILD}/vpmu.so,profile={profile},report={folder}/violations,{options}"
    return [qemu or chosen_qemu(), "-accel", "tcg", "-M", "q35",
            "-cpu", f"max,vendor={vendor},la57=off", "-nodefaults",
            "-nic", "none", "-display", "none", "-no-reboot",
            *(["-plugin", plugin.rstrip(",")] if profile else []), *arguments]


def violations(folder):
    return (folder / "violations").read_text().splitlines()


if __name__ == "__main__":
    try:
        os.execvpe("env", ["env", *sys.argv[1:]], os.environ | qemu_10_environment())
    except pytest.skip.Exception as reason:
        print(f"QEMU 10 is skipped: {reason}")
