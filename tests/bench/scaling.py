"""Time and memory at ten times the job. The peer is baretrace itself, on the small job."""

from pathlib import Path

import jobs
from harness import BARETRACE, workload
from measure import Line, best_costs
from synthetic_jit import ANONYMOUS, Runtime

EXACT = "--machine", "intel", "--exact"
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


def processes(count):
    """A shell runs two programs that have the same addresses, in turn."""
    left, right = (workload("twin.c", "-static", f"-DSIDE={side}", compiler="musl-gcc")
                   for side in ("left", "right"))
    return "sh", "-c", f"for _ in $(seq {count // 2}); do {left} 20; {right} 20; done"


def in_processes():
    for name, flags in (("samples", jobs.every(2000)), ("PT", ("--machine", "intel", "--pt")),
                        ("`--exact`", EXACT)):
        traces = {count: f"processes-{count}.data" for count in (300, 3000)}
        yield growth(f"`record` of {name}: 300 processes, then 3,000",
                     *(jobs.recording(processes(count), *flags, "-o", trace)
                       for count, trace in traces.items()), runs=1)
        yield growth("`report` on those",
                     *(uncached("report", "--sort", "pid,function", "-i", trace)
                       for trace in traces.values()), runs=3)


def uncached(*words):
    """With no home it has no cache, so each run decodes."""
    return "env", "-u", "HOME", "-u", "XDG_CACHE_HOME", BARETRACE, *words


def connections(count):
    return jobs.recording((workload("many_connections.c", "-pthread"), count), "--machine", "tcg")


def jit_report(count):
    """Every function is sampled, and every address is used twice."""
    job = Runtime()
    job.memory(ANONYMOUS, 16 * count)
    for index in range(count):
        job.name(f"function_{index}", 16 * (index // 2))
        job.run(1, 16 * (index // 2))
    return BARETRACE, "report", "-i", job.finish().write(f"jit{count}.data")


def exact(million_instructions):
    return jobs.recording(jobs.python3(jobs.python_rounds(million_instructions)), *EXACT)


def in_crowds():
    yield from in_processes()
    yield growth("`record`: a loopback server with 1,000 connections, then 10,000",
                 connections(1000), connections(10_000))
    yield growth("`report`: 20,000 JIT functions, then 200,000",
                 jit_report(20_000), jit_report(200_000), runs=5)
    yield growth("`record --exact`: 200 million instructions, then 2,000", exact(200), exact(2000),
                 runs=1)


def everything():
    yield growth("`record`: 100,000 samples, then a million", jobs.python_samples(1),
                 jobs.python_samples(10), CONSTANT, runs=1)
    yield growth("`report` on those", *((BARETRACE, "report", "-i", f"{n}.data") for n in (1, 10)))
    yield growth("`record`: 100 threads, then 1,000", threads(100), threads(1000))
    yield growth("`record`: 500 packed files, then 5,000", packed_files(500), packed_files(5000))
    yield from in_crowds()
    yield growth("PT call trace: ten times the bytes", call_trace(100), call_trace(1000),
                 CONSTANT, runs=3)
