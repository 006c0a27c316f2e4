"""What `baretrace image` writes, and what firmware makes of it."""

import json
import os
import shutil
import struct
import time
from pathlib import Path

import pytest

from board import LOG, assert_sampled_three_paths, bake, boot_until_off, installed, small_program
from harness import baretrace, folded, record, require, run, slow

PARTITION = "lab.img@@1M"
DISK = ("-drive", "if=none,id=disk,format=raw,file=lab.img")
NVME = (*DISK, "-device", "nvme,serial=1,drive=disk")


def system_tool(name):
    return shutil.which(name) or installed(f"/usr/sbin/{name}")


def replace_boot_file(path):
    run("mcopy", "-o", "-i", PARTITION, path, "::/EFI/BOOT/BOOTX64.EFI")


def pull_log():
    return baretrace("pull", "--image", "lab.img", "console.log")


def test_disk_is_a_gpt_with_a_sound_efi_system_partition():
    bake("lab.img")
    checked = run(system_tool("sfdisk"), "--json", "lab.img")
    table = json.loads(checked.stdout)["partitiontable"]
    [partition] = table["partitions"]
    assert (table["label"], checked.stderr) == ("gpt", "")
    assert partition["type"] == "C12A7328-F81F-11D2-BA4B-00A0C93EC93B"

    disk = Path("lab.img").read_bytes()
    Path("fat").write_bytes(disk[512 * partition["start"]:][:512 * partition["size"]])
    assert b"32 bit entries" in run(system_tool("fsck.fat"), "-nv", "fat").stdout
    inside = run("mcopy", "-i", PARTITION, "::/EFI/BOOT/BOOTX64.EFI", "-").stdout
    assert inside == Path(bake("lab.efi")).read_bytes()


def test_same_input_gives_the_same_bytes(monkeypatch):
    Path("input").write_text("words")
    first = Path(bake("first.img", "--file", "input")).read_bytes()
    time.sleep(2.1)  # a step of FAT's clock
    Path("input").touch()
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    monkeypatch.setenv("SECRET_OF_THE_HOST", "xyzzy")
    assert Path(bake("second.img", "--file", "input")).read_bytes() == first
    assert b"xyzzy" not in first


def test_pe_file_suits_strict_firmware():
    image = Path(bake("lab.efi")).read_bytes()
    [header] = struct.unpack_from("<I", image, 0x3c)
    count, optional_size = struct.unpack_from("<H12xH", image, header + 6)
    assert struct.unpack_from("<II", image, header + 24 + 32) == (4096, 512)
    assert struct.unpack_from("<H", image, header + 24 + 70)[0] & 0x100, "NX_COMPAT"

    sections = list(struct.iter_unpack("<8s4I12xI",
                                       image[header + 24 + optional_size:][:40 * count]))
    writable_code = 0xa0000000
    assert sections[-1][0].rstrip(b"\0") == b".job"
    assert sections[-1][3] + sections[-1][4] == len(image)
    for name, _, address, _, _, flags in sections:
        assert address % 4096 == 0 and flags & writable_code != writable_code, name


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: os.symlink("pipe", path)])
def test_only_regular_files_are_written(make):
    os.mkfifo("pipe")
    make("lab.img")
    assert "not a regular file" in baretrace("image", "-o", "lab.img", status=125).stderr
    assert sorted(os.listdir()) == ["lab.img", "pipe"]


@pytest.mark.parametrize("words, complaint", [
    ([], "needs -o"),
    (["-o", "lab.iso"], ".img"),
    (["-o", "absent/lab.efi"], "No such file"),
    (["-o", "lab.efi", "-F", "99"], "without a program"),
    (["-o", "lab.efi", "--after", "reboot"], "without a program"),
    (["-o", "lab.efi", "--transport", "shm"], "needs a serial line"),
    (["-o", "lab.efi", "--uart", "com9"], "com1 to com4"),
    (["-o", "lab.efi", "--uart-clock", "1843200", "--baud", "921600"], "cannot make"),
    (["-o", "lab.efi", "--window", "4K@1G", "--", "true"], "1 MiB to 4 GiB"),
    (["-o", "lab.efi", "--transport", "shm", "--baud", "9600", "--", "true"], "no effect"),
])
def test_bad_options_get_one_line(words, complaint):
    [line] = baretrace("image", *words, status=125).stderr.splitlines()
    assert complaint in line
    assert not os.listdir()


@pytest.mark.parametrize("devices", [
    ("-device", "qemu-xhci", "-device", "usb-storage,drive=disk"),
    slow(("-device", "nvme,serial=1,drive=disk")),
    slow(("-device", "ide-hd,bus=ide.0,drive=disk")),
], ids=["usb", "nvme", "ahci"])
def test_disk_boots_from(devices):
    bake("lab.img", "--after", "poweroff")
    boot_until_off(*LOG, *DISK, *devices)
    pull_log()
    assert_sampled_three_paths()


@pytest.mark.full
def test_signed_image_boots_with_secure_boot_on():
    key = "/usr/share/ovmf/PkKek-1-snakeoil"
    run(require("openssl"), "rsa", "-in", installed(f"{key}.key"), "-passin", "pass:snakeoil",
        "-out", "key")
    signing = run(require("sbsign"), "--key", "key", "--cert", f"{key}.pem", "--output",
                  "signed.efi", bake("lab.efi", "--after", "poweroff"))
    assert "warning" not in signing.stderr
    shutil.copy(bake("lab.img", "--after", "poweroff"), "unsigned.img")
    replace_boot_file("signed.efi")
    shutil.copy(installed("/usr/share/OVMF/OVMF_VARS_4M.snakeoil.fd"), "variables")

    code = installed("/usr/share/OVMF/OVMF_CODE_4M.snakeoil.fd")
    boot_until_off(*LOG, "-M", "smm=on", "-global", "cfi.pflash01.secure=on",
                   "-drive", "if=none,id=first,format=raw,file=unsigned.img",
                   "-device", "nvme,serial=2,drive=first,bootindex=0",
                   *DISK, "-device", "nvme,serial=1,drive=disk,bootindex=1",
                   firmware=("-drive", f"if=pflash,format=raw,readonly=on,file={code}",
                             "-drive", "if=pflash,format=raw,file=variables"))
    assert b"Access Denied" in Path("console.log").read_bytes(), "the unsigned one is refused"
    pull_log()
    assert_sampled_three_paths()


def test_image_gives_the_symbols_of_a_program_that_is_gone():
    shutil.copy(small_program("three_paths.c"), "program")
    baretrace("image", "-o", "lab.img", "--after", "reboot", "--", "./program", 20000)
    boot_until_off(*LOG, *NVME)
    shutil.copy(small_program("fates.c"), "program")
    baretrace("pull", "console.log")
    assert not any("sixty" in stack for stack in folded())
    pull_log()
    assert_sampled_three_paths()


def test_files_from_adds_what_an_earlier_run_fetched():
    Path("notes").mkdir()
    Path("notes/one").write_text("found only at run time\n")
    command = (require("busybox"), "sh", "-c", "for f in notes/*; do read x <$f; echo $x; done")
    record(*command, flags=("-o", "earlier.data"))
    baretrace("image", "-o", "lab.img", "--after", "poweroff", "--files-from", "earlier.data",
              "--", *command)
    boot_until_off(*LOG, *NVME)
    assert pull_log().stdout == b"found only at run time\n"


@pytest.mark.full
def test_files_from_lets_python_use_its_compiled_modules():
    command = (require("/usr/bin/python3"), "-I", "-S", "-v", "-c", "print(6 * 7)")
    record(*command, flags=("-F", 0, "-o", "earlier.data"))
    baretrace("image", "-o", "lab.img", "-F", 0, "--after", "poweroff", "--files-from",
              "earlier.data", "--", *command)
    boot_until_off(*LOG, *NVME)
    result = pull_log()
    assert result.stdout == b"42\n" and "stale" not in result.stderr


def test_pull_names_a_refused_file_and_a_failing_status():
    Path("notes").mkdir()
    Path("notes/one").write_text("listed, and never read")
    record(require("busybox"), "ls", "notes", flags=("-o", "earlier.data"))
    baretrace("image", "-o", "lab.img", "--after", "poweroff", "--files-from", "earlier.data", "--",
              "busybox", "sh", "-c", "read x <notes/one")
    boot_until_off(*LOG, *NVME)
    messages = pull_log().stderr
    assert f"was refused {Path('notes/one').absolute()}" in messages
    assert "the program exited with status 1" in messages
