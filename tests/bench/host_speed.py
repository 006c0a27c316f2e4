"""How long the user waits: for a start, for the virtual PMU and for a report."""

import jobs
from harness import BARETRACE, BUILD, baretrace, info, require, run
from measure import Line, best_costs
from qemu_machine import chosen_firmware, chosen_qemu


def faster(factor, measure, peer, ours):
    ratio = peer.wall / ours.wall
    return Line(measure, str(peer), f"{ours}: {ratio:.1f} times faster", f"{factor} times",
                ratio >= factor)


def start():
    empty = (chosen_qemu(), "-accel", "tcg", "-M", "q35", "-cpu", "max",
             "-m", "256M", "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
             "-bios", chosen_firmware(), "-kernel", BUILD / "bench" / "empty.efi")
    true = jobs.recording(["/bin/true"], "--machine", "tcg")
    run(*true)
    yield faster(10, "`record -- /bin/true`, beside an empty UEFI application",
                 *best_costs(empty, true, runs=5))


def virtual_pmu():
    """Each time is less that of the same command on an empty file, which leaves out the boot."""
    gzip = jobs.gzip(6_000_000)
    ways = [("record", "--machine", "tcg", "-F", 0),
            ("stat", "--machine", "intel", "-e", "instructions"),
            ("record", "--machine", "intel", "--pt")]
    costs = best_costs(*((BARETRACE, *way, "--", *command)
                         for way in ways for command in (gzip, (*gzip[:-1], "/dev/null"))))
    plain, counting, tracing = (full.wall - empty.wall
                                for full, empty in zip(costs[::2], costs[1::2]))
    for what, seconds, limit in ("counting", counting, 2), ("streaming PT", tracing, 6):
        yield Line(f"gzip on the virtual PMU, {what}, beside plain TCG", f"{plain:.2f} s",
                   f"{seconds:.2f} s: {seconds / plain:.1f} times", f"within {limit} times",
                   seconds <= limit * plain)


def exported(trace):
    baretrace("export", "-i", trace, "--format", "perf", "-o", "perf.data")
    return "perf.data"


def report():
    run(*jobs.python_samples(10))
    perf, ours = best_costs((require("perf"), "report", "--stdio", "--no-inline", "-g", "none",
                             "-i", exported("10.data")),
                            (BARETRACE, "report", "-i", "10.data"))
    yield faster(3, f"`report` on {info('10.data')['samples']:,} samples of python3", perf, ours)
    yield Line("Its memory", f"{perf.resident_mb:.0f} MB", f"{ours.resident_mb:.0f} MB", "half",
               ours.resident_mb <= perf.resident_mb / 2)
