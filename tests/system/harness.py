"""Runs the baretrace command as a user would, and builds the programs that it traces."""

import fcntl
import hashlib
import json
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
BARETRACE = BUILD / "baretrace"
WORKLOADS = ROOT / "tests" / "workloads"
SHARED_DATA = ROOT.parent / "shared" / "data"
TIME_LIMIT = 600
FRAME_POINTERS = ("-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer")
VIOLATION = rb"violation cpu=\d[ -~]*"
LARGEST_SEARCHED = 64 << 20

printed_violations = []


def run(*command, status=0, **options):
    """Runs a command with a time limit. `status` is the exit status it must have, or None."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("timeout", TIME_LIMIT)
    result = subprocess.run([str(word) for word in command], capture_output=True, **options)
    printed_violations.extend(re.findall(VIOLATION, result.stderr))
    result.stderr = result.stderr.decode(errors="replace")
    assert status is None or result.returncode == status, result.stderr
    return result


def slow(*values):
    """A case of a parametrized test that only `make test-full` runs."""
    return pytest.param(*values, marks=pytest.mark.full)


def files_to_search(folder):
    files = [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]
    return [file for file in files
            if not file.is_symlink() and file.is_file() and os.access(file, os.R_OK)
            and file.stat().st_size < LARGEST_SEARCHED]


def violations_under(folder):
    """What the virtual PMU has objected to, in any trace or report file there."""
    return [found for file in files_to_search(folder)
            for found in re.findall(VIOLATION, file.read_bytes())]


def built_tool(name):
    """A program that `make test` builds; it is built here for a test that is run by hand."""
    with open(BUILD / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (BUILD / name).exists():
            run("make", "-C", ROOT, f"build/{name}")
    return str(BUILD / name)


def baretrace(*arguments, **options):
    """The result's stdout is bytes and its stderr is text."""
    return run(BARETRACE, *arguments, **options)


def record(*command, flags=(), **options):
    """Records into baretrace.data in the test's own folder."""
    return baretrace("record", *flags, "--", *command, **options)


def info(trace="baretrace.data"):
    return json.loads(baretrace("info", "--json", "-i", trace).stdout)


def folded(trace="baretrace.data"):
    """Sample counts by stack, each a tuple of names from root to leaf."""
    text = baretrace("export", "-i", trace, "--format", "folded", "-o", "-").stdout.decode()
    stacks = Counter()
    for line in text.splitlines():
        stack, count = line.rsplit(" ", 1)
        stacks[tuple(stack.split(";"))] += int(count)
    return stacks


def require(program):
    """The program's path. Skips the test where it is not installed."""
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def workload(source, *flags, compiler="gcc"):
    """Compiles tests/workloads/`source`, once for each content and set of flags."""
    path = WORKLOADS / source
    inputs = [path, *sorted(WORKLOADS.glob("*.h"))]
    key = hashlib.sha256(repr((compiler, flags, [p.read_bytes() for p in inputs])).encode())
    folder = BUILD / "workloads" / key.hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / path.stem
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            run(require(compiler), "-O1", "-g", "-D_GNU_SOURCE", f"-I{ROOT}", path, *flags,
                "-o", folder / "new")
            os.rename(folder / "new", program)
    return program
