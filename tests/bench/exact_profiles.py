"""`record --exact` beside callgrind, and a second report of PT beside the first."""

import shutil
from pathlib import Path

import jobs
from callgrind_file import size_without_code
from harness import BARETRACE, require, run
from measure import Line, best_costs, cost_of

PROGRAMS = (jobs.gzip, 3_000_000), (jobs.python3, jobs.python_rounds(500))


def beside_callgrind():
    run(*jobs.recording(["/bin/true"], "--machine", "intel", "--exact"))  # saves the machine
    for job, size in PROGRAMS:
        command = job(size)
        peer, recording, report = best_costs(
            (require("valgrind"), "--tool=callgrind", "--callgrind-out-file=peer.out", *command),
            jobs.recording(command, "--machine", "intel", "--exact"), (BARETRACE, "report"), runs=2)
        ours = recording.cpu + report.cpu
        yield Line(f"`record --exact` and `report` of {job.__name__}, beside callgrind",
                   f"{peer.cpu:.2f} s of CPU", f"{ours:.2f} s: {ours / peer.cpu:.1f} times",
                   "within 1.5 times", ours <= 1.5 * peer.cpu)

        theirs, counts = Path("peer.out").stat().st_size, size_without_code("baretrace.data")
        whole = Path("baretrace.data").stat().st_size
        yield Line("Its trace, without and with the code", f"{theirs // 1000} kB",
                   f"{counts // 1000} kB: {counts / theirs:.1f} times; {whole // 1000} kB",
                   "within 5 times", counts <= 5 * theirs)


def second_report():
    cache = Path("cache").absolute()
    for job, size in PROGRAMS:
        report = ("env", f"XDG_CACHE_HOME={cache}", BARETRACE, "report", "-i",
                  jobs.pt_trace(job, size))
        costs = []
        for _ in range(3):
            shutil.rmtree(cache, ignore_errors=True)
            costs.append((cost_of(report).cpu, cost_of(report).cpu))
        first, second = map(min, zip(*costs))
        yield Line(f"A second `report` of the PT of {job.__name__}, beside the first",
                   f"{first:.2f} s of CPU", f"{second:.3f} s: {second / first:.2f}", "0.1",
                   second <= 0.1 * first)
