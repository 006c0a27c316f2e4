"""The file that `self-test -o` writes for a bug report."""

import lzma
import re
from pathlib import Path

import pytest

from board import waiting_board
from harness import ROOT, baretrace

KEY = b"AAAAA-BBBBB-CCCCC-DDDDD-EEEEE"


def sections():
    """The file's parts, each as its heading and its text."""
    text = Path("report").read_text()
    assert text.startswith("baretrace self-test, file format 1\n")
    return re.findall(r"(?m)^(\[.*)\n((?:(?!\[).*\n)*)", text)


def section(heading):
    return "".join(text for title, text in sections() if title.startswith(heading))


def bytes_in(text):
    return bytes.fromhex("".join(re.findall(r"(?m)^ ((?: \w\w)+) +\|", text)))


def test_board_is_described_without_its_secrets():
    Path("key").write_bytes(KEY)
    secrets = [word for name in ("MSDM", "SLIC", "iBFT", "OEM1")
               for word in ("-acpitable", f"sig={name},data=key")]
    with waiting_board("-smp", 3, "-cpu", "max,hypervisor=off", *secrets) as line:
        result = baretrace("self-test", "--target", line.tty, "-o", "report")

    shown = result.stdout.decode().replace(line.tty, "CONSOLE")
    assert section("[results]").split() == shown.split() and "works" in shown
    assert line.tty not in Path("report").read_text()
    assert "TSC is not invariant" in section("[alarms]") and "not invariant" in result.stderr
    assert [title.partition(":")[0] for title, _ in sections() if title.startswith("[cpuid]")] == [
        "[cpuid] seen on 3 CPUs"]

    tables = {title.split()[1]: bytes_in(text) for title, text in sections() if "[acpi]" in title}
    assert set(tables) == {"APIC", "FACP", "HPET", "MCFG", "WAET"}
    for table in tables.values():
        assert int.from_bytes(table[4:8], "little") == len(table) and sum(table) % 256 == 0
    assert KEY not in bytes_in(section("[")) + line.from_board.carried

    ranges = re.findall(r"(?m)^ +\w+ +(\w+) .*\((?!reserved|device)", section("[memory map]"))
    assert 250 << 20 < 4096 * sum(int(pages, 16) for pages in ranges) <= 256 << 20


@pytest.mark.full
def test_board_with_an_old_image_gives_what_it_can():
    Path("kept.efi").write_bytes(lzma.decompress((ROOT / "tests/format1/lab.efi.xz").read_bytes()))
    with waiting_board(image="kept.efi") as line:
        result = baretrace("self-test", "--target", line.tty, "-o", "report")
    assert "report lacks the ACPI tables" in result.stderr and "too old" in section("[missing]")
    assert "works" in section("[results]") and section("[cpuid]") and not section("[acpi]")


def test_file_is_written_when_no_machine_starts():
    baretrace("self-test", "--machine", "tcg", "--qemu-arg=-frobnicate", "-o", "report", status=125)
    assert "FAILS" in section("[results]") and "-frobnicate" in section("[messages]")
    assert section("[missing]")


def test_file_that_cannot_be_written_is_refused_at_once():
    result = baretrace("self-test", "-o", "nowhere/report", status=125)
    assert "nowhere/report" in result.stderr and not result.stdout


@pytest.mark.full
def test_check_that_overruns_fails_and_both_kinds_of_core_are_described():
    baretrace("self-test", "--machine", "intel:alderlake", "--timeout", "1ms", "-o", "report",
              status=1)
    assert re.search("Intel PT +FAILS +it had not ended after", section("[results]"))
    assert sorted(re.findall(r"0000001a 00  (..)", section("[cpuid]"))) == ["20", "40"]
