"""The builds of CPython that the tests and benchmarks run."""

import fcntl
import re
import shutil
import struct
from pathlib import Path

import pytest

from harness import BUILD, require, run, workload

DEBIAN = "/usr/bin/python3"


def from_conda_forge(version):
    """The folder of an installation, whose interpreter is stripped as a distribution's would be."""
    prefix, done = BUILD / "pythons" / version, BUILD / "pythons" / f"{version}.done"
    prefix.parent.mkdir(exist_ok=True)
    with open(prefix.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            if run(require("micromamba"), "create", "-qy", "-p", prefix, "-c", "conda-forge",
                   "--always-copy", f"python={version}", status=None).returncode:
                pytest.skip(f"conda-forge gave no Python {version}")
            run("strip", prefix / "bin" / f"python{version}")
            done.touch()
    return prefix


def with_library(library):
    if not library.exists():
        pytest.skip(f"{library} is not installed")
    return workload("embed_python.c", str(library), f"-Wl,-rpath,{library.parent}")


def python(build):
    """The command for "3.11", "3.12" or "3.13"; with "lib" before it, for the shared library."""
    if build == "3.11":
        return (require(DEBIAN),)
    if build == "lib3.11":
        return (with_library(Path("/usr/lib/x86_64-linux-gnu/libpython3.11.so.1.0")),)
    version = build.removeprefix("lib")
    prefix = from_conda_forge(version)
    if build == version:
        return (prefix / "bin" / "python3",)
    return ("env", f"PYTHONHOME={prefix}",
            with_library(prefix / "lib" / f"libpython{version}.so.1.0"))


def unknown_python():
    """Debian's, under a version that baretrace does not know. It runs the same instructions."""
    copy = Path(shutil.copy(require(DEBIAN), "python3")).resolve()
    address = int(re.search(rb"(\w+) R Py_Version\b", run("nm", "-D", copy).stdout)[1], 16)
    section = re.search(rb" \.rodata +\w+ +(\w+) (\w+)", run("readelf", "-SW", copy).stdout)
    with open(copy, "r+b") as file:
        file.seek(address - int(section[1], 16) + int(section[2], 16))
        file.write(struct.pack("<Q", 0x036300f0))
    return (copy,)
