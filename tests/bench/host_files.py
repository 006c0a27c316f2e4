"""What it costs to bring the host's files and stdin to the machine."""

import random
from pathlib import Path
from typing import Iterator

import jobs
from harness import workload
from measure import Line, best_costs, cost_of

FILE_COUNT = 10_000
FILE_SIZE = 1000
MOST_MS_A_FILE = 0.3
INPUT_MIB = 300
MOST_INPUT_RATIO = 1.5
QUIET = ("--machine", "tcg", "-F", 0)


def small_files() -> Line:
    """Each time is less that of a run that reads none."""
    Path("small").mkdir()
    for number in range(FILE_COUNT):
        Path(f"small/{number}").write_bytes(random.randbytes(FILE_SIZE))
    reader = workload("read_numbered.c", "-static")
    none, fetched, packed = best_costs(
        jobs.recording([reader, 0], *QUIET), jobs.recording([reader, FILE_COUNT], *QUIET),
        jobs.recording([reader, FILE_COUNT], *QUIET, "--file", "small"))
    ours, peer = ((cost.wall - none.wall) * 1000 / FILE_COUNT for cost in (fetched, packed))
    return Line("Opening and reading a small host file, beside one packed with `--file`",
                f"{peer:.2f} ms", f"{ours:.2f} ms", f"{MOST_MS_A_FILE} ms", ours <= MOST_MS_A_FILE)


def long_input() -> Line:
    Path("input").write_bytes(random.randbytes(1 << 20) * INPUT_MIB)
    copy = ("dd", "of=/dev/null", "bs=128K")
    rounds = [(cost_of(jobs.recording([*copy, "if=input"], *QUIET)),
               cost_of(jobs.recording(copy, *QUIET), stdin="input")) for _ in range(3)]
    as_file, on_stdin = (min(costs) for costs in zip(*rounds))
    ratio = on_stdin.wall / as_file.wall
    Path("input").unlink()
    return Line(f"{INPUT_MIB} MiB on stdin, beside the same as a file", str(as_file),
                f"{on_stdin}: {ratio:.1f} times", f"within {MOST_INPUT_RATIO} times",
                ratio <= MOST_INPUT_RATIO)


def transfers() -> Iterator[Line]:
    yield small_files()
    yield long_input()
