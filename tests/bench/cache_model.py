"""What `stat` costs on the virtual PMU, beside cachegrind. The times are of whole commands."""

import jobs
from harness import BARETRACE, require
from measure import Line, best_costs
from programs import words

MODELLED = "cycles:u,instructions:u,cache-misses:u,L1-dcache-load-misses:u,branch-misses:u"


def bzip2(size):
    return require("bzip2"), "-c", words(size)


def beside_cachegrind():
    for job, size in (jobs.gzip, 3_000_000), (bzip2, 2_000_000), (jobs.python3, 25):
        command = job(size)
        for what, events, simulates, limit in (("cycles and misses", MODELLED, "yes", 1.5),
                                               ("instructions", "instructions:u", "no", 1.3)):
            peer, ours = best_costs(
                (require("valgrind"), "--tool=cachegrind", "--cachegrind-out-file=peer.out",
                 f"--cache-sim={simulates}", f"--branch-sim={simulates}", *command),
                (BARETRACE, "stat", "--machine", "intel", "-e", events, "--", *command), runs=2)
            yield Line(f"`stat` of {what} in {job.__name__}, beside cachegrind", str(peer),
                       f"{ours}: {ours.cpu / peer.cpu:.2f} times the CPU", f"within {limit} times",
                       ours.cpu <= limit * peer.cpu)
