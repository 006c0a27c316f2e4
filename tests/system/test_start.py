"""Machines that do not start, and what `auto` does about it."""

import os
import re
import sys
from pathlib import Path

import pytest

import stand_in_qemu
from board import SOCKET, Relay, board
from harness import BUILD, baretrace, info, record, run
from live import finish, spinning
from qemu_machine import chosen_firmware, chosen_qemu

UP_TO_THE_TPM = 2**32 - 0xfed40000


@pytest.fixture
def stand_in():
    """Gives an environment for the faults that it is called with."""
    script = Path("bin/qemu-system-x86_64")
    script.parent.mkdir()
    script.write_text(f'#!/bin/sh\nexec {sys.executable} -BS {stand_in_qemu.__file__} '
                      f'{chosen_qemu()} "$@"\n')
    script.chmod(0o755)

    # Emulation has to meet KVM's time limit here. A ROM that covers the TPM's address spares the
    # firmware a wait that is over half of its time.
    Path("rom").write_bytes(Path(chosen_firmware()).read_bytes().rjust(UP_TO_THE_TPM, b"\xff"))
    environment = os.environ | {
        "PATH": f"{script.parent.resolve()}:{os.environ['PATH']}", "BARETRACE_QEMU": "",
        "BARETRACE_FIRMWARE": os.path.abspath("rom"), "XDG_CACHE_HOME": os.path.abspath("cache")}
    return lambda kvm="", tcg="": environment | {"FAULT_UNDER_KVM": kvm, "FAULT_UNDER_TCG": tcg}


def kvm_boots():
    """The command lines that have asked for KVM since the last call."""
    lines = Path("qemu.log").read_text().splitlines()
    os.remove("qemu.log")
    return [line for line in lines if "-accel kvm" in line]


def succeeds_under(machine, environment, *flags):
    result = record(BUILD / "self-test.elf", 1, flags=flags, env=environment)
    assert (info()["complete"], info()["machine"]) == (True, machine), result.stderr
    return result.stderr


@pytest.mark.parametrize("fault, cause, warnings", [
    ("hang", r"it hung for .* in the kernel's start-up", 1),
    ("internal error", "KVM internal error", 0),
    pytest.param("panic", "Panic: .*invalid instruction", 1, marks=pytest.mark.full),
    ("no timers", "no timer's NMI arrives", 1),
])
def test_kvm_that_fails_its_trial_is_tried_once(stand_in, fault, cause, warnings):
    for is_first in True, False:
        messages = succeeds_under("tcg", stand_in(kvm=fault))
        assert re.search(rf"KVM does not work here \(.*{cause}.*; using emulation", messages)
        assert messages.count("warning: KVM") == warnings * is_first
        assert len(kvm_boots()) == is_first


@pytest.mark.full
def test_kvm_that_fails_after_its_trial_gives_way_to_emulation(stand_in):
    assert "using KVM" in succeeds_under("kvm", stand_in())
    assert len(kvm_boots()) == 2

    messages = succeeds_under("tcg", stand_in(kvm="panic"))
    assert re.search("warning: .*under KVM .*Panic: invalid instruction.*emulation", messages)
    assert len(kvm_boots()) == 1 and info("baretrace.data.old")["machine"] == "kvm"
    assert "warning: " not in succeeds_under("tcg", stand_in(kvm="panic")) and not kvm_boots()

    refusal = record("true", flags=["--machine", "kvm"], env=stand_in(kvm="panic"), status=125)
    assert "invalid instruction" in refusal.stderr and refusal.stderr.count("\n") == 1


def test_kvm_is_set_up_to_measure(stand_in):
    with spinning(env=stand_in()) as process:
        masks = [os.sched_getaffinity(int(thread))
                 for thread in os.listdir(f"/proc/{process.qemu}/task")]
        masks.append(os.sched_getaffinity(process.pid))
        process.terminate()
        messages = finish(process)[1]
    words = set(re.split("[ ,]", kvm_boots()[-1]))
    assert {"host-cache-info=on", "host-phys-bits-limit=46",
            "kvm-pit.lost_tick_policy=discard"} < words
    if "are not pinned" not in messages:    # this host has one CPU, or other tests hold them
        assert [mask for mask in masks if info()["host_cpu_of_cpu_0"] in mask] == [
            {info()["host_cpu_of_cpu_0"]}]

    too_fast = record("true", flags=["--timer", "pit", "-F", 5001], env=stand_in(), status=125)
    assert "at most 5000" in too_fast.stderr

    # Emulation has no counters, like KVM on a hybrid processor.
    counted = baretrace("stat", "-e", "instructions:u", "--cold-boot", "true", env=stand_in())
    assert "KVM offers no counters here; using the virtual PMU" in counted.stderr
    assert not kvm_boots()


def test_real_qemu_knows_the_options_for_kvm():
    known = b"".join(run(chosen_qemu(), "-device", f"{device},help").stdout
                     for device in ("host-x86_64-cpu", "kvm-pit"))
    for name in b"host-cache-info", b"host-phys-bits-limit", b"lost_tick_policy":
        assert name + b"=<" in known


@pytest.mark.parametrize("fault, cause", [
    ("panic", "it halted, having said: Panic: .*invalid instruction.* at 0x{clock_init:x}"),
    ("huge kernel", "The firmware has too little memory for the kernel"),
    ("reset", "the machine reset or powered off, in the kernel's start-up"),
    ("no application", "the firmware did not run the image"),
])
def test_failed_start_under_emulation_names_its_cause(stand_in, fault, cause):
    Path("baretrace.data").write_text("earlier")
    result = record("true", flags=["--machine", "tcg", "--cold-boot"], env=stand_in(tcg=fault),
                    status=125, timeout=200)
    cause = cause.format(clock_init=stand_in_qemu.kernel_address("clock_init"))
    assert re.fullmatch(f"baretrace: the machine did not start: .*{cause}.*\n", result.stderr)
    assert Path("baretrace.data").read_text() == "earlier"


@pytest.mark.parametrize("fault, message", [
    ("no ivshmem", "this QEMU has no ivshmem; using the UART"),
    ("no window", "warning: No memory window"),
])
def test_without_a_window_the_uart_serves(stand_in, fault, message):
    assert message in succeeds_under("tcg", stand_in(tcg=fault), "--machine", "tcg", "--cold-boot")
    assert info()["transport"] == "serial"


@pytest.mark.parametrize("version", ["6.2.0", "7.1.0", "10.1.2", "11.0.50"])
def test_virtual_pmu_refuses_a_qemu_by_its_version(stand_in, version):
    for flags in ["--machine", "intel"], ["-e", "branches"]:
        result = record("true", flags=flags, status=125,
                        env=stand_in(kvm="internal error", tcg=f"version {version}"))
        assert f"is QEMU {version.rpartition('.')[0]}, and the virtual PMU needs" in result.stderr
    assert "-plugin" not in Path("qemu.log").read_text()


def test_board_that_panics_before_it_has_a_link_says_so_on_its_console():
    baretrace("image", "-o", "lab.efi")
    stand_in_qemu.spoil("lab.efi", "panic")
    with board(*SOCKET, "-kernel", "lab.efi"), Relay() as line:
        result = record("true", flags=["--target", line.tty], status=125, timeout=200)
    assert re.search("the board said: Panic: .*invalid instruction", result.stderr)
    assert re.search(rb"baretrace halted: Panic: .*\r\nrip ffffffff8", line.from_board.carried)
    Path("console.log").write_bytes(line.from_board.carried)
    assert "the board said: Panic" in baretrace("pull", "console.log", status=125).stderr
