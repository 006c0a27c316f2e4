"""The same command gives the same output and a whole trace on each machine of docs/machines.md."""

import gzip
import re
import shutil
from pathlib import Path

import pytest

from board import Relay, board, installed, small_program, wait_for_kernel_in_log, waiting_board
from bochs import bochs_until_off, seconds_at_last
from firmware import HPET, madt, make_awkward
from harness import ROOT, baretrace, info, record, require, slow
from monitor import monitor, recording

GZIP = ("gzip", "-c", "README.md")
U_BOOT = "/usr/lib/u-boot/qemu-x86_64/u-boot.rom"

# QEMU moves RAM beyond 4 GiB up to 1 TiB if it could otherwise grow into AMD's hole below that.
HIGH_RAM = ("-cpu", "max,la57=off,phys-bits=44", "-m", "512M,slots=1,maxmem=1T",
            "-machine", "max-ram-below-4g=128M")
QUICK = {
    **{f"{bits} address bits": ("-cpu", f"max,la57=off,phys-bits={bits}") for bits in (48, 52, 36)},
    **{model: ("-cpu", model) for model in ("Nehalem", "Icelake-Server", "EPYC-Milan")},
    "Intel's IOMMU": ("-device", "intel-iommu,intremap=on"),
    "RAM above 1 TiB": HIGH_RAM,
}
SLOW = {
    **{f"{bits} address bits": ("-cpu", f"max,la57=off,phys-bits={bits}") for bits in (39, 46, 47)},
    **{model: ("-cpu", model)
       for model in ("core2duo", "SandyBridge", "Haswell", "Skylake-Server", "Denverton",
                     "Opteron_G1", "phenom", "EPYC-Rome", "Dhyana")},
    "Opteron_G5": ("-cpu", "Opteron_G5,+xsaveopt"),  # without it, this model hangs in QEMU 7.2
    "AMD's IOMMU": ("-device", "amd-iommu,intremap=on"),
}


@pytest.fixture(autouse=True)
def readme(own_folder):
    shutil.copy(ROOT / "README.md", ".")


def for_qemu(words):
    return ["--machine", "tcg", "--cold-boot", *(f"--qemu-arg={word}" for word in words)]


def assert_whole(result, warnings=()):
    """Also that there was a second CPU, and NMIs. Each of `warnings` is part of one."""
    figures = info()
    assert gzip.decompress(result.stdout) == Path("README.md").read_bytes()
    assert (figures["complete"], figures["exit_status"], figures["samples_lost"]) == (True, 0, 0)
    assert figures["stacks_complete"] == figures["samples"] > 0
    assert figures["service_cpu"] and figures["events"][0]["source"] == "HPET NMI"
    assert len(figures["warnings"]) == len(warnings), figures["warnings"]
    assert all(part in warning for part, warning in zip(warnings, figures["warnings"]))
    return figures


@pytest.mark.parametrize("machine", [*QUICK, *map(slow, SLOW)])
def test_qemu_with(machine):
    assert_whole(record(*GZIP, flags=for_qemu((QUICK | SLOW)[machine])))


def test_ram_above_1_tib_holds_what_does_not_fit_below():
    fill = '$| = 1; $text = "a"; $text x= 150e6; index($text, "\\0") < 0 or die; print "\\n"; sleep'
    with recording(require("perl"), "-e", fill, flags=for_qemu(HIGH_RAM)):
        assert re.search(r"0000010000000000-0000010017ffffff .*ram", monitor("info mtree -f"))


@pytest.mark.full
def test_i440fx():
    with waiting_board("-M", "pc") as relay:
        assert_whole(record(*GZIP, flags=("--target", relay.tty)))


def waiting_disk():
    baretrace("image", "-o", "lab.img")
    return "lab.img"


def record_on_disk_boot(*words, **options):
    """The relay joins late: its pty would echo U-Boot's words, which stops the boot."""
    with board("-chardev", "socket,id=line,path=line,server=on,wait=off,logfile=console.log",
               "-serial", "chardev:line", "-drive", "format=raw,file=lab.img,if=virtio", *words,
               **options):
        wait_for_kernel_in_log()
        with Relay() as relay:
            return record(*GZIP, flags=("--target", relay.tty))


@pytest.mark.full
def test_five_level_paging_with_52_address_bits():
    make_awkward(waiting_disk(), "five-levels")
    assert_whole(record_on_disk_boot("-cpu", "max,phys-bits=52", "-debugcon", "file:firmware.log"))
    assert Path("firmware.log").read_text() == "left with five levels\n"


def test_u_boot():
    waiting_disk()
    assert_whole(record_on_disk_boot("-M", "pc", firmware=("-bios", installed(U_BOOT))))


def run_on_bochs(model, *command, habits=(), tables=(madt(0, 1), HPET), cpus=2, flags=()):
    baretrace("image", "-o", "lab.img", "--after", "poweroff", *flags, "--", *command)
    bochs_until_off(make_awkward("lab.img", *habits, tables=tables), model, cpus)
    return baretrace("pull", "--image", "lab.img", "console.log")


def test_bochs_in_the_x2apic_mode_that_its_firmware_left():
    assert assert_whole(run_on_bochs("tigerlake", *GZIP, habits=["x2apic"]))["x2apic"]
    assert info()["pmu"] == "none", "its CPUID lists counters, which do not count"


def test_bochs_keeps_avx512_registers_on_two_cpus_in_xapic_mode():
    result = run_on_bochs("corei7_skylake_x", small_program("wide_registers.c"), cpus=3,
                          tables=(madt(0, 1, 2), HPET), flags=("--cpus", 2))
    figures = info()
    assert result.stdout == b"40 signals, 40 rounds kept\n"
    assert (figures["complete"], figures["cpus"], figures["x2apic"]) == (True, 2, False)
    assert figures["samples"] > 0


@pytest.mark.full
def test_bochs_enters_x2apic_mode_for_a_wide_id():
    result = run_on_bochs("corei7_skylake_x", *GZIP, tables=(madt(0, 1, 300), HPET))
    assert assert_whole(result, ["APIC id 300: it does not answer"])["x2apic"]


@pytest.mark.full
def test_bochs_as_a_phenom():
    assert_whole(run_on_bochs("phenom_8650_toliman", *GZIP))


@pytest.mark.full
def test_bochs_as_a_ryzen_whose_second_tsc_lags_by_500_ticks():
    [warning] = assert_whole(run_on_bochs("ryzen", *GZIP, habits=["tsc-ahead"]),
                             ["time stamp counters differ"])["warnings"]
    assert 25_000 < int(re.search(r"(\d+) ns", warning)[1]) <= 50_000


@pytest.mark.full
def test_polled_uart_sends_at_the_lines_rate():
    """COM1's interrupt is said to arrive on a line where it does not. The clock is emulated.
    The line carries 11,520 bytes a second, and polls a millisecond apart would make 8,000."""
    Path("text").write_bytes(b"0123456789" * 4000)
    result = run_on_bochs("ryzen", small_program("copy_input.c"), "text",
                          tables=(madt(0, 1, moved_irqs=[(4, 20)]), HPET), flags=("-F", 0))
    log = Path("console.log").read_bytes()
    seconds = seconds_at_last("soft power off") - seconds_at_last("timer divide factor to 16")
    assert result.stdout == Path("text").read_bytes()
    assert 10_000 < len(log[log.index(b"{t1"):]) / seconds < 11_520
