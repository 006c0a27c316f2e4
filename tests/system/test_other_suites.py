"""Large programs that others wrote, as an unprivileged user: CPython's tests and PostgreSQL."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import info, record, require, run

pytestmark = pytest.mark.full

PYTHON = "/usr/bin/python3"
NOBODY = 65534
UNPRIVILEGED = (("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
                if os.geteuid() == 0 else ())
SHARES = {"test_os": 1, "test_posix": 1, "test_socket": 2, "test_subprocess": 4}


@pytest.fixture
def folder():
    """One that the unprivileged user can reach, unlike pytest's own."""
    with tempfile.TemporaryDirectory() as name:
        if UNPRIVILEGED:
            os.chown(name, NOBODY, NOBODY)
        yield Path(name)


def on_loopback_alone():
    """Words that run a command unprivileged, in a network namespace with nothing but `lo`."""
    namespace, leave_root = ("unshare", "--net"), UNPRIVILEGED
    if not UNPRIVILEGED:
        namespace += ("--map-root-user",)
        leave_root = ("unshare", f"--map-user={os.geteuid()}", f"--map-group={os.getegid()}")
    words = (*namespace, "sh", "-c", f'{require("ip")} link set lo up && exec "$@"', "sh",
             *leave_root)
    if run(*words, "true", status=None).returncode:
        pytest.skip("this user cannot make a network namespace")
    return words


def record_unprivileged(*command, folder, flags=()):
    return record(*UNPRIVILEGED, *command, cwd=folder,
                  flags=("-o", os.path.abspath("baretrace.data"), "--memory", "2G", *flags))


def passed(result):
    return set(re.findall(r"^passed (\S+)$", result.stdout.decode(errors="replace"), re.M))


@pytest.mark.parametrize("module, share",
                         [(module, share) for module in SHARES for share in range(SHARES[module])])
def test_cpython_passes_what_it_passes_on_linux(module, share, folder):
    if not any(Path("/usr/lib").glob(f"python3.*/test/{module}.py")):
        pytest.skip("libpython3.11-testsuite is not installed")
    script = shutil.copy(Path(__file__).with_name("cpython_cases.py"), folder)
    command = ("env", "-i", "PATH=/usr/bin:/bin", "LANG=C.UTF-8", f"HOME={folder}", PYTHON, script,
               module, share, SHARES[module])
    on_linux = passed(run(*on_loopback_alone(), *command, cwd=folder))
    result = record_unprivileged(*command, folder=folder, flags=("-F", "20"))
    missed = on_linux - passed(result)
    print(f"{len(on_linux) - len(missed)} of {len(on_linux)}")
    for case in sorted(missed):
        print(case, *re.findall(rf"^missed {re.escape(case)} (.*)", result.stdout.decode(), re.M))
    assert len(on_linux) >= 50 and len(missed) <= 0.03 * len(on_linux)


def test_postgresql_serves_pgbench(folder):
    tools = max(Path("/usr/lib/postgresql").glob("*/bin/postgres"), default=None)
    tools = tools.parent if tools else pytest.skip("postgresql is not installed")
    run(*UNPRIVILEGED, tools / "initdb", "--no-sync", "--no-locale", "--wal-segsize=1",
        "--username=tester", "data", cwd=folder)
    script = f"""
        export PATH={tools}:$PATH PGHOST=$PWD PGUSER=tester PGDATABASE=postgres
        postgres -D data -k $PWD -c listen_addresses= &
        until pg_isready -q; do kill -0 $! || exit; sleep 0.2; done
        pgbench -i -q && pgbench -c 3 -t 30 &&
            psql -At -c 'select count(*), sum(delta) = (select sum(bbalance) from pgbench_branches)
                         from pgbench_history'
        kill $!; wait $!"""
    output = record_unprivileged("sh", "-c", script, folder=folder, flags=("--cpus", "2")).stdout
    assert b"processed: 90/90" in output and output.endswith(b"\n90|t\n")
    figures = info()
    print(figures["stacks_complete"], "of", figures["samples"], "stacks are whole")
    assert figures["samples"] >= 100 and figures["stacks_complete"] >= 0.99 * figures["samples"]
    assert figures["unsupported_syscalls"] == []
