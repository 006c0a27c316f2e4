"""What a program can see of Linux. The expected output is that of Linux itself."""

import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness import info, record, run, workload


def same_as_on_linux(source, *flags, compiler="gcc", least_lines=20):
    program = workload(source, "-pthread", compiler=compiler)
    outputs = []
    for launch in (run, lambda *command, **options: record(
            *command, flags=("-o", "../baretrace.data", *flags), **options)):
        shutil.rmtree("scratch", ignore_errors=True)
        os.makedirs("scratch/folder")
        Path("scratch/given").write_text("given text")
        Path("scratch/folder/inner").write_text("inner text")
        outputs.append(launch(program, cwd="scratch").stdout.decode().splitlines())
    assert len(outputs[0]) >= least_lines
    assert outputs[1] == outputs[0]
    assert info()["unsupported_syscalls"] == []


@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
def test_files_behave_as_on_linux(compiler):
    same_as_on_linux("surface_files.c", compiler=compiler)
    assert Path("scratch/given").read_text() == "given text"


@pytest.mark.parametrize("flags", [(), ("--huge-pages",), ("--prefault",)], ids=" ".join)
def test_memory_behaves_as_on_linux(flags):
    same_as_on_linux("surface_memory.c", "--memory", "256M", *flags)


def test_huge_pages_and_prefaulting_spare_the_faults():
    def faults(*flags):
        record(workload("scenes.c", "-pthread"), "touch_memory", flags=flags)
        return info()["page_faults"]

    pages = (32 << 20) // 4096
    assert faults() >= pages
    assert faults("--huge-pages") < pages / 16
    assert faults("--prefault") < pages / 16


def test_signals_behave_as_on_linux():
    same_as_on_linux("surface_signals.c")


@pytest.mark.parametrize("cpus", ["1", "3", pytest.param("8", marks=pytest.mark.full)])
def test_threads_behave_as_on_linux(cpus):
    same_as_on_linux("surface_threads.c", "--cpus", cpus)


@pytest.mark.parametrize("cpus", ["1", "3"])
def test_a_signal_for_the_process_goes_to_the_thread_that_linux_picks(cpus):
    same_as_on_linux("surface_takers.c", "--cpus", cpus, least_lines=8)


def test_proc_behaves_as_on_linux():
    same_as_on_linux("surface_proc.c")


def test_signals_work_on_a_cpu_without_xsave():
    same_as_on_linux("surface_signals.c", "--machine=tcg", "--qemu-arg=-cpu", "--qemu-arg=qemu64")


def test_a_sparse_file_comes_back_sparse():
    record("dd", "of=sparse", "bs=1", f"seek={20 << 30}", input=b"end")
    returned = Path("baretrace.data.files" + os.path.abspath("sparse"))
    assert returned.stat().st_size == (20 << 30) + 3 and returned.stat().st_blocks < 1000
    assert run("tail", "-c", "5", returned).stdout == b"\0\0end"


def test_threads_do_not_tear_each_others_lines():
    output = record(workload("many_lines.c", "-pthread"), flags=("--cpus", "3")).stdout
    assert Counter(output.splitlines()) == {bytes([letter]) * 4000: 500 for letter in b"abcd"}


def test_a_listing_ends_although_each_file_in_it_is_replaced():
    """Linux's answer, but for a few releases in which tmpfs and btrfs listed without end."""
    assert record(workload("rewrite_folder.c")).stdout == b"2000 files, 2000 visits\n"


@pytest.mark.parametrize("device", ["zero", "urandom"])
def test_a_large_read_of_a_device_is_whole(device):
    result = record("dd", f"if=/dev/{device}", "of=/dev/null", "bs=65M", "count=1",
                    flags=("--huge-pages", "--env", "LC_ALL=C"))
    assert f"{65 << 20} bytes" in result.stderr


def test_a_read_that_finds_no_memory_for_its_buffer_says_so():
    result = record("dd", "if=/dev/zero", "of=/dev/null", "bs=1G", "count=1",
                    flags=("--huge-pages", "--memory", "128M"), status=None)
    assert result.returncode != 0 and "a syscall found no memory" in result.stderr


def test_an_event_loop_runs_and_a_user_is_looked_up_without_warnings():
    script = "import asyncio, pwd; print(asyncio.run(asyncio.to_thread(pwd.getpwuid, 0)).pw_name)"
    assert record("/usr/bin/python3", "-S", "-c", script).stdout == b"root\n"
    assert info()["unsupported_syscalls"] == []
