"""`mem` names the members of structs, and `diff` compares two memory profiles."""

import json
import re
import shutil
from pathlib import Path

import pytest

from harness import baretrace, slow, workload
from memory import by_name, mem, mem_text, record_ibs
from synthetic_ibs import SyntheticIbs

# The offsets follow from the ABI: a long, two legs of two ints, a long, a union.
IN_C = {("global.legs[].price", 12), ("local.hits", 24), ("kept.whole|real", 32),
        ("wrapped.legs[].price", 12), ("made.id", 0), ("flexible.text", 8)}
HEAP = 0x10000000


def fields(*flags):
    return {(field["name"], field["offset"]) for field in mem(*flags)["fields"]}


@pytest.mark.parametrize("flags", [("-O2",), ("-O0",), slow(("-O2", "-gdwarf-4", "-no-pie")),
                                   slow(("-O0", "-gsplit-dwarf")), slow(("-O2", "-gz"))])
def test_fields_are_named_after_the_program_is_gone(flags):
    shutil.copy(workload("struct_fields.c", *flags), "program")
    record_ibs("./program", terms="period=4096")
    Path("program").unlink()

    assert fields("--symbols", "write_bytes") == IN_C
    if "-O2" in flags:
        assert fields("--symbols", "write_carved") == {("carved.hits", 24)}
    assert "global.legs[].price" in mem_text("--object", "globals")


@pytest.mark.parametrize("level", ["-O2", slow("-O0")])
def test_fields_of_containers_and_classes_are_named(level):
    record_ibs(workload("container_fields.cpp", level, compiler="g++"), terms="period=4096")

    assert fields("--symbols", "write_bytes*") == {
        ("Element.id", 0), ("Element.hits", 16), ("Single.hot", 16)}


def write_profile(path, period, homes):
    """A load from node 0 takes 100 cycles, and one from node 1 takes 300."""
    trace = SyntheticIbs(period=period)
    for number, (site, nodes) in enumerate(homes.items()):
        trace.malloc(site, HEAP + 4096 * number, 100)
        for node in nodes:
            trace.access(HEAP + 4096 * number, home=node)
    trace.finish().write(path)


def test_diff_weighs_each_objects_latency_by_the_period():
    write_profile("old", 1024, {"stage1": [1] * 6, "stage2": [0, 0]})
    write_profile("new", 2048, {"stage2": [0], "stage1": [0] * 3, "stage3": [0]})
    memory = json.loads(baretrace("diff", "--json", "old", "new").stdout)["memory"]

    assert memory["accesses"]["latency_change"] == pytest.approx(-50)
    assert [(row["name"], row["latency_change"]) for row in memory["objects"]] == [
        ("stage1", pytest.approx(-60)), ("stage3", pytest.approx(10)), ("stage2", 0)]
    assert by_name(memory["objects"])["stage3"]["old"]["samples"] == 0
    assert re.search(r"-60.0% +6 → 3 +300 → 100 +6 → 0 .*stage1",
                     baretrace("diff", "old", "new").stdout.decode())
