"""What it costs to read Intel PT, in CPU time: beside perf, and a window beside the whole."""

import jobs
from harness import BARETRACE, require
from host_speed import exported
from measure import Line, best_costs
from scaling import uncached

# Each gives about 100 million instructions.
JOBS = (jobs.python3, jobs.python_rounds(100)), (jobs.gzip, 530_000)

READERS = {"`report`": ("report",),
           "`script`": ("script", "--itrace=c"),
           "`export --format svg`": ("export", "--format", "svg", "-o", "-")}


def call_traces():
    for job, size in JOBS:
        trace = jobs.pt_trace(job, size)
        perf, ours = best_costs((require("perf"), "script", "--itrace=cr", "-i", exported(trace)),
                                (BARETRACE, "script", "--itrace=c", "-i", trace))
        yield Line(f"PT call trace of {job.__name__}, beside `perf script --itrace=cr`", str(perf),
                   f"{ours}: {perf.cpu / ours.cpu:.1f} times faster", "5 times, in CPU time",
                   perf.cpu >= 5 * ours.cpu)


def windows():
    trace = jobs.pt_trace(jobs.python3, jobs.python_rounds(1000))
    for name, reader in READERS.items():
        command = uncached(*reader, "-i", trace)
        whole, part = best_costs(command, (*command, "--time", "50%,51%"), runs=2)
        yield Line(f"{name} with `--time` on 1% of python3's PT, beside all of it", str(whole),
                   f"{part}: {part.cpu / whole.cpu:.3f}", "0.1", part.cpu <= whole.cpu / 10)


def everything():
    yield from call_traces()
    yield from windows()
