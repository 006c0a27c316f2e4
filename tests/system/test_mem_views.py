"""`mem`'s text and JSON, on traces whose every sample is known."""

import re

import pytest

from harness import baretrace
from memory import by_name, dumped, mem, mem_text
from synthetic import Synthetic
from synthetic_ibs import (HEAP, LOAD, LOCAL_LATENCY, MIB, REMOTE_LATENCY, STORE, SyntheticIbs,
                           known_accesses)

FETCH_L1_MISS, FETCH_L1_TLB_MISS, FETCH_L2_TLB_MISS = 1 << 51, 1 << 55, 1 << 56


@pytest.fixture
def known():
    known_accesses().finish().write(pmu=1)


def names(rows):
    return [row["name"] for row in rows]


def section(text, title):
    """The rows under that title, split into words."""
    rows = re.search(rf"^{title}.*\n.*\n((?:.+\n)+)", text, re.MULTILINE)[1]
    return [row.split() for row in rows.splitlines()]


def test_json_adds_up_each_object(known):
    report = mem()
    wanted = {"name": "stage2", "kind": "heap", "size": MIB, "samples": 40, "loads": 38,
              "stores": 2, "remote": 30, "latency": 30 * REMOTE_LATENCY + 8 * LOCAL_LATENCY,
              "threads": 2, "verdict": "move"}

    assert {key: report["objects"][1][key] for key in wanted} == wanted
    assert {row["source"]: row["samples"] for row in report["sources"]} == {
        "l1": 60, "local_dram": 8, "remote_dram": 30, "store_miss": 2}
    assert [(row["from"], row["to"], row["samples"]) for row in report["nodes"]] == [
        (0, 0, 10), (1, 0, 30)]


def test_rankings_go_by_accesses_or_by_latency(known):
    for flags, objects, functions in (((), "12", "675"), (("--sort", "latency"), "21", "756")):
        report = mem(*flags)
        assert names(report["objects"]) == names(report["sites"]) == [f"stage{n}" for n in objects]
        assert names(report["functions"]) == [f"stage{n}" for n in functions]
    assert names(mem("--top", 1)["objects"]) == ["stage1"]


def test_text_has_the_same_figures_and_says_what_is_modelled(known):
    text = mem_text()

    assert section(text, "Objects")[1][:9] == "2 40 40.0% 100.0% 258 38 2 30 2".split()
    assert section(text, "Nodes") == ["from node 0 10 0 0.0%".split(),
                                      "from node 1 30 0 100.0%".split()]
    assert section(text, "Data TLB")[0][:2] == ["100", "100.0%"]
    assert "virtual PMU's model" in text and mem()["modelled"]


def test_one_object_shows_its_origin_and_each_threads_timeline(known):
    text = mem_text("--object", "stage2")
    tracks = [row[-1] for row in section(text, "Timeline")]
    loads_1001, stores_1001, loads_1000, stores_1000 = (
        [slot for slot, bar in enumerate(track) if bar != "·"] for track in tracks)

    assert text == mem_text("--object", 2) == mem_text("--object", hex(HEAP + MIB + 5))
    assert re.search(r"Allocated +at 2 ms, by thread 1000 prog\nStack +stage2 .*\n +main ", text)
    # 100 samples, a millisecond apart, in 64 slots
    assert (stores_1000, loads_1000) == ([0], [1, 2, 3, 4, 5])
    assert (stores_1001, loads_1001) == ([], list(range(45, 64)))


def test_one_thread_shows_only_its_objects(known):
    assert names(mem("--thread", "worker1")["objects"]) == ["stage2"]
    assert [names(thread["objects"]) for thread in mem()["threads"]] == [
        ["stage1", "stage2"], ["stage2"]]


def verdict_on(*uses):
    """Each use is the arguments of an access to one large block. They are made ten times over."""
    trace = SyntheticIbs()
    trace.malloc("stage1", HEAP, MIB)
    for _ in range(10):
        for offset, *rest in uses:
            trace.access(HEAP + offset, *rest)
    trace.finish().write()
    return mem()["objects"][0]["verdict"]


def test_no_verdict_where_the_pattern_costs_nothing():
    assert verdict_on((0, LOAD, 0, 0), (0, LOAD, 1, 0)) == "replicate"
    assert verdict_on((0, LOAD, 0), (0, LOAD, 1)) is None  # it stays in the caches
    assert verdict_on((0, LOAD, 0, 0), (0, LOAD, 2, 0)) is None  # two threads of its own node


def test_false_sharing_is_the_verdict_only_where_it_weighs():
    fight = (0, STORE, 0), (8, STORE, 1)
    assert verdict_on(*fight) == "pad"
    assert verdict_on(*fight, *[(4096, LOAD, 0)] * 30) is None
    assert [line["sharing"] for line in mem()["shared_lines"]] == ["false"]


def test_threads_that_use_a_line_one_after_the_other_do_not_share_it():
    trace = SyntheticIbs()
    trace.malloc("stage1", HEAP, 64)
    trace.access(HEAP, STORE, count=20)
    trace.access(HEAP + 8, STORE, thread=1, count=20)
    trace.finish().write()

    assert mem()["shared_lines"] == []


def test_line_with_many_uses_says_how_many_it_leaves_out():
    verdict_on(*[(offset, STORE, thread) for offset in range(0, 48, 8) for thread in (0, 1)])
    assert section(mem_text(), "Cache lines")[-1] == "and 4 more, in --json".split()


@pytest.mark.parametrize("part, l1_misses", [("amd:zen3", 3), ("milan", None)])
def test_fetches_are_decoded_for_the_traced_processor(part, l1_misses):
    trace = SyntheticIbs(part)
    trace.fetch("stage1", FETCH_L1_MISS, 3)
    trace.fetch("stage1", FETCH_L1_TLB_MISS, 2)
    trace.fetch("stage1", FETCH_L1_TLB_MISS | FETCH_L2_TLB_MISS)
    trace.finish().write()
    row = by_name(mem()["fetches"])["stage1"]

    assert [row[key] for key in ("samples", "l1_misses", "l1_tlb_misses", "l2_tlb_misses")] == [
        6, l1_misses, 3, 1]
    assert ("erratum 1238" in mem_text()) == (l1_misses is None)


def test_dump_gives_each_sample_with_its_registers(known):
    last = dumped()[-1]

    assert len(dumped()) == 100 and len(last["raw"].split(",")) == 8
    assert [last[key] for key in ("thread", "address", "source", "latency")] == [
        "1001", hex(HEAP + MIB + 128), "remote_dram", str(REMOTE_LATENCY)]


@pytest.mark.parametrize("flags, words", [
    (("--object", "stgae2"), "did you mean stage2?"),
    (("--object", 3), "`baretrace mem` lists them"),
    (("--dump", "--json"), "with --dump"),
    (("--html", "-", "--object", 1), "click on one")], ids=str)
def test_bad_request_says_what_to_do(known, flags, words):
    assert words in baretrace("mem", *flags, status=125).stderr


def test_trace_without_ibs_says_how_to_record_one():
    Synthetic().finish().write()
    assert "record --ibs" in baretrace("mem", status=125).stderr
