"""Scripts as the job's program, and programs that the job itself builds."""

import json
import lzma
import os
from pathlib import Path

import pytest

from board import LOG, boot_until_off, small_program, waiting_board
from harness import ROOT, baretrace, folded, info, record, require, run, workload
from test_processes import swept_after_the_last_job

# With no frame pointers, only the unwind table leads from the leaf back to main.
BUSY_SOURCE = """
#include <stdlib.h>
volatile long total;
__attribute__((noinline)) void LEAF(long *block, long rounds)
{
    for (long i = 0; i < rounds; i++)
        total += block[i % 512]++;
}
__attribute__((noinline)) long *make_block(void) { long *b = calloc(512, 8); total++; return b; }
__attribute__((noinline)) int work(long rounds) { LEAF(make_block(), rounds); return total < 0; }
int main(int count, char **words) { return work(atol(words[1])) + (count < 0); }
"""
EVERY_10007 = ("--machine", "intel", "-e", "instructions:u", "-c", 10007)


def script(name, text):
    Path(name).write_text(text)
    os.chmod(name, 0o755)
    return f"./{name}"


def build(name, leaf, *flags):
    """Its bytes are turned over, so that no file on the host holds the code that the job runs."""
    Path("busy.c").write_text(BUSY_SOURCE)
    run("gcc", "-O2", "-fomit-frame-pointer", f"-DLEAF={leaf}", *flags, "busy.c", "-o", name)
    content = Path(name).read_bytes()
    content += bytes(len(content) % 2)
    Path(name).write_bytes(bytes(content[i ^ 1] for i in range(len(content))))
    return f"dd status=none conv=swab if={name}"


def samples_in(leaf):
    """Those in `leaf`, and how many of them lead back to the program's start."""
    stacks = {stack: count for stack, count in folded().items() if stack[-1] == leaf}
    return sum(stacks.values()), sum(count for stack, count in stacks.items()
                                     if "_start" in stack and stack[-3:-1] == ("main", "work"))


@pytest.mark.parametrize("first_line", ["#! /bin/sh -e", "#!/usr/bin/env -S A=b sh", "#!./inner"])
def test_script_runs_as_on_linux(first_line):
    script("inner", '#!/bin/sh\necho inner "$@"; . "$1"\n')
    command = script("outer", first_line + '\necho "$0" $# "$1" $A $-; exit 7\n'), "one word"
    assert record(*command, flags=["--isolate"], status=7).stdout == run(*command, status=7).stdout


def pulled_output():
    boot_until_off(*LOG, "-kernel", "lab.efi")
    return baretrace("pull", "console.log").stdout


def test_image_holds_the_program_that_env_finds():
    baretrace("image", "-o", "lab.efi", "-F", 0, "--after", "poweroff", "--",
              script("app", "#!/usr/bin/env sh\necho $((6 * 7))\n"))
    assert pulled_output() == b"42\n"
    assert "--env PATH" in baretrace("image", "-o", "lab.efi", "--", script(
        "app", "#!/usr/bin/env no-such-shell\n"), status=127).stderr


def test_files_from_bakes_every_program_of_the_job():
    app = script("app", "#!/bin/sh\nseq 3 | tac\n")
    record(app, flags=("-F", 0, "-o", "earlier.data"))
    baretrace("image", "-o", "lab.efi", "-F", 0, "--after", "poweroff", "--files-from",
              "earlier.data", "--", app)
    assert pulled_output() == b"3\n2\n1\n"


def test_board_of_format_1_is_told_to_flash_a_new_image():
    Path("kept.efi").write_bytes(lzma.decompress((ROOT / "tests/format1/lab.efi.xz").read_bytes()))
    app = script("app", f"#!{small_program('three_paths.c')} 1\n")
    with waiting_board(image="kept.efi") as line:
        assert "flash a new image" in record(app, flags=("--target", line.tty), status=126).stderr
        assert "write the image again" in record(
            app, flags=("--target", line.tty, "--write-back", "."), status=125).stderr


def test_written_programs_keep_their_own_names_though_overwritten_and_removed():
    first, second = build("first", "early"), build("second", "late")
    record("sh", "-c", f"{first} of=app; chmod +x app; ./app 200000; {second} of=app; ./app 400000;"
           "rm app", flags=EVERY_10007)
    (early, whole_early), (late, whole_late) = samples_in("early"), samples_in("late")
    assert early > 100 and abs(late - 2 * early) <= 3
    assert (whole_early, whole_late) == (early, late)
    assert not list(Path().rglob("app"))


def test_written_library_has_whole_stacks():
    library = build("library", "shared", "-shared", "-fPIC", "-Dmain=unused")
    Path("user.c").write_text("int work(long); int main(void) { return work(200000) + 1; }")
    run("gcc", "-O2", "-shared", "-fPIC", "-DLEAF=absent", "busy.c", "-o", "libw.so")
    run("gcc", "-O2", "user.c", "-L.", "-lw", "-Wl,-rpath,$ORIGIN", "-o", "user")
    record("sh", "-c", f"{library} of=libw.so; ./user", flags=EVERY_10007, status=1)
    count, whole = samples_in("shared")
    assert whole == count > 100


def test_filter_and_heap_probes_reach_a_written_child():
    command = "sh", "-c", build("first", "early") + " of=app; chmod +x app; ./app 20000; rm app"
    result = record(*command, flags=("--machine", "intel", "--pt", "--filter", "early@./app",
                                     "--snapshot-at", "nowhere"))
    assert "--snapshot-at nowhere had no effect" in result.stderr
    lines = baretrace("script", "--itrace=i").stdout.decode().splitlines()
    assert 5 * 20000 < sum("early" in line for line in lines) > len(lines) - 10

    record(*command, flags=("--machine", "amd", "--ibs=mem,period=1024"))
    objects = json.loads(baretrace("mem", "--json").stdout)["objects"]
    assert ("make_block", "heap", 512 * 8) in [(o["name"], o["kind"], o["size"]) for o in objects]


@pytest.mark.full
def test_board_names_written_code_and_frees_what_it_took():
    program = small_program("copy_self.c")
    Path("secret").write_text("outside")
    os.mkdir("work")
    with waiting_board() as line:
        flags = "--target", line.tty
        record(program, flags=(*flags, "--write-back", "."), input=bytes(70000))
        assert any(stack[-2:] == ("main", "spin") for stack in folded())
        assert Path("copy").stat().st_size == program.stat().st_size + 2
        assert record(workload("use_paths.c", "-static"), flags=(*flags, "-o", "../baretrace.data"),
                      input=b"read ../secret", cwd="work").stdout == b"EACCES\n"
        assert swept_after_the_last_job() == 0


def test_function_is_still_refused_where_no_child_could_have_it():
    assert "did you mean sixty" in record(workload("three_paths.c"), status=125,
                                          flags=("--pt", "--filter", "sixtx")).stderr


@pytest.mark.full
def test_program_that_the_job_compiles_has_whole_stacks():
    Path("a.c").write_text(BUSY_SOURCE)
    record("sh", "-c", f"{require('gcc')} -O2 -DLEAF=fresh a.c && ./a.out 200000",
           flags=EVERY_10007)
    count, whole = samples_in("fresh")
    assert whole == count > 100
    assert info()["stacks_complete"] >= 0.99 * info()["samples"]
