"""Linux's perf as the judge of how we read IBS registers, and as a reader of the export."""

import re
from collections import Counter
from pathlib import Path

import pytest

from harness import baretrace, require, run, workload
from memory import PROFILES, TWO_NODES, by_name, dumped, mem, record_ibs
from synthetic_ibs import (FETCHES, HEAP, LOCAL_LATENCY, MIB, OPS, REMOTE_LATENCY, SyntheticIbs,
                           known_accesses)
from test_vpmu_linux import linux, with_ibs  # noqa: F401 (pytest finds the fixture here)

OP_REGISTERS = ("ibs_op_ctl", "IbsOpRip", "ibs_op_data", "ibs_op_data2", "ibs_op_data3",
                "IbsDCLinAd", "IbsDCPhysAd")
FETCH_REGISTERS = ("ibs_fetch_ctl", "IbsFetchLinAd", "IbsFetchPhysAd")

# Our words for perf's names of bits.
OP_FLAGS = {"load": "LdOp", "store": "StOp", "locked": "DcLockedOp", "misaligned": "DcMisAcc",
            "branch": "BrnRet", "taken": "OpBrnTaken", "return": "OpReturn",
            "mispredicted": "OpBrnMisp", "remote": "RmtNode"}
FETCH_FLAGS = {"completed": "Comp", "l1_miss": "IcMiss"}

# Our words for perf's descriptions of a source. Family 10h gets Zen's: there is none for its
# code 1, and its code 2 is also a remote cache, which RmtNode tells.
SOURCES = {"Other": ("io",), "Data returned from MMIO/Config/PCI/APIC": ("io",),
           "DRAM": ("local_dram", "remote_dram"),
           "Data returned from DRAM": ("local_dram", "remote_dram"),
           "Local node cache": ("l3", "remote_cache"), "Local L3 or other L1/L2 in CCX": ("l3",),
           "(reserved)": ("l3",), "Remote node cache": ("remote_cache",),
           "A peer cache in a far CCX": ("remote_cache",),
           "Another CCX cache in a different NUMA node": ("remote_cache",)}


def perf(*words):
    return run(require("perf"), *words).stdout.decode()


def mem_report(keys):
    text = perf("mem", "report", "-i", "perf.data", "--stdio", "-g", "none", "--sort", keys)
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def read_by_perf(data):
    """The fields of each op sample, and of each fetch sample, in the file's order."""
    samples = []
    for record in perf("report", "-D", "-f", "-i", data).split("\n\n"):
        fields = dict(re.findall(r"\b(ibs_\w+|[A-Z]\w+):?[ \t]+([0-9a-f]+)\b", record))
        source = re.search(r"DataSrc \d+=(.*)", record)
        samples.append({**fields, "source": source[1].strip() if source else None})
    return ([sample for sample in samples if "ibs_op_ctl" in sample],
            [sample for sample in samples if "ibs_fetch_ctl" in sample])


def address(fields, key):
    return int(fields[key], 16) if key in fields else None


def tlb_result(l1_miss, l2_miss):
    return "l1_hit" if l1_miss == "0" else "l2_hit" if l2_miss == "0" else "miss"


def assert_same_op(ours, theirs):
    assert {word for word in OP_FLAGS if word in ours} == {
        word for word, bit in OP_FLAGS.items() if theirs.get(bit) == "1"}
    assert [address(ours, key) for key in ("ip", "address", "physical")] == [
        address(theirs, key) for key in ("IbsOpRip", "IbsDCLinAd", "IbsDCPhysAd")]
    assert ours.get("tag_to_retire", "0") == theirs["TagToRetCtr"]
    if "address" not in ours:
        return
    assert ours["tlb"] == tlb_result(theirs["DcL1TlbMiss"], theirs["DcL2TlbMiss"])
    assert ours.get("width") == theirs.get("OpMemWidth")
    assert (ours["source"] == "l1") == (theirs["DcMiss"] == "0")
    if "load" in ours:
        is_uncached = theirs["DcUcMemAcc"] == "1"  # which voids the latency
        assert ours.get("latency", "0") == ("0" if is_uncached else theirs["DcMissLat"])
        assert ours["source"] in SOURCES.get(theirs["source"], ("l1", "l2"))
        assert ours["source"].startswith("remote") == (theirs["RmtNode"] == "1")


def assert_same_fetch(ours, theirs):
    assert {word for word in FETCH_FLAGS if word in ours} == {
        word for word, bit in FETCH_FLAGS.items() if theirs[bit] == "1"}
    assert [address(ours, key) for key in ("ip", "physical")] == [
        address(theirs, key) for key in FETCH_REGISTERS[1:]]
    assert ours["tlb"] == tlb_result(theirs["L1TlbMiss"], theirs["L2TlbMiss"])
    assert ours["latency"] == theirs["Lat"]


def assert_agreement(ops, fetches):
    """With baretrace.data, sample by sample."""
    our_ops, our_fetches = dumped("op"), dumped("fetch")

    assert Counter(op.get("source") for op in our_ops)["remote_dram"] > 10 and len(fetches) > 20
    for ours, theirs in zip(our_ops, ops, strict=True):
        assert_same_op(ours, theirs)
    for ours, theirs in zip(our_fetches, fetches, strict=True):
        assert_same_fetch(ours, theirs)


@with_ibs
@pytest.mark.full
def test_we_read_linuxs_samples_as_perf_does(linux, machine):  # noqa: F811
    ops, fetches = read_by_perf(linux.folder / "ibs.data")
    trace = SyntheticIbs(machine.partition("@")[0])
    for event, samples, registers in (OPS, ops, OP_REGISTERS), (FETCHES, fetches, FETCH_REGISTERS):
        for sample in samples:
            trace.take(event, "stage1", [address(sample, name) or 0 for name in registers])
    trace.finish().write()

    assert_agreement(ops, fetches)


@pytest.mark.parametrize("profile", PROFILES)
def test_perf_reads_our_samples_as_we_do(profile):
    record_ibs(workload("../vpmu/remote_sweep.c", "-static"), terms="op,fetch", flags=TWO_NODES,
               machine=profile)
    baretrace("export", "--format", "perf", "-o", "perf.data")

    assert_agreement(*read_by_perf("perf.data"))
    assert re.match(r" *9\d\.\d+% .* Remote RAM .* read_array", mem_report("mem,sym")[0])


def test_perf_mem_report_gives_the_levels_weights_and_addresses():
    known_accesses().finish().write()
    baretrace("export", "--format", "perf", "-o", "perf.data")
    expected = [(30, "Remote RAM", "stage7", REMOTE_LATENCY, HEAP + MIB + 128),
                (8, " (Local RAM|RAM hit)", "stage5", LOCAL_LATENCY, HEAP + MIB + 64),
                (60, "L1 hit", "stage6", 0, HEAP), (2, "L2 miss", "stage5", 0, HEAP + MIB)]
    rows = mem_report("mem,sym,local_weight,symbol_daddr,tlb")

    for row, (samples, level, function, weight, data) in zip(rows, expected, strict=True):
        assert re.search(rf"% +{samples} .*{level}.* {function} +{weight} .*{data:x} +L1 hit", row)


def test_perf_mem_report_names_variables_beyond_the_file():
    """Also once the program is gone."""
    Path("app.c").write_text("""volatile long in_bss[50000];
        int main(void) { for (int i = 0; i < 300000; i++) in_bss[40000]++; }""")
    run(require("gcc"), "-O1", "app.c", "-o", "app")
    record_ibs("./app", terms="mem,user,period=4096")
    ours = by_name(mem()["objects"])["in_bss"]["samples"]

    for _ in range(2):
        baretrace("export", "--format", "perf", "-o", "perf.data")
        assert re.search(rf"% +{ours} +\[.\] in_bss\+{8 * 40000:#x} +app",
                         "\n".join(mem_report("symbol_daddr,dso_daddr")))
        Path("app").unlink(missing_ok=True)
