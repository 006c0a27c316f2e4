"""One image boots and samples on whatever machine it meets, and finds its line there."""

import re
import struct
import subprocess
from pathlib import Path

import pytest

from board import (LOG, assert_sampled_three_paths, bake, board, boot_until_off, small_program,
                   wait_for_kernel_in_log, wait_until)
from firmware import HARDWARE_REDUCED_FADT, HPET, madt, make_awkward
from harness import baretrace, info, slow
from monitor import monitor, recording

CONSOLE = ("-chardev", "file,id=console,path=console.log")
ODD_PORT = ("-serial", "null", *CONSOLE, "-device", "isa-serial,iobase=0x240,irq=5,chardev=console")
PORT_0X240 = struct.pack("<4BQ", 1, 8, 0, 1, 0x240)
TABLES = {
    "SPCR": struct.pack("<B3x12sBBIB", 0, PORT_0X240, 1, 5, 0, 7).ljust(44, b"\0"),
    "DBG2": struct.pack("<II", 44, 1) + struct.pack("<BHB4H2H2x2H12sI2s", 0, 40, 1, 2, 38, 0, 0,
                                                    0x8000, 0, 22, 34, PORT_0X240, 8, b"."),
}
DISK = ("-drive", "format=raw,file=lab.img,if=virtio")
ALARM_COLOUR = bytes([0xff, 0x60, 0x60])


def boots_and_samples(*words, flags=()):
    boot_until_off("-kernel", bake("lab.efi", "--after", "poweroff", *flags), *words)
    baretrace("pull", "console.log")
    assert_sampled_three_paths()


MACHINES = {
    "no PIT": (*LOG, "-M", "pit=off"),
    "no HPET": (*LOG, "-M", "hpet=off"),
    "neither timer, on one CPU": (*LOG, "-M", "pit=off,hpet=off", "-smp", "1"),
    "one CPU": (*LOG, "-smp", "1"),
    "COM2 only": (*CONSOLE, "-device", "isa-serial,index=1,chardev=console"),
    "PCI UART only": (*CONSOLE, "-device", "pci-serial,chardev=console"),
    "128 MiB": (*LOG, "-m", "128M"),
    "8 GiB": (*LOG, "-m", "8G"),
    "unknown CPU": (*LOG, "-cpu", "qemu64,vendor=NobodyKnows!,family=42,model=99"),
    "CPUID cut short": (*LOG, "-cpu", "max,vendor=GenuineIntel,level=2"),
    "i440FX with a display": (*LOG, "-M", "pc", "-device", "VGA"),
}
QUICK = ["neither timer, on one CPU", "PCI UART only", "unknown CPU"]


@pytest.mark.parametrize("machine", [name if name in QUICK else slow(name) for name in MACHINES])
def test_boots_and_samples_with(machine):
    """All but the last have no display."""
    boots_and_samples(*MACHINES[machine])


@pytest.mark.full
@pytest.mark.parametrize("table", TABLES)
def test_uart_of_an_acpi_table_goes_before_com1(table):
    Path("table").write_bytes(TABLES[table])
    boots_and_samples(*ODD_PORT, "-acpitable", f"sig={table},rev=2,data=table")


@pytest.mark.full
def test_named_uart_gets_the_divisor_for_its_clock():
    boots_and_samples(*ODD_PORT, "-trace", "serial_update_parameters", "-D", "uart.log",
                      flags=("--uart", "io:0x240", "--uart-clock", "144M", "--baud", "3M"))
    # 144 MHz / (16 * 3 Mbaud) is 3, and QEMU's own clock makes 115200 / 3 of that.
    assert re.findall(r"baudrate=(\d+)", Path("uart.log").read_text())[-1] == "38400"


@pytest.mark.full
@pytest.mark.parametrize("irq, is_used", [(4, True), (5, False)])
def test_uart_is_polled_unless_its_interrupt_arrives(irq, is_used):
    """COM1 belongs on IRQ 4. Its register 1 says which interrupts are wanted."""
    boots_and_samples(*CONSOLE, "-device", f"isa-serial,index=0,irq={irq},chardev=console",
                      "-trace", "serial_write", "-D", "uart.log")
    wanted = re.findall(r"addr 0x01 val 0x(\w+)", Path("uart.log").read_text())
    assert bool(int(wanted[-1], 16)) == is_used


def test_screen_tells_of_a_missing_uart_with_two_displays():
    """The firmware's first output then copies to both, and has no frame buffer."""
    def shows_alarm():
        machine.stdin.write(b"screendump screen.ppm\n")
        machine.stdin.flush()
        return Path("screen.ppm").exists() and ALARM_COLOUR in Path("screen.ppm").read_bytes()

    with board("-kernel", bake("lab.efi"), "-device", "VGA", "-device", "bochs-display",
               "-monitor", "stdio", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as machine:
        wait_until(shows_alarm)


def boot_awkwardly(*habits, tables=(), words=()):
    make_awkward(bake("lab.img", "--after", "poweroff"), *habits, tables=tables)
    boot_until_off(*LOG, *DISK, *words)
    baretrace("pull", "--image", "lab.img", "console.log")
    assert_sampled_three_paths()
    return info()


@pytest.mark.full
def test_stale_memory_map_key_and_five_level_paging():
    boot_awkwardly("stale-keys", "five-levels", words=("-debugcon", "file:firmware.log"))
    assert Path("firmware.log").read_text() == 3 * "stale key\n" + "left with five levels\n"


@pytest.mark.full
def test_second_cpu_starts_in_low_memory_that_the_firmware_gives_up_last():
    figures = boot_awkwardly("borrows-low-memory")
    assert figures["service_cpu"] and not figures["warnings"]


@pytest.mark.full
def test_cpu_with_no_low_memory_to_start_in_is_told_of():
    figures = boot_awkwardly("keeps-low-memory")
    [warning] = figures["warnings"]
    assert "1 of 2 CPUs" in warning and "640 KiB" in warning and not figures["service_cpu"]


def test_doubtful_board_runs_says_what_is_wrong_and_powers_off_through_uefi():
    """QEMU's TSC is not invariant, which only a hypervisor is forgiven."""
    figures = boot_awkwardly(
        tables=(madt(0, 1, 300, checksum_error=1), HPET, HARDWARE_REDUCED_FADT),
        words=("-cpu", "max,hypervisor=off,x2apic=off"))
    checksum, tsc, cpus = figures["warnings"]
    assert figures["service_cpu"] and "APIC has a wrong checksum" in checksum
    assert "not invariant" in tsc
    assert "1 of 3 CPUs" in cpus and "id 300: it needs x2APIC" in cpus


def test_interrupts_that_lead_to_smm_stay_live():
    make_awkward(bake("lab.img", rounds=1), "smm-interrupts")
    with board(*LOG, *DISK, "-qmp", "unix:monitor.sock,server=on,wait=off"):
        wait_for_kernel_in_log()
        entries = [re.search(r"LVTTHMR\s+(\w+)", monitor(f"info lapic {cpu}")) for cpu in (0, 1)]
        entries.append(re.search(r"pin 23 +(\w+)", monitor("info pic")))
    assert [int(entry[1], 16) for entry in entries] == [0x200] * 3


def test_machine_check_names_its_bank():
    """The status says: valid, uncorrected, enabled, with an address, a memory controller's read."""
    with recording(small_program("spin_forever.c"), flags=("--machine", "tcg")) as process:
        monitor("mce 0 4 0xb40000000000009f 0x5 0x12345000 0")
        errors = process.communicate()[1]
    assert process.returncode == 125
    assert "(vector 18), bank 4 status 0xb40000000000009f address 0x12345000" in errors
