"""The virtual PMU objects to what silicon would fault on or ignore, and to bad options."""

import re
from pathlib import Path

import pytest

from bare_guest import lines
from harness import run
from qemu_machine import qemu_command

pytestmark = pytest.mark.violates

TRACING = "mov qword [DATA], DATA + 0x1000 | mov qword [DATA + 8], DATA + 1" \
          " | write_msr 0x560, DATA | write_msr 0x570, 0x2101 | "

FAULTING_WRITES = {
    "intel:skylake": [
        ("write_msr 0x38f, 1 << 4", "PERF_GLOBAL_CTRL.*reserved"),
        ("write_msr 0x38e, 0", "read-only"),
        ("write_msr 0x4c1, -1000", "A_PMC.*reserved"),
        ("write_msr 0x309, -1000", "FIXED_CTR.*reserved"),
        ("write_msr 0x18a, 0", "no such register"),
        ("write_msr 0x186, 1 << 32", "PERFEVTSEL.*reserved"),
        ("write_msr 0xc0010200, 0", "no such register"),
        ("write_msr 0x1c8, 1 << 10", "LBR_SELECT.*reserved"),
        ("write_msr 0x1c9, 32", "LASTBRANCH_TOS.*reserved"),
        ("write_msr 0x6c0, 1 << 47", "not canonical"),
        ("write_msr 0x14ce, 1", "no such register"),
        ("write_msr 0x570, 1 << 14", "MTC period"),
        ("write_msr 0x570, 6 << 24", "PSB period"),
        ("write_msr 0x570, 3 << 32", "reserved configuration"),
        ("write_msr 0x584, 0", "no such register"),
        ("write_msr 0x580, 1 << 47", "not canonical"),
        ("write_msr 0x560, 0x40", "RTIT_OUTPUT_BASE"),
        (TRACING + "write_msr 0x570, 0x2109", "RTIT_CTL.*TraceEn is set"),
        ("write_msr 0x561, 0x7f", "MASK_PTRS.*TraceEn is set"),
    ],
    "intel:broadwell": [
        ("write_msr 0x570, 1 << 9", "reserved"),
        ("write_msr 0x570, 0x2001", "no single-range output"),
        ("write_msr 0x570, 0x101", "BDM106"),
        ("write_msr 0x391, 0", "no such register"),
        ("write_msr 0x690, 0", "no such register"),
    ],
    "intel:yonah": [("write_msr 0x38f, 1", "no such register"),
                    ("write_msr 0x4c1, 1", "no such register")],
    "intel:alderlake": [("write_msr 0x14cf, 24", "no such depth"),
                        ("write_msr 0x186, 1 << 21", "reserved")],
    "intel:arrowlake": [("write_msr 0x1921, 0", "no such register")],
    "intel:lunarlake": [("write_msr 0x1925, 0 | write_msr 0x1922, 0", "no such register"),
                        ("write_msr 0x1990, 0", "no such register")],
    "amd:k10": [("write_msr 0xc0010200, 0", "no such register"),
                ("write_msr 0xc0011033, 1 << 20", "reserved")],
    "amd:zen3": [("write_msr 0xc0000301, 1", "no such register"),
                 ("write_msr 0xc0011033, 1 << 16", "reserved"),
                 ("write_msr 0xc001103a, 0", "read-only"),
                 ("write_msr 0x186, 0", "no such register")],
    "amd:zen4": [("write_msr 0xc0000301, 1 << 6", "reserved")],
}


def assert_violations(found, patterns):
    assert len(found) == len(patterns), found
    for line, pattern in zip(found, patterns):
        assert re.fullmatch(f"violation cpu=0: .*{pattern}.*", line)


@pytest.mark.parametrize("profile", FAULTING_WRITES)
def test_write_that_silicon_faults_on_is_reported_and_faults(bare, profile):
    writes, patterns = zip(*FAULTING_WRITES[profile])
    result = bare(lines(" | ".join(writes) + " | result [faults]"), profile)

    assert_violations(result.violations, patterns)
    assert result.results == [len(writes)]


@pytest.mark.parametrize("profile, write, pattern", [
    ("intel:skylake", "write_msr 0xc1, 1 << 40", "takes 32 bits"),
    ("amd:zen3", "write_msr 0xc0010201, -1000", "loses the bits above 47"),
    ("amd:zen3", "write_msr 0xc0011033, 0x20004", "period 64"),
    ("intel:lunarlake", "write_msr 0x188, 0x430148 | write_msr 0x186, 0x430148", "to counter 0"),
    ("intel:alderlake", "write_msr 0x189, 0x4381d0 | write_msr 0x18a, 0x4381d0", "to counter 4"),
    ("intel:skylake", "write_msr 0x186, 0x4301b7", "needs a second register"),
    ("intel:sapphirerapids", "write_msr 0x329, 0 | write_msr 0x30c, 0 | read_msr 0x329",
     "not written after fixed counter 3"),
])
def test_write_that_silicon_ignores_is_reported(bare, profile, write, pattern):
    result = bare(lines(write + " | result [faults]"), profile)

    assert_violations(result.violations, [pattern])
    assert result.results == [0]


@pytest.mark.parametrize("profile, entries, pointers, pattern", [
    ("intel:skylake", ["DATA + 0x1000 + (1 << 6)", "DATA + 1"], 0, "aligned to its own size"),
    ("intel:skylake", ["DATA + 1"], 0, "start with END"),
    ("intel:skylake", ["DATA + 0x1002"], 0, "reserved bits"),
    ("intel:skylake", ["DATA + 0x1000", "DATA + 5"], 1 << 7, "END cannot go with INT"),
    ("intel:skylake", ["DATA + 0x1000", "DATA + 1"], 4096 << 32, "past its region"),
    ("intel:broadwell", ["DATA + 0x1000", "DATA + 0x2000"], 4090 << 32, "entry 1 must be an END"),
])
def test_bad_topa_table_sets_error_without_a_fault(bare, profile, entries, pointers, pattern):
    table = "".join(f"mov qword [DATA + {8 * i}], {entry} | " for i, entry in enumerate(entries))
    result = bare(lines(f"{table}write_msr 0x560, DATA | write_msr 0x561, {pointers}"
                        " | write_msr 0x570, 0x2105 | write_msr 0x570, 0"
                        " | read_msr 0x571 | and eax, 0x30 | result rax | result [faults]"),
                  profile)

    assert_violations(result.violations, [pattern])
    assert result.results == [0x10, 0]


def test_probing_by_reads_faults_and_is_no_violation(bare):
    result = bare(lines("read_msr 0x34 | mov ecx, 6 | rdpmc | read_msr 0xc0011033"
                        " | mov eax, 0x80000001 | cpuid | and ecx, 1 << 10 | result rcx"
                        " | result [faults]"), "amd:zen3", "ibs=off")

    assert (result.results, result.violations) == ([0, 3], [])


def test_family_10h_names_its_lvt_entry_only_through_the_northbridge(bare):
    assign = ("mov dx, 0xcf8 | mov eax, 0x8100c3cc | out dx, eax | mov dx, 0xcfc | mov eax, 0x101"
              " | out dx, eax | read_msr 0xc001103a | result rax")
    result = bare(lines(f"{assign} | write_msr 0xc001001f, 1 << 46 | {assign}"), "amd:k10",
                  "ibs-lvt=off")

    assert_violations(result.violations, ["register 0xcc"])
    assert result.results == [0, 0x101]


def test_log_lists_each_register_access(bare):
    bare(lines("write_msr 0x186, 0xc0 | read_msr 0x186"), options="log=registers")

    assert Path("registers").read_text() == "cpu=0 wrmsr 0x186 0xc0\ncpu=0 rdmsr 0x186 0xc0\n"


@pytest.mark.parametrize("profile, options, message", [
    ("intel:pentium", "", "no profile 'intel:pentium'; give profile= one of intel:yonah, "),
    ("amd:zen3", "colour=red", "unknown option colour=red"),
    ("amd:zen3", "nodes=2", "add ram=BYTES"),
    ("amd:zen3", "nodes=2,ram=0x8000000,cpu-nodes=2", "give a number from 0 to 1"),
    ("amd:zen3", "cpu-nodes=0:0", "expected no more"),
    ("amd:zen3", "skid=-1", "give a number"),
])
def test_bad_option_is_refused_by_name(profile, options, message):
    assert message in run(*qemu_command(".", profile, options=options), status=1).stderr
