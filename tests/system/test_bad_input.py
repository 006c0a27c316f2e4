"""Bad input gets one clear line, the documented status, and no change to an earlier trace."""

import os
import shutil
import struct
from pathlib import Path

import pytest

from harness import BARETRACE, baretrace, require, run

ELF_CLASS, ELF_MACHINE = 4, 18  # offsets in the header


def refused(*arguments, status=125, **options):
    Path("baretrace.data").write_text("an earlier trace")
    result = baretrace(*arguments, status=status, **options)
    assert result.stdout == b""
    assert result.stderr.startswith("baretrace: ") and result.stderr.count("\n") == 1, result.stderr
    assert Path("baretrace.data").read_text() == "an earlier trace"
    return result.stderr


def program(content, mode=0o755):
    Path("app").write_bytes(content)
    os.chmod("app", mode)
    return "./app"


def patched(*changes):
    content = bytearray(Path(require("true")).read_bytes())
    for offset, value in changes:
        content[offset:offset + len(value)] = value
    return bytes(content)


@pytest.mark.parametrize("name", ["no-such-program", "./no-such-program", "/etc/passwd/x", ""])
def test_missing_program_is_not_found(name):
    assert name in refused("record", "--", name, status=127)


def test_program_in_this_folder_is_pointed_out():
    program(patched())
    assert "write ./app" in refused("record", "app", status=127)


@pytest.mark.parametrize("first_line, cause, status", [
    (b"#!/bin/no-shell -e", "./app needs /bin/no-shell", 127),
    (b"#! /usr/bin/env python3\r", "carriage return", 126),
    (b"#! ", "names no program", 126),
    (b"#!./app", "too many scripts", 126),
])
def test_script_that_cannot_run_is_told_why(first_line, cause, status):
    assert cause in refused("record", program(first_line + b"\ntrue\n"), status=status)


@pytest.mark.parametrize("content, cause", [
    (lambda: patched((ELF_CLASS, b"\1"), (ELF_MACHINE, struct.pack("<H", 3))), "32-bit"),
    (lambda: patched((ELF_CLASS, b"\1"), (ELF_MACHINE, struct.pack("<H", 40))), "Arm"),
    (lambda: patched((ELF_MACHINE, struct.pack("<H", 183))), "Arm"),
    (lambda: patched()[:20], "truncated"),
    (lambda: patched()[:100], "truncated"),
    (lambda: patched()[:10000], "truncated"),
    (lambda: b"", "not an ELF"),
    (lambda: b"MZ" + bytes(200), "not an ELF"),
])
def test_file_that_cannot_run_is_told_why(content, cause):
    assert cause in refused("record", program(content()), status=126)


def test_folder_pipe_and_unexecutable_file_cannot_run():
    os.mkfifo("pipe")
    assert "directory" in refused("record", "/usr", status=126)
    assert "not a regular file" in refused("record", "./pipe", status=126)
    assert "chmod +x" in refused("record", program(patched(), 0o644), status=126)


def test_advice_quotes_a_path_for_the_shell():
    shutil.copyfile(require("true"), "my app")
    assert "chmod +x './my app'" in refused("record", "./my app", status=126)
    assert "--image 'my job.efi' " in baretrace("image", "-o", "my job.efi", "true").stderr


def test_missing_library_is_named():
    Path("a.c").write_text("int main(void) { return 0; }")
    run("gcc", "-shared", "a.c", "-o", "libfoo.so.2")
    run("gcc", "a.c", "-Wl,--no-as-needed", "-L.", "-l:libfoo.so.2", "-o", "app")
    os.remove("libfoo.so.2")
    assert refused("record", "./app", status=127) == (
        "baretrace: ./app needs libfoo.so.2, which is not in the library path; "
        "add it with --file PATH\n")


def test_missing_loader_is_named():
    content = patched().replace(b"ld-linux-x86-64.so.2", b"ld-linux-x86-64.so.9")
    assert "ld-linux-x86-64.so.9" in refused("record", program(content), status=127)


@pytest.mark.parametrize("words, expected", [
    ("recrod true", "did you mean 'record'"),
    ("record --call-grpah fp true", "did you mean --call-graph"),
    ("record -cpus 2 true", "did you mean --cpus"),
    ("record --frobnicate true", "unknown option --frobnicate"),
    ("record --transport seriel true", "did you mean 'serial'"),
    ("record --machine intel:pentium true", "intel:skylake"),
    ("record -F fast true", "-F fast"),
    ("record -F 1e9 true", "the most is 100000"),
    ("record --buffer 12 true", "the least is 4 KiB"),
    ("record --cpus 0 true", "the least is 1"),
    ("record --cpus 3-1 true", "backwards"),
    ("record --cpus 1,1 true", "twice"),
    ("record --cpus 0,x true", "a list such as"),
    ("record --machine tcg --cpus 256 true", "room for 254"),
    ("record --timeout -- true", "needs a value"),
    ("record --lossless=yes true", "takes no value"),
    ("record --file nothing true", "--file nothing: No such file"),
    ("record --machine tcg -o - true", "standard output"),
    ("record --machine tcg -o no/folder true", "cannot write no/folder"),
    ("record", "no program"),
    ("record --pt mode=stop -- true", "--pt=mode=stop"),
    ("record --ibs fetch --cpus 2 -- true", "--ibs=fetch"),
    ("record --call-graph dwarf,8192 true", "takes no size"),
    ("script --itrace b", "--itrace=b"),
    ("info other.data", "put -i before it"),
    ("export -o -", "--format to write to standard output"),
])
def test_bad_command_line_is_explained(words, expected):
    assert expected in refused(*words.split())


@pytest.mark.parametrize("flags", [
    "-F 0 -U", "-F 0 --lossless", "-F 0 --timer pit", "--call-graph none --max-stack 9",
    "--delay 5 --start-disabled", "--env PATH",
])
def test_option_with_no_effect_is_rejected(flags):
    assert "has no effect" in refused("record", *flags.split(), "true")


def test_missing_qemu_or_firmware_says_what_to_install():
    true = require("true")
    bare = {name: value for name, value in os.environ.items() if name != "BARETRACE_QEMU"}
    if not os.path.exists("/usr/libexec/qemu-kvm"):
        assert "install qemu-system-x86" in refused("record", true, env=bare | {"PATH": "/nowhere"})
    for variable, value in [("BARETRACE_QEMU", "/nowhere"), ("BARETRACE_FIRMWARE", "/nowhere"),
                            ("BARETRACE_FIRMWARE", "/etc/passwd")]:
        assert variable in refused("record", true, env=bare | {variable: value})


def test_qemu_that_does_not_start_is_quoted():
    assert "-frobnicate: invalid option" in refused(
        "record", "--machine", "tcg", "--qemu-arg=-frobnicate", "true")


def test_command_without_its_kernel_says_so():
    shutil.copy(BARETRACE, "alone")
    assert "install again" in run("./alone", "record", "true", status=125).stderr


def test_file_that_is_no_trace_is_refused():
    assert "baretrace.data" in refused("report")


def test_full_disk_is_noticed():
    assert "No space left" in refused("record", "--machine", "tcg", "-o", "/dev/full", "true")
