"""What a sample costs the program's CPU and the link, beside Linux and perf on the same PMU."""

import json
import re
from typing import NamedTuple

import counter
import jobs
from harness import BUILD, FRAME_POINTERS, info, run, workload
from linux_guest import run_linux
from measure import Line
from pythons import unknown_python

TURNS = 20_000_000
PERIOD = 100_000
PERF_RECORD = f"perf record -B -N -e instructions:u -c {PERIOD}"


class PerSample(NamedTuple):
    instructions: float
    register_accesses: float
    on_other_cpus: float
    size: float


def per_sample(sampled, unsampled, size):
    """What sampling adds to the run without it."""
    samples = sampled["ring3"] / PERIOD
    return PerSample(*((sampled[key] - unsampled[key]) / samples
                       for key in ("ring0", "register_accesses", "other_cpus")), size)


def on_linux(name, script, programs, **machine):
    guest = run_linux(name, "intel:skylake", script, programs,
                      qemu_arguments=("-plugin", counter.plugin()), **machine)
    return guest, counter.counts()


def linux_costs(with_fp, without_fp):
    guest, (unsampled, by_fp, by_dwarf, by_lbr) = on_linux("linux", f"""
        {with_fp} {TURNS}
        {PERF_RECORD} -o /tmp/fp -g {with_fp} {TURNS}
        {PERF_RECORD} -o /tmp/dwarf -m 8192 --call-graph dwarf {without_fp} {TURNS}
        {PERF_RECORD} -o /tmp/lbr -b {without_fp} {TURNS}
        for data in fp dwarf lbr; do
            echo $(stat -c %s /tmp/$data) $(perf script -i /tmp/$data -G -F ip | wc -l) >$data
        done""", [with_fp, without_fp])

    def sample_size(name):
        size, samples = map(int, guest.text(name).split())
        return size / samples

    return (unsampled, per_sample(by_fp, unsampled, sample_size("fp")),
            per_sample(by_dwarf, unsampled, sample_size("dwarf")),
            per_sample(by_lbr, unsampled, sample_size("lbr")))


def on_isolated_linux_cpu(program):
    _, (counted,) = on_linux("isolated", f"taskset -c 1 {program} {TURNS}", [program], cpus=2,
                             kernel_options="isolcpus=1 nohz_full=1 rcu_nocbs=1")
    return counted


def our_unsampled(command):
    return counter.record_counted(*command, flags=("--machine", "intel", "-F", 0))


def with_rounds_of(sampled, unsampled):
    """The service CPU wakes by the host's clock, so a longer run has more idle rounds."""
    symbols = run("nm", BUILD / "kernel.elf").stdout
    halt = int(re.search(rb"(\w+) t halt_briefly\n", symbols)[1], 16)
    more, fewer = (sum(count for address, _, count in counted["by_address"] if address == halt)
                   for counted in (sampled, unsampled))
    return {**unsampled, "other_cpus": unsampled["other_cpus"] * more / fewer}


def our_cost(name, command, call_graph, unsampled, *flags):
    sampled = counter.record_counted(
        *command, flags=(*jobs.every(PERIOD), "--call-graph", call_graph, *flags))
    (BUILD / "bench" / f"{name}.json").write_text(
        json.dumps({**sampled, "samples": sampled["ring3"] / PERIOD}))
    figures = info()
    assert figures["complete"] and not figures["samples_lost"]
    assert call_graph != "auto" or figures["stacks_complete"] >= 0.99 * figures["samples"]
    return per_sample(sampled, with_rounds_of(sampled, unsampled),
                      figures["sample_bytes"] / figures["samples"])


def at_most(limit, measure, peer, ours, digits=0):
    return Line(measure, peer if isinstance(peer, str) else f"{peer:,.{digits}f}",
                f"{ours:,.{digits}f}", f"{limit} or fewer" if limit else "0",
                round(ours, digits) <= limit)


def beside_linux():
    with_fp = workload("yardstick.c", "-static", *FRAME_POINTERS)
    without_fp = workload("yardstick.c", "-static")
    ticking, perf_fp, perf_dwarf, perf_lbr = linux_costs(with_fp, without_fp)
    isolated = on_isolated_linux_cpu(with_fp)
    quiet = our_unsampled((with_fp, TURNS))
    by_fp = our_cost("fp", (with_fp, TURNS), "fp", quiet)
    by_tables = our_cost("tables", (without_fp, TURNS), "auto", quiet)
    by_lbr = our_cost("lbr", (without_fp, TURNS), "none", quiet, "-b")

    yield at_most(340, "Ring 0 instructions a sample, 16 frames, frame pointers",
                  perf_fp.instructions, by_fp.instructions)
    yield at_most(600, "The same without frame pointers", perf_dwarf.instructions,
                  by_tables.instructions)
    yield Line("Service CPU's instructions a sample, with and without frame pointers", "",
               f"{by_fp.on_other_cpus:,.0f}; {by_tables.on_other_cpus:,.0f}")
    yield at_most(0, "Ring 0 instructions with no profiler",
                  f"{ticking['ring0']:,}; {isolated['ring0']:,} isolated", quiet["ring0"])
    yield at_most(4, "Counter register accesses a sample", perf_fp.register_accesses,
                  by_fp.register_accesses, digits=1)
    yield at_most(6, "Bytes a sample", f"{perf_fp.size:,.0f}; {perf_dwarf.size:,.0f} with DWARF",
                  max(by_fp.size, by_tables.size), digits=1)
    yield Line("With `-b` and no stack: ring 0 instructions and bytes a sample",
               *(f"{cost.instructions:,.0f}; {cost.size:,.0f}" for cost in (perf_lbr, by_lbr)))


def on_python():
    command = jobs.python3(50)
    plain = (*unknown_python(), *command[1:])
    cost = our_cost("python_c", plain, "auto", our_unsampled(plain))
    yield at_most(750, "python3's C frames: ring 0 instructions a sample", "", cost.instructions)
    yield at_most(400, "The same on the service CPU", "", cost.on_other_cpus)
    cost = our_cost("python", command, "auto", our_unsampled(command))
    yield Line("With its Python frames: on its CPU and on the service CPU", "",
               f"{cost.instructions:,.0f}; {cost.on_other_cpus:,.0f}")
    yield at_most(30, "python3: bytes a sample", "", cost.size, digits=1)
