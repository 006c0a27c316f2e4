"""Time and memory at ten times the job. The peer is baretrace itself, on the small job."""

from pathlib import Path

import jobs
from harness import BARETRACE, record, workload
from measure import Line, best_costs

LINEAR = 11  # ten, and a tenth for noise
CONSTANT = 1.25


def growth(measure, small, large, memory_limit=LINEAR, runs=2):
    small, large = best_costs(small, large, runs=runs)
    time, memory = large.cpu / small.cpu, large.private_mb / small.private_mb
    return Line(measure, f"{small.cpu:.2f} s, {small.private_mb:.1f} MB",
                f"{time:.1f} times the time, {memory:.1f} the memory",
                "linear" if memory_limit == LINEAR else "linear, constant memory",
                time <= LINEAR and memory <= memory_limit)


def threads(count):
    return jobs.recording((workload("many_threads.c", "-pthread"), count), "--machine", "tcg",
                          "--cpus", 2)


def packed_files(count):
    folder = Path(f"files-{count}")
    folder.mkdir()
    for number in range(count):
        (folder / str(number)).write_text(f"{number}\n" * 500)
    return jobs.recording(("/bin/cat", *folder.iterdir()), "--machine", "tcg")


def call_trace(million_instructions):
    trace = jobs.pt_trace(jobs.python3, jobs.python_rounds(million_instructions))
    return BARETRACE, "script", "--itrace=c", "-i", trace


def process_report(count, name, *flags):
    """A shell runs two programs that have the same addresses, in turn."""
    left, right = (workload("twin.c", "-static", f"-DSIDE={side}", compiler="musl-gcc")
                   for side in ("left", "right"))
    trace = f"{name}-{count}.data"
    record("sh", "-c", f"for _ in $(seq {count // 2}); do {left} 20; {right} 20; done",
           flags=(*flags, "-o", trace))
    return BARETRACE, "report", "--sort", "pid,function", "-i", trace


def everything():
    yield growth("`record`: 100,000 samples, then a million", jobs.python_samples(1),
                 jobs.python_samples(10), CONSTANT, runs=1)
    yield growth("`report` on those", *((BARETRACE, "report", "-i", f"{n}.data") for n in (1, 10)))
    yield growth("`record`: 100 threads, then 1,000", threads(100), threads(1000))
    yield growth("`record`: 500 packed files, then 5,000", packed_files(500), packed_files(5000))
    for name, flags in ("samples", jobs.every(2000)), ("PT", ("--machine", "intel", "--pt")):
        yield growth(f"`report` of {name}: 300 processes, then 3,000",
                     *(process_report(count, name, *flags) for count in (300, 3000)), runs=3)
    yield growth("PT call trace: ten times the bytes", call_trace(100), call_trace(1000),
                 CONSTANT, runs=3)
