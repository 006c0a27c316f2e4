"""Debian's unmodified Linux and perf vouch for the virtual PMU: their drivers work on silicon."""

import os
import re
from collections import Counter
from pathlib import Path

import pytest

import branches
from counting import bottlenecks, stat_rows, topdown
from harness import baretrace, record, require, run, workload
from linux_guest import LinuxRun, rapl_module, run_linux
from qemu_machine import built_once, qemu_10_environment

TURNS = 1000000
INSTRUCTIONS = 6 * TURNS + 8
PERIOD = 100003
NODE_BYTES = 512 << 20
ARRAY_BYTES = 8 << 20
NO_LIBC = ("-static", "-nostdlib", "-fno-stack-protector")

# What Linux says at boot, and how many general counters it then uses.
DETECTED = {
    "intel:yonah": ("Core events", 2),
    "intel:broadwell": ("Broadwell events, 16-deep LBR, full-width counters", 4),
    "intel:skylake": ("Skylake events, 32-deep LBR, full-width counters", 4),
    "intel:alderlake": ("Alderlake Hybrid events, .*full-width counters", 8),
    "intel:sapphirerapids": ("Sapphire Rapids events, .*full-width counters", 8),
    "amd:k10": ("AMD PMU driver", 4),
    "amd:zen3": ("core perfctr, AMD PMU driver", 6),
    "amd:zen4": ("core perfctr, AMD PMU driver", 6),
}
pytestmark = pytest.mark.full

MACHINES = [*DETECTED, "intel:skylake@qemu10", "amd:zen4@qemu10"]

TWO_NODES = [word for node in (0, 1) for word in (
    "-object", f"memory-backend-ram,id=ram{node},size={NODE_BYTES}",
    "-numa", f"node,cpus={node},memdev=ram{node}")]

RECORD = "perf record -B -N --no-bpf-event"


def on(*vendors, without=()):
    return pytest.mark.parametrize("machine", [
        machine for machine in MACHINES if machine.startswith(vendors) and machine not in without])


on_all = on("intel", "amd")
with_pt = on("intel", without=["intel:yonah"])
with_ibs = on("amd")


def known_loop():
    return workload("../vpmu/known_loop.S", f"-DTURNS={TURNS}", *NO_LIBC)


def winding_path():
    return workload("../vpmu/winding_path.c", *NO_LIBC)


def remote_sweep():
    return workload("../vpmu/remote_sweep.c", "-static")


def load_and_store_events(machine):
    """Yonah has too few counters, and K10 no such events."""
    if machine in ("intel:yonah", "amd:k10"):
        return []
    return ["r129:u", "r229:u"] if machine.startswith("amd") else ["r81d0:u", "r82d0:u"]


def script_for(profile):
    """The model's events come last, because turning it on makes QEMU translate all code again."""
    events = ",".join(["instructions:u", "branches:u", *load_and_store_events(profile)])
    script = [f"taskset 1 {RECORD} -o samples.data -e instructions:u -c {PERIOD} {known_loop()}"]
    if profile.startswith("amd"):
        script += [f"{RECORD} -o ibs.data -a -d --phys-data -R -c 30000"
                   f" -e ibs_op/cnt_ctl=1/ -e ibs_fetch/rand_en=1/ {remote_sweep()}"]
    elif profile != "intel:yonah":
        script += [f"taskset 1 {RECORD} -o user.data -e intel_pt//u {winding_path()}",
                   f"{RECORD} -o /tmp/kernel --kcore -e intel_pt//k --per-thread {known_loop()}",
                   "perf script -i /tmp/kernel --itrace=ce -F ip,sym | sort -u >kernel_calls"]
    script += [f"taskset 1 perf stat -o counts -x, -e {events} {known_loop()}"]
    if profile == "intel:alderlake":
        script += [f"taskset 2 perf stat -o e_core_counts -x, -e instructions:u {known_loop()}"]
    return "\n".join(script)


@pytest.fixture
def linux(machine, tmp_path_factory):
    """One boot serves all the tests of a machine, whichever process runs them."""
    profile, _, version = machine.partition("@")
    qemu = qemu_10_environment()["BARETRACE_QEMU"] if version else None
    shared = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent

    def boot(folder):
        run_linux(folder, profile, script_for(profile),
                  [known_loop(), winding_path(), remote_sweep()], cpus=2, qemu=qemu,
                  qemu_arguments=TWO_NODES, options=f"nodes=2,ram={2 * NODE_BYTES},cpu-nodes=0:1")

    return LinuxRun(built_once(shared / machine.replace(":", "-"), boot))


def perf(linux, command, data, *options):
    return run(require("perf"), command, "-f", "-i", linux.folder / data, *options).stdout.decode()


def counts(text):
    """A hybrid part has a line for each kind of core, and the unused kind counts nothing."""
    return [int(count) for count in re.findall(r"^([1-9]\d*),", text, re.MULTILINE)]


def symbols(program):
    rows = run("nm", program).stdout.decode().splitlines()
    return {name: int(address, 16) for address, _, name in map(str.split, rows)}


@on_all
def test_linux_detects_the_pmu_and_breaks_no_rule(linux, machine):
    name, general = DETECTED[machine.partition("@")[0]]
    log = linux.text("dmesg")

    assert re.search(f"Performance Events: .*{name}", log)
    assert re.search(rf"generic (registers|counters): +{general}\b", log)
    assert ("AMD IBS detected" in log) == machine.startswith("amd")
    assert not re.search("unchecked MSR|Dazed and confused|WARNING.*events/", log)
    assert linux.violations == []


@on_all
def test_perf_stat_gets_the_known_counts(linux, machine):
    accesses = [TURNS + 1] * len(load_and_store_events(machine))

    assert counts(linux.text("counts")) == [INSTRUCTIONS, TURNS + 1, *accesses]
    if machine == "intel:alderlake":
        assert counts(linux.text("e_core_counts")) == [INSTRUCTIONS]


@on_all
def test_perf_record_takes_a_sample_each_period(linux, machine):
    """If the timer interrupts during AMD's skid, the sample lands in the kernel."""
    words = perf(linux, "script", "samples.data", "-F", "ip,sym").split()
    samples = ["kernel" if int(address, 16) >> 63 else name
               for address, name in zip(words[::2], words[1::2])]

    assert len(samples) == INSTRUCTIONS // PERIOD
    assert set(samples) <= {"turn", "kernel"}
    assert samples.count("kernel") <= (1 if machine.startswith("amd") else 0)


@with_pt
def test_ring_3_trace_equals_single_stepping(linux):
    """Z ignores times: without MTC, a switch during exec dates the start before its mapping."""
    stepped = run(workload("../vpmu/single_step.c"), winding_path()).stdout.decode().split()
    decoded = perf(linux, "script", "user.data", "--itrace=Zi1ie", "-F", "ip").split()

    assert len(stepped) > 100000
    assert [pair for pair in zip(stepped, decoded) if pair[0] != pair[1]][:1] == []
    assert len(decoded) == len(stepped)


@with_pt
def test_ring_0_trace_decodes_without_error(linux):
    calls = linux.text("kernel_calls")

    assert "trace error" not in calls + linux.text("output")
    assert "handle_mm_fault" in calls and "do_syscall_64" in calls


def ibs_samples(linux, function):
    """The fields that perf prints for each op sample in that function."""
    start = symbols(remote_sweep())[function]
    end = min(address for address in symbols(remote_sweep()).values() if address > start)
    samples = []
    for entry in perf(linux, "report", "ibs.data", "-D").split("\n\n"):
        fields = dict(re.findall(r"\b([A-Z]\w+):?[ \t]+(\w+)", entry))
        if start <= int(fields.get("IbsOpRip", "0"), 16) < end:
            samples.append(fields)
    return samples


@with_ibs
def test_ibs_sees_the_array_in_remote_memory(linux):
    array = symbols(remote_sweep())["array"]
    samples = ibs_samples(linux, "read_array")
    loads = [sample for sample in samples if sample["LdOp"] == "1"]
    sources = Counter((load.get("DataSrc"), load.get("RmtNode")) for load in loads)

    assert len(loads) > 10 and all(sample["StOp"] == "0" for sample in samples)
    assert all(array <= int(load["IbsDCLinAd"], 16) < array + ARRAY_BYTES for load in loads)
    assert all(int(load["IbsDCPhysAd"], 16) < NODE_BYTES and
               load["IbsDCPhysAd"][-3:] == load["IbsDCLinAd"][-3:] for load in loads)
    assert sources["3", "1"] > 0.9 * len(loads)  # DRAM, on another node


@with_ibs
def test_perf_script_gives_ibs_data_and_fetch_addresses(linux):
    array = symbols(remote_sweep())["array"]
    rows = [row.split() for row in
            perf(linux, "script", "ibs.data", "-F", "event,addr,ip,sym").splitlines()]
    ours = [(row[0], int(row[1], 16)) for row in rows if row[-1] == "read_array"]

    assert any(event.startswith("ibs_op") and 0 <= address - array < ARRAY_BYTES
               for event, address in ours)
    assert any(event.startswith("ibs_fetch") for event, _ in ours)


@pytest.mark.parametrize("profile, reported, depth", [
    ("intel:skylake", "32-deep LBR", 32), ("intel:alderlake", "Architectural LBR", 32),
    ("intel:sapphirerapids", "Architectural LBR", 32), ("amd:zen4", "16-deep LBR", 16)])
def test_perf_gets_the_branch_records_that_baretrace_gets(profile, reported, depth):
    """Linux also records each return to ring 3, which leaves room for fewer."""
    program = winding_path()
    sampling = f"-e instructions:u -c {branches.PERIOD}"
    script = [f"{RECORD} -o branches.data -b {sampling} {program}"]
    if profile.startswith("intel"):
        script += [f"{RECORD} -o stacks.data --call-graph lbr {sampling} {program}"]
        script += [f"{RECORD} -o precise.data -b {sampling.replace(':u', ':upp')} {program}"]
    linux = run_linux("linux", profile, "\n".join(script), [program])
    theirs = [(address, [branch for branch in records if max(branch) < branches.KERNEL_HALF])
              for address, records in branches.parse_samples(
                  perf(linux, "script", "branches.data", "-F", "ip,brstack"))]

    assert re.search(f"Performance Events: .*{reported}", linux.text("dmesg"))
    assert "unchecked MSR" not in linux.text("dmesg") and linux.violations == []
    branches.assert_each_ends_the_path(theirs, depth - 2)
    if profile.startswith("intel"):
        stacks = perf(linux, "script", "stacks.data", "-F", "ip,sym")
        assert re.search(r"collatz\n.* _start\n", stacks)
        assert "collatz+" in perf(linux, "script", "precise.data", "-F", "brstacksym")

    baretrace("record", "--machine", profile, "-b", *sampling.split(), "--", program)
    counts = [Counter(branch for _, records in found for branch in records)
              for found in (theirs, branches.samples())]
    for branch in counts[0] | counts[1]:
        assert counts[0][branch] / counts[0].total() == pytest.approx(
            counts[1][branch] / counts[1].total(), abs=0.05)


# perf 6.1 knows no top-down for Zen, and before Ice Lake it takes only whole cores.
PERF_TOPDOWN = {"intel:skylake": "-a -C 0", "intel:alderlake": "--td-level 2",
                "intel:sapphirerapids": "--td-level 2"}
PERF_SHARES = ("retiring", "bad-spec", "fe-bound", "be-bound", "heavy-ops", "light-ops",
               "br-mispredict", "machine-clears", "fetch-lat", "fetch-bw", "mem-bound",
               "core-bound")


@pytest.mark.parametrize("profile", PERF_TOPDOWN)
def test_perf_stat_topdown_and_offcore_agree_with_ours(profile):
    """Linux leaves other lines in the caches, at the start and at each tick."""
    command = bottlenecks("guess", "sweep", "spin", "guess", "sweep")
    pinned = "taskset 1 " + " ".join(map(str, command))
    unit = "cpu_core" if profile == "intel:alderlake" else "cpu"
    select = "0xb7" if profile == "intel:skylake" else "0x2a"
    offcore = f"{unit}/event={select},umask=1,offcore_rsp=0x10007/u"
    linux = run_linux("linux", profile, "\n".join(
        f"taskset 2 perf stat -x, --all-user --no-scale {flags} {pinned}"
        for flags in (f"-o shares --topdown {PERF_TOPDOWN[profile]}", f"-o offcore -e {offcore}")),
        command[:1], cpus=2)
    ours = topdown(*command, terms="2,u", flags=("--machine", profile, "-e", offcore))
    ours = {name.split("/")[-1]: share for name, share in ours.items()}
    theirs = dict(zip(PERF_SHARES, map(float, re.findall(r"\d+\.\d", linux.text("shares")))))

    assert len(theirs) == (4 if profile == "intel:skylake" else 12)
    assert theirs == pytest.approx({name: ours[name] for name in theirs}, abs=3)
    assert counts(linux.text("offcore")) == pytest.approx(
        [int(Path("counts").read_text().split(";")[0])], rel=0.05)
    assert linux.violations == [] and "unchecked MSR" not in linux.text("dmesg")


@pytest.mark.full
@pytest.mark.parametrize("profile, meters", [
    ("intel:skylake", ("pkg", "cores", "ram")), ("intel:sapphirerapids", ("pkg", "ram")),
    ("amd:zen3", ("pkg",))])
def test_linuxs_rapl_driver_reads_the_energy_that_we_read(profile, meters):
    """Linux is kept from changing the clock. Its figures also hold the start of a process."""
    program = workload("../vpmu/known_loop.S", f"-DTURNS={50 * TURNS}", *NO_LIBC)
    events = ",".join(f"power/energy-{meter}/" for meter in meters)
    linux = run_linux("linux", profile,
                      f"insmod {rapl_module()}\nperf stat -o energy -x, -a -e {events} {program}",
                      [program, rapl_module()], kernel_options="intel_pstate=disable")
    theirs = re.findall(r"^([\d.]+),Joules", linux.text("energy"), re.MULTILINE)
    ours = [row[0] for row in stat_rows(program, flags=("--machine", profile, "-e", events))]

    assert len(theirs) == len(meters), linux.text("output")
    assert list(map(float, theirs)) == pytest.approx(list(map(float, ours)), rel=0.01)
    assert linux.violations == [] and "unchecked MSR" not in linux.text("dmesg")


def loop_samples(text):
    """Each distinct line of a script, with its share of all, if that is 2% or more."""
    rows = Counter(tuple(line.split()) for line in text.splitlines())
    return {row: count / rows.total() for row, count in rows.items() if count * 50 >= rows.total()}


@pytest.mark.parametrize("profile, detected", [
    ("intel:skylake", r"PEBS fmt3\+"), ("intel:alderlake", r"PEBS fmt4\+-baseline"),
    ("intel:sapphirerapids", r"PEBS fmt4\+-baseline")])
def test_precise_samples_of_perf_are_those_of_baretrace(profile, detected):
    """Loads and stores go apart: on Golden Cove, perf would have them take turns on one counter."""
    mem = "perf mem record --ldlat 3 --all-user -B -N --no-bpf-event -t"
    even = "r01c0:uppp" if profile == "intel:skylake" else "instructions:uppp"
    cases = {  # by our event: perf's command, the fields to compare, and how many rows they give
        even: (f"{RECORD} -e {even}", "ip", 6),
        "branches:upp": (f"{RECORD} -e branches:upp", "ip", 1),
        "mem-loads:upp": (f"{mem} load", "addr,ip", 1),
        "mem-stores:upp": (f"{mem} store", "addr,ip", 1)}
    runs = [(cpu, event, f"{event}{cpu}.data") for event in cases
            for cpu in ((0, 1) if profile == "intel:alderlake" else (0,))]
    linux = run_linux("linux", profile, "\n".join(
        f"taskset {1 << cpu} {cases[event][0]} -c 10007 -o {data} {known_loop()}"
        for cpu, event, data in runs), [known_loop()], cpus=2)

    assert re.search(f"Performance Events: .*{detected}", linux.text("dmesg"))
    assert not re.search("unchecked MSR|Dazed and confused|WARNING.*events/", linux.text("dmesg"))
    assert linux.violations == []
    for cpu, event, data in runs:
        _, fields, distinct = cases[event]
        record(known_loop(),
               flags=("--machine", profile, "--cpus", f"{cpu},", "-e", event, "-c", 10007))
        ours = baretrace("script", "-G", "-F", fields).stdout.decode()
        theirs = perf(linux, "script", data, "-G", "-F", fields)

        assert len(loop_samples(theirs)) == distinct, linux.text("output")
        assert loop_samples(ours) == pytest.approx(loop_samples(theirs), abs=0.03)
        assert len(ours.splitlines()) == pytest.approx(len(theirs.splitlines()), rel=0.05)
        if event.startswith("mem"):
            sources = perf(linux, "script", data, "-F", "data_src")
            assert len(re.findall(r"LVL L1[^|]* hit", sources)) > 0.95 * TURNS / 10007
