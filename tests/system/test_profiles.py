"""Samples fall where the time goes."""

from collections import Counter
from pathlib import Path

import pytest

from harness import FRAME_POINTERS, folded, record, require, run, slow, workload
from programs import words
from stacks import FAST, record_at_least, user_stacks

PATHS = {
    ("main", "sixty", "burn"): 60,
    ("main", "thirty", "burn"): 30,
    ("main", "detour", "ten", "burn"): 10,
}
# The loader's few hundred samples are in no path. Beside this many, they move a share by half
# a point, and chance moves it by 0.3 (one standard deviation).
SAMPLES = 30000


@pytest.mark.parametrize("transport, call_graph, compiler_flags", [
    ("shm", "auto", ()),
    slow("serial", "fp", FRAME_POINTERS),
])
def test_three_call_paths_get_their_shares(transport, call_graph, compiler_flags):
    record_at_least(SAMPLES, workload("three_paths.c", *compiler_flags), rounds=150000,
                    flags=("--transport", transport, "--call-graph", call_graph))
    stacks = folded()
    for path, percent in PATHS.items():
        samples = sum(count for stack, count in stacks.items() if stack[-len(path):] == path)
        assert 100 * samples / stacks.total() == pytest.approx(percent, abs=3)


@pytest.mark.parametrize("program, arguments, status, busy_files", [
    ("gzip", ["-9", "-n", "-c", "words.txt"], 0, ["gzip"]),
    ("sha256sum", ["words.txt"] * 20 + ["absent"], 1, ["sha256sum", "libcrypto"]),
    ("sed", ["-E", r"s/(\w+) (\w+)/\2 \1/;9000q5", "words.txt"], 5, ["libc.so"]),
    ("busybox", ["awk", "{ n += length($2) } END { print n; exit 3 }"] + ["words.txt"] * 3, 3,
     ["busybox"]),
])
def test_distribution_tools_run_as_on_linux(program, arguments, status, busy_files):
    words(1_000_000)
    command = (require(program), *arguments)
    assert record(*command, flags=FAST, status=status).stdout == run(*command, status=status).stdout

    leaves = Counter(Path(stack[0].file).name for stack in user_stacks() if stack)
    assert leaves.most_common(1)[0][0].startswith(tuple(busy_files))
    # The loader says which files are mapped; a static program has only itself.
    libraries = run("ldd", command[0], status=None).stdout.decode().split()
    mapped = {Path(path).resolve().name for path in (command[0], *libraries)}
    assert set(leaves) <= mapped | {"[vdso]"}
