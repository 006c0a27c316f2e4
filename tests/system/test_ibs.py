"""`record --ibs` on the virtual PMU: periods, filters, and the account of every sample."""

from collections import Counter

import pytest

from counting import counted, stat
from harness import baretrace, folded, info, record, workload
from memory import PROFILES, TWO_NODES, account, by_name, dumped, in_kernel, mem, record_ibs
from qemu_machine import qemu_10_environment

OPS_A_TURN = 8  # of three_to_one.c; half of them are loads


def loop(ops):
    return workload("three_to_one.c", "-static"), ops // OPS_A_TURN


def remote_sweep():
    return workload("../vpmu/remote_sweep.c", "-static")


def share_of_often():
    objects = by_name(mem()["objects"])
    often, seldom = (objects.get(name, {"samples": 0})["samples"] for name in ("often", "seldom"))
    return 100 * often / (often + seldom)


def assert_all_accounted_for(figures):
    assert figures["samples_taken"] == sum(
        figures[key] for key in ("samples", "samples_filtered", "samples_lost"))


@pytest.mark.parametrize("profile", PROFILES)
def test_three_to_one_is_found_with_a_period_that_beats_with_the_loop(profile):
    record_ibs(*loop(8_000_000), terms=f"period={128 * OPS_A_TURN}", machine=profile)
    assert share_of_often() == pytest.approx(75, abs=3)
    assert info()["stacks_complete"] > 0.99 * info()["samples"]


def test_without_jitter_that_period_does_beat():
    record_ibs(*loop(4_000_000), terms=f"period={128 * OPS_A_TURN},nojitter,user")
    (_, count), = Counter(op["ip"] for op in dumped()).most_common(1)
    assert count > 0.9 * account()["samples"]


@pytest.mark.parametrize("period, ops", [(10_000, 10_000_000), (1_600_000, 40_000_000)])
def test_a_sample_comes_every_period_also_in_the_extended_range(period, ops):
    record_ibs(*loop(ops), terms=f"period={period},user,nojitter")
    assert account()["samples"] == pytest.approx(ops / period, rel=0.05)


def test_counting_cycles_favours_the_load_that_waits():
    shares = {}
    for counting in ("ops", "cycles"):
        record_ibs(remote_sweep(), terms=f"count={counting}", flags=TWO_NODES)
        ops = dumped("op", "--symbols", "read_array")
        shares[counting] = sum("load" in op for op in ops) / len(ops)
    assert shares["ops"] < 0.4 and shares["cycles"] > 0.9


def test_mem_and_user_keep_the_programs_accesses_and_count_the_rest():
    record_ibs(*loop(8_000_000), terms="mem,user,period=4096")
    ops, figures = dumped(), account()
    assert all("address" in op and "physical" in op and not in_kernel(op) for op in ops)
    assert len(ops) == figures["samples"] == pytest.approx(4_000_000 / 4096, rel=0.15)
    assert figures["samples_filtered"] > 0.8 * len(ops) and not figures["samples_lost"]
    assert_all_accounted_for(figures)


@pytest.mark.parametrize("profile, terms, sources", [
    ("amd:k10", "src=remote", {"remote_dram", "remote_cache"}),
    ("amd:zen3", "src=l3+remote+dram", {"l3", "remote_cache", "local_dram", "remote_dram"}),
    ("amd:zen4", "l3miss", {"remote_cache", "local_dram", "remote_dram", "store_miss"})])
def test_filters_keep_only_their_sources(profile, terms, sources):
    record_ibs(remote_sweep(), terms=terms, machine=profile, flags=TWO_NODES)
    found = Counter(op.get("source") for op in dumped())
    assert set(found) <= sources and found["remote_dram"] > 50
    assert (account()["samples_filtered"] > 100) == terms.startswith("src")
    assert "only some data sources" in mem()["cautions"][0]


def test_sample_has_the_ring_and_the_stack_of_its_op():
    record_ibs(*counted("syscalls", 20_000), terms="period=2000")
    stacks = folded()
    ending_in_kernel = sum(n for stack, n in stacks.items() if stack[-1].endswith("_[k]"))
    assert 0 < ending_in_kernel == sum(map(in_kernel, dumped())) < stacks.total()
    assert sum(n for stack, n in stacks.items() if "call_kernel" in stack) > 0.9 * stacks.total()


@pytest.mark.full
def test_each_cpu_records_into_memory_of_its_own_node():
    """The kernel is sampled as it records allocations. Its stack is a few addresses of many."""
    record_ibs(workload("throwing_heap.cpp", "-pthread", "-static", compiler="g++"),
               terms="mem,period=512,count=cycles", flags=(*TWO_NODES, "--memory", "1G"))
    for cpu in (0, 1):
        ops = dumped("op", "--cpu", cpu, "--symbols", "recorder_sample_values")
        nodes = Counter(int(address, 16) // (512 << 20)
                        for address in {op["physical"] for op in ops if "store" in op})
        assert nodes[cpu] > 0.75 * nodes.total() > 5


def test_full_ring_loses_samples_openly_and_sampling_goes_on():
    ops, period = 20_000_000, 2000
    record_ibs(*loop(ops), terms=f"period={period}",
               flags=("--buffer", "4K", "--transport", "serial"))
    figures = account()
    assert figures["samples_lost"] > 0 and figures["samples"] > 0
    assert figures["samples_taken"] > 0.95 * ops / period
    assert_all_accounted_for(figures)
    assert f"{figures['samples_lost']:,} lost" in baretrace("mem").stdout.decode()


@pytest.mark.parametrize("profile", ["amd:k10", "amd:zen4"])
def test_nmis_after_the_stop_are_claimed_and_short_regions_get_their_share(profile, monkeypatch):
    regions, period = 4000, 16_000
    monkeypatch.setenv("BARETRACE_VPMU", "skid=300")
    record_ibs(workload("short_regions.c", "-static"), regions, terms=f"period={period}",
               flags=("--start-disabled",), machine=profile)
    figures = account()
    assert info()["ibs_late_nmis"] > 0 and figures["samples_filtered"] > 0
    assert not info().get("nmis_unclaimed") and not figures["samples_lost"]
    assert len(dumped("op", "--symbols", "main")) == pytest.approx(regions * 2000 / period, rel=0.2)
    assert_all_accounted_for(figures)


def test_ibs_shares_the_nmi_with_a_counter():
    record_ibs(*loop(4_000_000), terms="op,fetch,period=4096,user",
               flags=("-e", "instructions:u", "-c", 100_000))
    total = stat(*loop(4_000_000), flags=("--machine", "amd", "-e", "instructions:u"))
    assert account("counter")["samples"] == total["instructions:u"] // 100_000
    assert account()["samples"] > 900 and account("ibs_fetch")["samples"] > 100


@pytest.mark.parametrize("profile", ["amd:k10", "amd:zen4"])
def test_fetches_miss_in_code_that_is_larger_than_the_cache(profile):
    record_ibs(workload("long_code.c", "-static"), terms="fetch,period=512", machine=profile)
    rows = by_name(mem()["fetches"])
    long, short = rows["long_stretch"], rows["short_loop"]
    assert long["l1_misses"] > 0.9 * long["samples"] > 50 and long["l1_tlb_misses"] > 0
    assert short["samples"] > 50 and short["l1_misses"] == short["l1_tlb_misses"] == 0
    assert mem()["fetches_in_kernel"] > 0
    assert all(row["where"] == "long_code" for row in rows.values())


@pytest.mark.full
def test_x2apic_mode_delivers_too(monkeypatch):
    for variable, value in qemu_10_environment().items():
        monkeypatch.setenv(variable, value)
    record_ibs(*loop(8_000_000), terms="period=1024")
    assert info()["x2apic"] and share_of_often() == pytest.approx(75, abs=3)


@pytest.mark.parametrize("flags, words", [
    (("--ibs=fecth",), "fetch"),
    (("--ibs=period=100",), "from 144 to 134217712"),
    (("--ibs=period",), "needs a value"),
    (("--ibs=mem=1",), "takes no value"),
    (("--ibs=src=l3+dran",), "dram"),
    (("--ibs=fetch,mem",), "no effect on fetch samples"),
    (("--ibs=fetch,period=2M",), "at most 1048560"),
    (("--ibs", "--pt"), "two runs"),
    (("--ibs", "--machine", "intel"), "--machine amd"),
    (("--ibs=l3miss", "--machine", "amd:zen3"), "needs Zen 4"),
    (("--ibs=period=2M", "--machine", "amd:k10"), "from 144 to 1048560")], ids=str)
def test_what_cannot_be_done_is_refused_by_name(flags, words):
    assert words in record("true", flags=flags, status=125).stderr


def test_hidden_ibs_is_laid_at_the_firmwares_door(monkeypatch):
    monkeypatch.setenv("BARETRACE_VPMU", "ibs=off")
    assert "firmware hides this processor's IBS" in record_ibs("true", status=125).stderr
