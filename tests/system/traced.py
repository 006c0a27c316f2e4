"""Records with Intel PT, and reads back what was decoded."""

import json
from functools import cache

from harness import baretrace, info, record, require, run, workload

ROUNDS = 20000  # of each phase in pt_scenes.c


def record_pt(*command, terms="", flags=(), machine="intel", **options):
    result = record(*command, flags=("--machine", machine, f"--pt={terms}", *flags), **options)
    assert not info()["vpmu_violations"]
    return result


def scenes():
    return workload("pt_scenes.c", "-pthread", "-no-pie")


def winding_path():
    return workload("../vpmu/winding_path.c", "-static", "-nostdlib", "-fno-stack-protector")


@cache
def stepped_path():
    """The addresses of winding_path(), from single-stepping it on Linux."""
    return run(workload("../vpmu/single_step.c"), winding_path()).stdout.decode().split()


def script(view, *flags):
    """Its lines, from a trace that decodes without errors."""
    result = baretrace("script", f"--itrace={view}", *flags)
    assert "error" not in result.stderr
    return result.stdout.decode().splitlines()


def addresses(*flags):
    return script("i", "-F", "ip", *flags)


def perf_script(*flags):
    baretrace("export", "--format", "perf", "--event", "intel_pt", "-o", "perf.data")
    return run(require("perf"), "script", "-i", "perf.data", *flags).stdout.decode()


def report_rows(*flags):
    result = baretrace("report", "--json", "--event", "intel_pt", *flags)
    assert "error" not in result.stderr
    return json.loads(result.stdout)["events"][0]["rows"]


def functions(*flags):
    return {row["name"]: row for row in report_rows(*flags)}


def calls(*flags):
    return {name: row["calls"] for name, row in functions(*flags).items()}


def symbol(program, name):
    """Its address and size."""
    for fields in map(str.split, run("nm", "-S", program).stdout.decode().splitlines()):
        if fields[-1] == name:
            return int(fields[0], 16), int(fields[1], 16) if len(fields) == 4 else 0
    raise LookupError(name)
