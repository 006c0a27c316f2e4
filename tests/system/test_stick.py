"""`image --to-stick`: a PC with no serial port writes its trace to the stick that it booted."""

import re
import subprocess
import time
from pathlib import Path

import pytest

from board import assert_sampled_three_paths, bake, board, installed, wait_until, with_pmu
from harness import BUILD, TIME_LIMIT, baretrace, folded, info, require, slow
from monitor import SOCKET, monitor

U_BOOT = "/usr/lib/u-boot/qemu-x86_64/u-boot.rom"
MIB = 1 << 20
PARTITION = "stick.img@@1M"
DRIVE = "format=raw,file=stick.img,if=none,id=stick"
PORTS = {
    "xHCI": ("-device", "qemu-xhci", "-device", "usb-storage,drive=stick"),
    "EHCI": ("-device", "usb-ehci", "-device", "usb-storage,drive=stick"),
    "SATA": ("-device", "ide-hd,drive=stick"),
    "U-Boot": ("-M", "pc", "-device", "virtio-blk-pci,drive=stick"),
}
TO_STICK = ("--to-stick=8M", "--after", "poweroff")


def pc(*words, port="xHCI", drive=DRIVE, serial="none"):
    firmware = None
    if port == "U-Boot":  # it takes a missing UART for a key that is held down, and does not boot
        firmware, serial = ("-bios", installed(U_BOOT)), "null"
    return board("-smp", "4", "-serial", serial, "-drive", drive, *PORTS[port], *words,
                 firmware=firmware)


def boot(*words, **options):
    with pc(*words, **options) as machine:
        assert machine.wait(TIME_LIMIT) == 0


def make_stick(*flags, **options):
    bake("stick.img", *TO_STICK, *flags, **options)


def mtools(tool, *words):
    return subprocess.run([require(tool), "-i", PARTITION, *words], check=True, text=True,
                          capture_output=True).stdout


def outside_partition():
    disk = Path("stick.img").read_bytes()
    return disk[:MIB] + disk[-MIB:]


def assert_clean():
    Path("partition").write_bytes(Path("stick.img").read_bytes()[MIB:-MIB])
    check = subprocess.run([installed("/usr/sbin/fsck.fat"), "-n", "partition"], text=True,
                           capture_output=True)
    assert check.returncode == 0, check.stdout


def fill_stick(leave):
    free = int(re.search(r"([\d ]+) bytes free", mtools("mdir"))[1].replace(" ", ""))
    Path("filler").write_bytes(bytes(free - leave))
    mtools("mcopy", "filler", "::")


def wait_for_program():
    wait_until(lambda: Path(SOCKET).exists() and "CPL=3" in monitor("info registers -a"))


def refusal(**options):
    log = Path("console.log")
    with pc(serial=f"file:{log}", **options):
        wait_until(lambda: log.exists() and b"Press a key" in log.read_bytes())
    return log.read_text(errors="replace")


@pytest.mark.parametrize("port", ["xHCI", *map(slow, ["EHCI", "SATA", "U-Boot"])])
def test_samples_come_back_on_the_stick(port):
    make_stick("--cpus", 3)
    assert "holds no run" in baretrace("pull", "stick.img", status=125).stderr
    before = outside_partition()
    boot(port=port)
    assert_clean()
    assert outside_partition() == before

    Path("mounted").mkdir()
    mtools("mcopy", "-s", "::*", "mounted")
    for stick in ("stick.img", "partition", "mounted"):
        baretrace("pull", stick)
        assert_sampled_three_paths()
        assert (info()["cpus"], info()["transport"]) == (3, "stick")


@pytest.mark.full
@pytest.mark.parametrize("port", PORTS)
def test_pt_comes_back_on_the_stick(port):
    turns = 100000
    baretrace("image", "-o", "stick.img", *TO_STICK, "--cpus", 3, "--pt", "--",
              BUILD / "self-test.elf", turns)
    boot(*with_pmu("intel:skylake"), port=port)
    assert_clean()
    baretrace("pull", "stick.img")
    assert (info()["complete"], info()["cpus"]) == (True, 3)
    executed = 9 + 7 * len(str(turns)) + 2 * turns  # by the program's source
    assert sum(folded().values()) == executed


@pytest.mark.full
def test_full_stick_keeps_the_start_and_the_totals():
    lines = 400000
    baretrace("image", "-o", "stick.img", *TO_STICK, "--", require("busybox"), "seq", lines)
    fill_stick(leave=2 * MIB)
    boot()
    assert_clean()
    pulled = baretrace("pull", "stick.img")
    written = "".join(f"{number}\n" for number in range(1, lines + 1)).encode()
    kept, lost = map(int, re.search(r"stick was full: .* first (\d+) KiB .* the (\d+) KiB",
                                    " ".join(pulled.stderr.split())).groups())
    assert len(pulled.stdout) > MIB // 4 and written.startswith(pulled.stdout.rstrip())
    assert kept < 2048 and (kept + lost) * 1024 > len(written)
    assert info()["exit_status"] == 0 and info()["samples_lost"] > 0


@pytest.mark.full
@pytest.mark.parametrize("port", ["xHCI", "U-Boot"])
def test_power_cut_during_the_job_leaves_the_stick_clean(port):
    make_stick(rounds=2000000000)
    with pc("-qmp", f"unix:{SOCKET},server=on,wait=off", port=port):
        wait_for_program()
    assert_clean()
    assert "RUN00001.BTR holds no trace" in baretrace("pull", "stick.img", status=125).stderr


@pytest.mark.full
def test_panic_reaches_the_stick():
    make_stick(rounds=2000000000)
    with pc("-qmp", f"unix:{SOCKET},server=on,wait=off"):
        wait_for_program()
        monitor("mce 1 1 0xbe00000000000000 5 0 0")
        wait_until(lambda: "machine check" in baretrace("pull", "stick.img", status=None).stderr)


@pytest.mark.full
@pytest.mark.parametrize("machine", ["-smp 1", "-m 5G", "-m 192M"])
def test_other_pcs(machine):
    bake("stick.img", "--to-stick", "--after", "poweroff")
    boot(*machine.split())
    assert_clean()
    baretrace("pull", "stick.img")
    assert_sampled_three_paths()


@pytest.mark.full
def test_earlier_runs_are_kept():
    make_stick()
    boot()
    boot()
    mtools("mdel", "::RUN00001.BTR")
    boot()
    assert sorted(re.findall(r"RUN\d+", mtools("mdir"))) == ["RUN00002", "RUN00003"]
    baretrace("pull", "stick.img")
    assert_sampled_three_paths()
    assert Path("baretrace.data.2").exists() and not Path("baretrace.data.3").exists()
    assert_clean()


@pytest.mark.full
def test_stick_that_cannot_be_written_is_found_before_the_job():
    make_stick()
    assert "cannot be written" in refusal(drive=DRIVE + ",readonly=on")


@pytest.mark.full
def test_partition_without_the_mark_is_left_alone():
    make_stick()
    mtools("mdel", "::BARETRACE.TXT")
    assert "writes only to a partition" in refusal()
    assert "RUN" not in mtools("mdir")


@pytest.mark.full
def test_stick_with_no_room_is_found_before_the_job():
    make_stick()
    fill_stick(leave=100000)
    assert "The stick is full" in refusal()


@pytest.mark.full
def test_self_test_comes_back_on_the_stick():
    baretrace("self-test", "--to-stick", "-o", "stick.img")

    def has_passed():
        time.sleep(3)
        result = baretrace("self-test", "--from", "stick.img", "-o", "report.txt", status=None)
        return result.returncode == 0 and result

    with pc(*with_pmu("intel:skylake")):
        result = wait_until(has_passed)
    found = dict(re.findall(r"(?m)^(.*?) +(works|refused|FAILS) ", result.stdout.decode()))
    assert {"Counter overflow", "Intel PT", "IBS op"} < set(found)
    assert found == {name: "refused" if "IBS" in name else "works" for name in found}
    report = Path("report.txt").read_text()
    assert "[acpi]" in report and "[memory map]" in report and "[missing]" not in report


@pytest.mark.full
def test_each_job_of_a_list_is_written():
    make_stick("--job", "--cpus 1", "--job", "--cpus 3")
    boot()
    assert_clean()
    baretrace("pull", "stick.img")
    traces = [info(f"baretrace.data.job{number}") for number in (1, 2)]
    assert [(trace["complete"], trace["cpus"]) for trace in traces] == [(True, 1), (True, 3)]
    assert "no check of" in baretrace("self-test", "--from", "stick.img", status=125).stderr


@pytest.mark.parametrize("words, complaint", [
    (("image", "-o", "a.img", "--to-stick"), "without a program"),
    (("image", "-o", "a.img", "--to-stick", "--baud", 9600, "true"), "no effect with --to-stick"),
    (("image", "-o", "a.img", "--to-stick=5G", "true"), "--to-stick"),
    (("image", "-o", "a.efi", "--to-stick=8M", "true"), "no effect on an .efi"),
    (("self-test", "--to-stick"), "needs -o OUT.img"),
    (("self-test", "--from", ".", "--machine", "tcg"), "no effect with --from"),
    (("self-test", "--from", "."), "of a stick"),
    (("pull", "."), "is a folder"),
])
def test_misuse_is_named(words, complaint):
    assert complaint in baretrace(*words, status=125).stderr
