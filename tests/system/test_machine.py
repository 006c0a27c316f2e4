"""Choosing and starting the machine."""

import os
import re
from pathlib import Path

import pytest

from harness import folded, info, record, workload
from live import finish, spinning, started
from qemu_machine import chosen_qemu


def qemu_wrapper(prelude=""):
    """An environment in which each QEMU command line is logged to qemu.log."""
    qemu = chosen_qemu()
    Path("qemu").write_text(f'#!/bin/sh\necho "$*" >> qemu.log\n{prelude}\nexec {qemu} "$@"\n')
    os.chmod("qemu", 0o755)
    return os.environ | {"BARETRACE_QEMU": "./qemu", "XDG_CACHE_HOME": os.path.abspath("cache")}


def boots():
    """How QEMU was started since the last call."""
    lines = Path("qemu.log").read_text().splitlines()
    os.remove("qemu.log")
    return ["resumed" if "-incoming" in line else "saved" if "stub.efi" in line else "cold"
            for line in lines]


@pytest.mark.full
def test_saved_machine_is_shared_replaced_when_damaged_and_kept_within_bounds():
    environment = qemu_wrapper()
    cache = Path("cache/baretrace")
    cache.mkdir(parents=True)
    for age in 1, 2, 3:
        with open(cache / f"machine-{age}", "w") as old:
            old.truncate(400 << 20)
        os.utime(old.name, (1000 - age,) * 2)

    def echo(trace):
        return started("record", "--machine", "tcg", "-o", trace, "echo", trace, env=environment)

    with echo("a") as first, echo("b") as second:
        assert (first.stdout.read(), second.stdout.read()) == (b"a\n", b"b\n")
        assert finish(first)[0] == finish(second)[0] == 0
    assert boots().count("resumed") == 2
    assert not (cache / "machine-3").exists() and (cache / "machine-2").exists()

    record("true", flags=["--machine", "tcg", "--transport", "serial"], env=environment)
    assert boots() == ["resumed"]

    (state,) = cache.glob("machine-" + "?" * 32)
    with open(state, "r+b") as file:
        file.seek(state.stat().st_size // 2)
        file.write(b"damage")
    record("true", flags=["--machine", "tcg"], env=environment)
    assert boots() == ["saved", "resumed"]


@pytest.mark.parametrize("flags, cache", [
    (["--cold-boot"], "cache"),
    pytest.param([], "/dev/null/cache", marks=pytest.mark.full),
    pytest.param(["--qemu-arg=-device", "--qemu-arg=pci-testdev"], "cache", marks=pytest.mark.full),
])
def test_firmware_can_start_the_image_itself(flags, cache):
    environment = qemu_wrapper() | {"XDG_CACHE_HOME": os.path.abspath(cache)}
    result = record("echo", "cold", flags=["--machine", "tcg", *flags], env=environment)
    assert result.stdout == b"cold\n" and boots() == ["cold"]


@pytest.mark.full
def test_firmware_can_come_in_two_parts():
    code = "/usr/share/OVMF/OVMF_CODE_4M.fd"
    if not os.path.exists(code):
        pytest.skip(f"there is no {code}")
    record("true", flags=["--cold-boot"], env=os.environ | {"BARETRACE_FIRMWARE": code})


def test_auto_says_what_it_chose():
    messages = record("true").stderr
    assert ("using KVM" in messages) != ("using emulation" in messages)
    assert info()["complete"]


@pytest.mark.violates
def test_violations_are_printed_and_kept_in_the_trace():
    environment = qemu_wrapper("""report=$(echo "$*" | sed -n 's/.*,report=\\([^, ]*\\).*/\\1/p')
        [ -z "$report" ] || printf 'violation cpu=0: %s\\n' first second >$report""")
    result = record("true", flags=["--machine", "amd"], env=environment)
    assert "cpu=0: first" in result.stderr and "cpu=0: second" in result.stderr
    assert info()["vpmu_violations"] == 2 and info()["pmu"] == "emulated"


@pytest.fixture
def kvm():
    result = record("true", flags=["--machine", "kvm"], status=None)
    if "KVM does not work here" in result.stderr:
        pytest.skip(result.stderr.strip())
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("transport", ["shm", "serial"])
def test_kvm_samples_a_program(kvm, transport):
    record(workload("three_paths.c"), "20000", flags=["--machine", "kvm", "--transport", transport])
    assert info()["complete"] and info()["pmu"] != "emulated"
    assert folded().most_common(1)[0][0][-2:] == ("sixty", "burn")


def test_kvm_pins_each_cpu_apart(kvm):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("one host CPU")
    with spinning("--machine", "kvm") as process:
        masks = [os.sched_getaffinity(int(thread))
                 for thread in os.listdir(f"/proc/{process.qemu}/task")]
        process.terminate()
        if "are not pinned" in finish(process)[1]:
            pytest.skip("other runs hold the host's CPUs")
    assert len({min(mask) for mask in masks if len(mask) == 1}) == 2


def test_cpu_list_gives_the_program_that_many():
    assert record("nproc", flags=["--cpus", "0,2-3"]).stdout == b"3\n"


@pytest.mark.parametrize("count, cores", [(2, [0, 1]), (3, [0, 1, 0])])
def test_program_gets_whole_cores_before_their_siblings(count, cores):
    three_cores = ["--qemu-arg=-smp", "--qemu-arg=6,sockets=1,cores=3,threads=2", "--qemu-arg=-cpu",
                   "--qemu-arg=max,vendor=GenuineIntel"]
    text = record("cat", "/proc/cpuinfo", flags=["--machine", "tcg", "--cpus", count, *three_cores])
    assert [int(core) for core in re.findall(rb"core id\s+: (\d+)", text.stdout)] == cores


def test_memory_too_small_for_the_job_is_refused():
    with open("large", "w") as file:
        file.truncate(40 << 20)
    result = record("true", flags=["--memory", "64M", "--file", "large"], status=125)
    assert "--memory 64 MiB is too little" in result.stderr


def test_seed_decides_the_random_bytes():
    def draw(seed):
        return record("head", "-c16", "/dev/urandom", flags=["--seed", seed]).stdout

    assert draw("1") == draw("0x1") != draw("2")
