"""A board with counters, PT or IBS, played by the virtual PMU."""

import re
from pathlib import Path

import pytest

from board import LOG, boot_until_off, small_program, waiting_board, with_pmu
from harness import BUILD, baretrace, info, record, slow

LACKING = {"intel:skylake": "IBS", "amd:zen3": "Intel|Branch|Top-down|Second"}


def verdicts(console, **options):
    text = baretrace("self-test", "--target", console, **options).stdout.decode()
    return dict(re.findall(r"^(.*?) +(works|refused|FAILS) ", text, re.MULTILINE))


def counts(console):
    baretrace("stat", "--target", console, "-x,", "-o", "counts", "-e", "instructions:u,branches:u",
              "--", BUILD / "self-test.elf", 100000)
    return [int(count) for count in re.findall(r"(?m)^\d+", Path("counts").read_text())]


@pytest.mark.parametrize("profile", ["amd:zen3", slow("intel:skylake")])
def test_facilities_deliver_and_leave_nothing_behind(profile):
    with waiting_board(*with_pmu(profile)) as line:
        listed = baretrace("list", "--target", line.tty).stdout.decode()
        before = counts(line.tty)
        found = verdicts(line.tty)
        for fate, flags, status in (("fault", (), 139), ("spin", ("--timeout", 0.3), 124)):
            record(small_program("fates.c"), fate, status=status,
                   flags=("--target", line.tty, "-e", "branches,instructions", "-c", 50000, *flags))
        after = counts(line.tty)

    assert profile.split(":")[1] in listed and info()["pmu"] == "emulated"
    assert before == after and before == pytest.approx([200000, 100000], abs=100)
    assert {"Counter overflow", "Intel PT"} < set(found)
    assert found == {name: "refused" if re.search(LACKING[profile], name) else "works"
                     for name in found}
    assert not Path("violations").read_text()


def test_self_test_of_a_bare_board_tells_what_is_absent():
    with waiting_board("-M", "hpet=off") as line:
        found = verdicts(line.tty)
    assert (found["HPET NMI"], found["Counter overflow"]) == ("refused", "refused")
    assert found["PIT NMI"] == "works"


@pytest.mark.full
def test_image_with_vendor_events_runs_only_on_the_cpu_that_it_names():
    command = ("image", "-o", "lab.efi", "--after", "poweroff",
               "-e", "br_inst_retired.all_branches", "-c", 10007)
    program = ("--", BUILD / "self-test.elf", 1000000)
    assert "--cpu" in baretrace(*command, *program, status=125).stderr
    baretrace(*command, "--cpu", "skylake", *program)

    boot_until_off(*LOG, "-kernel", "lab.efi", *with_pmu("intel:skylake"))
    baretrace("pull", "console.log")
    assert info()["samples"] == pytest.approx(1000000 // 10007, abs=3)

    boot_until_off(*LOG, "-kernel", "lab.efi", *with_pmu("intel:broadwell"))
    assert "this processor is broadwell" in baretrace("pull", "console.log").stderr
    assert not info()["samples"]
