"""A flashed image outlives the command that wrote it."""

import json
import lzma
import os
import re
import shutil
from pathlib import Path

import pytest

from board import (LOG, assert_sampled_three_paths, boot_until_off, small_program, waiting_board,
                   with_pmu)
from harness import BUILD, ROOT, baretrace, folded, info, record, require, run, workload

FETCHING = "fetching its kernel's symbols"
NO_CACHE = "/dev/null/cache"


@pytest.fixture
def later():
    """Runs a build with another kernel, on a machine that has never met this one."""
    os.mkdir("later")
    for name in "baretrace", "vdso.so":
        shutil.copy(BUILD / name, "later")
    notes = run("readelf", "-n", BUILD / "kernel.elf").stdout.decode()
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1])
    kernel = (BUILD / "kernel.elf").read_bytes()
    Path("later/kernel.elf").write_bytes(kernel.replace(build_id, build_id[::-1]))

    def command(*arguments, cache=Path("later/cache").resolve()):
        return run("later/baretrace", *arguments, env={"XDG_CACHE_HOME": str(cache)})
    return command


def scenes():
    return workload("scenes.c", "-static", "-g0", compiler="musl-gcc")


def kernel_frames():
    return {name for stack in folded() for name in stack if name.endswith("_[k]")}


@pytest.mark.full
def test_board_gives_its_kernels_symbols_once_over_a_damaged_line(later):
    with waiting_board() as line:
        job = ("record", "--target", line.tty, "--", scenes(), "read_zeros")
        assert FETCHING not in baretrace(*job).stderr
        line.damages = True
        for is_first in (True, False):
            assert (FETCHING in later(*job).stderr) == is_first
            report = later("report", cache=NO_CACHE)
            assert b"sys_read" in report.stdout and not report.stderr
    assert line.from_board.faults


@pytest.mark.full
def test_pt_of_another_builds_kernel_and_vdso_decodes_here_and_in_perf(later):
    with waiting_board(*with_pmu("intel:skylake")) as line:
        later("record", "--target", line.tty, "--pt=user,kernel", "--", scenes(), "read_clock")

    report = later("report", "--json", cache=NO_CACHE)
    found = {row["name"]: row["calls"] for row in json.loads(report.stdout)["events"][0]["rows"]}
    assert not report.stderr
    assert found["syscall_entry"] > 0
    assert sum(count for name, count in found.items() if "vdso_clock_gettime" in name) == 1001
    later("export", "--format", "perf", "--event", "intel_pt", "-o", "later.data", cache=NO_CACHE)
    assert not run(require("perf"), "script", "-i", "later.data", "--itrace=e").stdout


def test_log_gets_its_kernels_symbols_from_the_image_or_where_that_was_written(later):
    baretrace("image", "-o", "lab.efi", "--after", "poweroff", "--", scenes(), "read_zeros")
    boot_until_off(*LOG, "-kernel", "lab.efi")

    assert "pull --image" in later("pull", "console.log").stderr
    for flags, options in ((("--image", "lab.efi"), {}),
                           ((), {"cache": os.environ["XDG_CACHE_HOME"]})):
        assert "no symbols" not in later("pull", *flags, "console.log", **options).stderr
        assert b"sys_read" in later("report", cache=NO_CACHE).stdout


def test_image_of_format_1_takes_jobs_and_names_its_kernel():
    Path("kept.efi").write_bytes(lzma.decompress((ROOT / "tests/format1/lab.efi.xz").read_bytes()))
    with waiting_board(image="kept.efi") as line:
        record(small_program("three_paths.c"), 20000, flags=("--target", line.tty))
        assert_sampled_three_paths()
        record(scenes(), "read_zeros", flags=("--target", line.tty))
    assert info()["stacks_complete"] > info()["samples"] / 2  # by rules derived for musl
    assert {"syscall_entry_[k]", "sys_read_[k]"} <= kernel_frames()
