"""`mem` on programs whose objects and placement are known, run on the virtual PMU."""

import re

import pytest

import programs
from counter import record_counted
from harness import BUILD, ROOT, baretrace, info, record, require, slow, workload
from memory import PROFILES, TWO_NODES, account, by_name, mem, mem_text, record_ibs

LINKINGS = pytest.mark.parametrize("linking", ["-pie", "-static"])


def quick_on(quick, choices):
    return [pytest.param(one, marks=[] if one in quick else pytest.mark.full) for one in choices]


def remote_share(row):
    """Of its loads from DRAM."""
    sources = {source["source"]: source["samples"] for source in row["sources"]}
    assert row["dram"] >= 50
    return sources.get("remote_dram", 0) / row["dram"]


def line_with(path, text):
    lines = path.read_text().splitlines()
    return f"{path.name}:{1 + [text in line for line in lines].index(True)}"


@pytest.mark.full
@pytest.mark.parametrize("profile", quick_on(["amd:zen3"], PROFILES))
def test_price_table_is_remote_until_it_is_fixed(profile):
    def table_after(*arguments):
        record_ibs(BUILD / "examples" / "price_table", *arguments, terms="period=4096",
                   flags=TWO_NODES, machine=profile)
        return mem()["objects"][0]

    table = table_after()
    assert (table["name"], table["kind"], table["size"]) == ("load_prices", "heap", 32 << 20)
    assert table["where"] == line_with(ROOT / "examples" / "price_table.c", "malloc(")
    assert [frame["name"] for frame in table["stack"][:2]] == ["load_prices", "main"]
    assert remote_share(table) > 0.9 and table["threads"] == 2
    assert [mem()["sites"][0][key] for key in ("allocations", "bytes")] == [1, 32 << 20]
    assert "allocated on node 0 and used from node 1" in mem_text()

    fixed = table_after("fixed")
    assert fixed["name"] == "load_prices" and remote_share(fixed) < 0.1 and not fixed["verdict"]
    assert fixed["mean_latency"] < 0.7 * table["mean_latency"]


def test_each_pattern_gets_its_verdict_and_loses_it_with_the_cure():
    def objects_after(*arguments):
        record_ibs(workload("node_patterns.c", "-pthread"), *arguments, terms="period=4096",
                   flags=TWO_NODES, machine="amd:zen4")
        return by_name(mem()["objects"])

    names = ("make_far", "make_constant", "make_scratch", "make_halves")
    before = objects_after()
    assert [before[name]["verdict"] for name in names] == [
        "move", "replicate", "interleave", "partition"]
    assert before["make_far"]["rank"] == 1 and remote_share(before["make_far"]) > 0.9

    after = objects_after("fixed")
    assert [after[name]["verdict"] for name in names] == [None, "replicate", "interleave", None]
    assert remote_share(after["make_far"]) < 0.1 and remote_share(after["make_halves"]) < 0.1


def test_program_can_place_its_memory():
    result = record(workload("placement.c", "-pthread"), flags=("-F", 0, *TWO_NODES))
    nodes = dict(line.split() for line in result.stdout.decode().splitlines())
    assert nodes.pop("interleave") in ("0101", "1010")
    assert nodes == {
        "getcpu1": "11", "touch1": "1111", "getcpu0": "00", "touch0": "0000", "bind": "1111",
        "bind_late": "0000", "bind_move": "1111", "status": "01", "move_pages": "1110",
        "preferred": "1111", "local": "0000", "inherited": "1111", "default": "0000",
        "absent": "-1"}


def test_false_sharing_is_told_from_true_sharing_and_from_none():
    record_ibs(workload("shared_lines.c", "-pthread"), terms="period=1024", flags=("--cpus", 2))
    report = mem()
    lines = {line["uses"][0]["name"]: line for line in report["shared_lines"]}
    objects = by_name(report["objects"])

    assert {name: lines[name]["sharing"] for name in lines.keys() & {
        "packed", "padded", "common", "setting"}} == {
        "packed": "false", "common": "true", "setting": "read-only"}
    assert [(use["offset"], use["thread"]) for use in lines["packed"]["uses"]] == [
        (8, 1001), (32, 1002)]
    assert [objects[name]["verdict"] for name in ("packed", "padded", "common")] == [
        "pad", None, None]
    assert re.search(r"false +8 .* 1001 +#\d+ packed\+8 +count .*\n +32 .* 1002 ", mem_text())


@LINKINGS
def test_every_kind_of_object_is_named_and_reused_addresses_go_to_their_tenant(linking):
    record_ibs(workload("object_kinds.c", "-pthread", linking), terms="period=2048")
    objects = by_name(mem("--symbols", "load,store")["objects"])
    expected = {
        "first_tenant": ("heap", 1000), "second_tenant": ("heap", 999), "by_calloc": ("heap", 2100),
        "by_realloc": ("heap", 300000), "by_memalign": ("heap", 3000),
        "by_posix_memalign": ("heap", 4000), "first_map": ("mmap", 8192),
        "second_map": ("mmap", 8192), "in_data": ("global", 800), "in_bss": ("global", 400000)}

    assert {name: (objects[name]["kind"], objects[name]["size"]) for name in expected} == expected
    for first, second in ("first_tenant", "second_tenant"), ("first_map", "second_map"), \
            ("[stack of 1001]", "[stack of 1002]"):
        first, second = objects[first], objects[second]
        assert first["address"] == second["address"] and first["threads"] == second["threads"] == 1
        assert first["last_sample_ns"] <= first["freed_ns"] <= second["allocated_ns"]
        assert first["kind"] == "stack" or not first["stores"] and not second["loads"]
        assert min(first["samples"], second["samples"]) > 20


@LINKINGS
def test_heap_is_tracked_in_threads_that_throw(linking):
    threads, rounds = 3, 20
    result = record_ibs(workload("throwing_heap.cpp", "-pthread", linking, compiler="g++"),
                        terms="period=2048", flags=("--cpus", 2))
    report = mem("--symbols", "work_on")
    blocks = [row for row in report["objects"] if row["kind"] != "stack"]

    assert int(result.stdout) == 2 * threads * rounds and not account("probe")["samples_lost"]
    assert {(row["name"], row["size"]) for row in blocks} == {
        ("with_vector", 4096), ("with_array", 4104)}
    assert all(row["freed_ns"] and row["threads"] == 1 for row in blocks)
    assert [(site["allocations"], site["threads"]) for site in report["sites"]] == [
        (threads * rounds, threads)] * 2


def test_programs_own_operator_new_is_tracked():
    record_ibs(workload("own_new.cpp", compiler="g++"), terms="period=2048")
    blocks = [row for row in mem("--symbols", "work_on")["objects"] if row["kind"] != "stack"]
    assert sorted((row["name"], row["kind"], row["size"]) for row in blocks) == [
        ("make_first", "heap", 64), ("make_second", "heap", 128)]


@pytest.mark.parametrize("flags", [("-DMIMALLOC", "-lmimalloc"), ("-DJEMALLOC", "-ljemalloc"),
                                   slow(("-l:libtcmalloc_minimal.so.4",))])
def test_each_entry_point_of_an_allocator_gives_one_block_of_its_size(flags):
    record_ibs(workload("allocator_calls.c", *flags), terms="period=4096")
    report = mem("--symbols", "main")
    sites = "by_malloc", "by_reallocarray", "by_third", "by_fourth", "by_fifth", "by_sixth"

    assert {row["name"]: row["size"] for row in report["objects"] if row["kind"] == "heap"} == {
        site: 1024 * number for number, site in enumerate(sites, 1)}
    assert all(site["bytes"] <= 1024 * (sites.index(site["name"]) + 1) + 1
               for site in report["sites"]), "no block counts twice"


def test_without_tracking_a_large_block_still_has_its_site():
    record_ibs(workload("object_kinds.c", "-pthread", "-static"), terms="noheap")
    report = mem("--symbols", "load,store")
    objects = by_name(report["objects"])
    assert not report["heap_blocks"] and "not tracked" in report["cautions"][0]
    assert objects["by_realloc"]["kind"] == "mmap"
    assert "[heap]" in objects and "first_tenant" not in objects


def test_sample_inside_the_trap_of_a_probe_has_a_whole_stack():
    record_ibs(require("sqlite3"), ":memory:", programs.SQL_SCRIPT.replace("15000", "300"),
               terms="period=2048")
    ends = info()["stack_ends"]
    assert ends["whole"] > 3000 and ends["not_code"] == ends["unreadable"] == 0


def test_tracking_costs_what_the_manual_says_and_nothing_when_off():
    blocks = 1000
    manual = (ROOT / "docs" / "performance.md").read_text()
    stated = int(re.search(r"tracked `malloc`.*\| ([\d,]+), all", manual)[1].replace(",", ""))

    def counted(terms):
        return record_counted(workload("many_blocks.c"), blocks,
                              flags=("--machine", "amd", "--start-disabled", f"--ibs={terms}"))

    off, on = counted("noheap"), counted("op")
    assert account("probe")["samples"] >= 2 * blocks
    cost = (on["ring0"] - off["ring0"]) / blocks
    print(f"{cost:.0f} instructions a block")
    assert cost == pytest.approx(stated, rel=0.2)
    assert off["ring0"] < 0.02 * on["ring0"]


def test_small_ring_loses_no_allocation():
    blocks = 3000
    record_ibs(workload("many_blocks.c", "-static"), blocks, flags=("--buffer", "4K"))
    assert not account("probe")["samples_lost"] and mem()["heap_blocks"] >= blocks


@pytest.mark.full
@pytest.mark.parametrize("program, profile", [
    (programs.sqlite3, "amd:k10"), (programs.xz, "amd:zen4"), (programs.go, "amd:zen3"),
    (programs.python3, "amd:zen3")], ids=lambda value: getattr(value, "__name__", value))
def test_every_access_of_a_real_program_has_its_object(program, profile):
    record_ibs(*program(), flags=TWO_NODES, machine=profile)
    report = mem()
    assert info()["complete"] and not account("probe")["samples_lost"]
    assert sum(row["samples"] for row in report["objects"]) == report["accesses"]["samples"] > 1000
    for reader in (["report"], ["script"], ["mem"], ["export", "--format", "perf", "-o", "-"]):
        assert baretrace(*reader).stdout
