"""Boots Debian's unmodified Linux and perf on the virtual PMU, and runs a shell script there."""

import re
import shutil
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import BUILD, require, run
from qemu_machine import built_once, qemu_command, violations

KERNEL_OPTIONS = "console=ttyS0 quiet panic=-1 mitigations=off nmi_watchdog=0 nokaslr " \
                 "cryptomgr.notests tsc=reliable no_timer_check numa_balancing=disable"

# Results leave through the second serial port, so that kernel messages cannot mix with them.
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
cd /results
sh /script >output 2>&1
dmesg >dmesg
stty -F /dev/ttyS1 raw -echo
tar cz . >/dev/ttyS1
reboot -f
"""


@dataclass
class LinuxRun:
    """`folder` holds what the script left in its working directory, with `output` and `dmesg`."""

    folder: Path

    def text(self, name):
        path = self.folder / name
        assert path.exists(), (self.folder / "output").read_text()
        return path.read_text(errors="replace")

    @property
    def violations(self):
        return violations(self.folder)


def download_kernel(folder):
    depends = run(require("apt-cache"), "depends", "linux-image-amd64", status=None).stdout
    package = re.search(r"Depends: (linux-image-\S+)", depends.decode())
    if not package:
        pytest.skip("apt knows no linux-image-amd64; run apt-get update")
    run("apt-get", "download", package[1], cwd=folder)
    run("sh", "-ec", "dpkg-deb --fsys-tarfile *.deb |"
        " tar x --wildcards --transform 's,.*/,,' './boot/vmlinuz*' '*/events/rapl.ko*'\n"
        "mv vmlinuz* vmlinuz; rm *.deb", cwd=folder)


def kernel():
    return built_once(BUILD / "linux-image", download_kernel) / "vmlinuz"


def rapl_module():
    return next(kernel().parent.glob("rapl.ko*"))


def copy_into(root, path, destination=None):
    """Copies a file, and the libraries that it needs if it is a program."""
    libraries = re.findall(r"(/\S+) \(0x", run("ldd", path, status=None).stdout.decode())
    for source, name in [(path, destination or path), *zip(libraries, libraries)]:
        target = root / Path(name).relative_to("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)


def make_initrd(folder, script, files):
    root = folder / "root"
    for name in ("proc", "sys", "dev", "tmp", "results"):
        (root / name).mkdir(parents=True)
    copy_into(root, require("busybox"), "/bin/busybox")
    copy_into(root, require("perf"), "/bin/perf")
    for path in files:
        copy_into(root, path)
    (root / "script").write_text(script)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    run("sh", "-c", f"find . | {require('cpio')} -o -H newc >../initrd", cwd=root)
    shutil.rmtree(root)
    return folder / "initrd"


def run_linux(folder, profile, script, files=(), cpus=1, kernel_options="", qemu_arguments=(),
              **machine):
    """Runs `script` as root. `files` appear at their host paths.

    QEMU calls its last plugin first, so one in `qemu_arguments` also sees the instructions that
    the virtual PMU replaces. `machine` goes to qemu_command().
    """
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    initrd = make_initrd(folder, script, files)
    run(*qemu_command(folder, profile, "-m", "1G", "-smp", cpus, "-kernel", kernel(),
                      "-initrd", initrd, "-append", f"{KERNEL_OPTIONS} {kernel_options}",
                      "-serial", f"file:{folder}/console", "-serial", f"file:{folder}/results.tgz",
                      *qemu_arguments, **machine))
    initrd.unlink()
    assert (folder / "results.tgz").stat().st_size, (folder / "console").read_text(errors="replace")
    with tarfile.open(folder / "results.tgz") as results:
        for member in results:
            if member.isfile():
                (folder / Path(member.name).name).write_bytes(results.extractfile(member).read())
    return LinuxRun(folder)
