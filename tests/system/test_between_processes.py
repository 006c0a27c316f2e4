"""What processes share and what keeps them apart, and the machine as their tools read it."""

import json
import os

import pytest

from harness import info, record, require
from test_linux_surface import same_as_on_linux


@pytest.mark.parametrize("part", ["locks", "ipc", "limits"])
def test_as_on_linux(part):
    same_as_on_linux(f"surface_{part}.c", "--cpus", "2")


def test_one_sqlite_excludes_another():
    sqlite = require("sqlite3")
    second = f"{sqlite} db 'insert into t values (2)'"
    result = record(sqlite, "db", "create table t (n)", "begin exclusive", f".system {second}",
                    "commit", f".system {second}", "select count(*) from t")
    assert result.stdout == b"1\n" and result.stderr.count("database is locked") == 1


@pytest.mark.skipif(os.geteuid(), reason="only root can become another user")
def test_setpriv_drops_to_another_user():
    result = record(require("setpriv"), "--reuid=4321", "--regid=5", "--groups=7", "sh", "-c",
                    "id -u; id -G; grep CapPrm /proc/self/status", cwd="/",
                    flags=("-o", os.path.abspath("baretrace.data")))
    assert result.stdout.split() == [b"4321", b"5", b"7", b"CapPrm:", b"0" * 16]


def test_tools_read_the_machine():
    for tool in "lscpu", "ps", "top", "free":
        require(tool)
    script = ("lscpu -J -e=CPU,CORE,CACHE; echo @; nproc; echo @; nice -n 7 ps -o ni=,comm= -e;"
              "echo @; top -b -n1; echo @; free -m")
    result = record("sh", "-c", script + "; true",
                    flags=("--cpus", "3", "--memory", "512M", "--env", "LC_ALL=C"))
    lscpu, nproc, ps, top, free = result.stdout.decode().split("@\n")
    assert [int(cpu["cpu"]) for cpu in json.loads(lscpu)["cpus"]] == [0, 1, 2]
    assert "l1d" in lscpu.lower() and nproc == "3\n"
    assert ps.split() == ["0", "sh", "7", "ps"]
    assert "2 total,   1 running,   1 sleeping" in top and "load average" in top
    assert 400 < int(free.splitlines()[1].split()[1]) <= 512
    assert info()["unsupported_syscalls"] == []
