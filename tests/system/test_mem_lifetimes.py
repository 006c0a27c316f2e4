"""Which object `mem` charges an address to, on traces whose every allocation is known."""

from memory import mem
from synthetic_ibs import CALLOC, HEAP, MIB, REALLOC, SyntheticIbs


def charged(trace):
    """Samples by object, as (name, kind, size)."""
    trace.finish().write()
    return {(row["name"], row["kind"], row["size"]): row["samples"] for row in mem()["objects"]}


def test_address_belongs_to_the_block_that_is_alive_and_else_to_its_mapping():
    trace = SyntheticIbs()
    trace.mmap("stage1", HEAP, MIB)
    trace.malloc("stage2", HEAP + 16, 100)
    trace.access(HEAP + 115, count=2)
    trace.access(HEAP + 116)
    trace.free(HEAP + 16)
    trace.access(HEAP + 16, count=3)
    trace.call(CALLOC, "stage3", 5, 10, result=HEAP + 16)
    trace.access(HEAP + 16, count=5)

    assert charged(trace) == {("stage1", "mmap", MIB): 4, ("stage2", "heap", 100): 2,
                              ("stage3", "heap", 50): 5}


def test_block_whose_free_was_not_seen_gives_way_to_the_next():
    trace = SyntheticIbs()
    trace.malloc("stage1", HEAP, 100)
    trace.access(HEAP)
    trace.malloc("stage2", HEAP + 96, 32)
    trace.access(HEAP + 96, count=2)
    trace.access(HEAP, count=7)

    assert charged(trace) == {("stage1", "heap", 100): 1, ("stage2", "heap", 32): 2}
    assert mem()["accesses"]["samples"] == 10


def test_realloc_that_fails_keeps_the_block():
    trace = SyntheticIbs()
    trace.malloc("stage1", HEAP, 100)
    trace.call(REALLOC, "stage2", HEAP, 1 << 60, result=0)
    trace.access(HEAP)

    assert charged(trace) == {("stage1", "heap", 100): 1}


def test_realloc_does_not_free_what_another_thread_got_meanwhile():
    trace = SyntheticIbs()
    trace.malloc("stage1", HEAP, 100)
    trace.access(HEAP)
    entered = trace.now - 1000
    trace.malloc("stage2", HEAP, 90, thread=1)
    trace.call(REALLOC, "stage3", HEAP, 200, result=HEAP + MIB, entered=entered)
    trace.access(HEAP, count=2)
    trace.access(HEAP + MIB + 199, count=3)

    assert charged(trace) == {("stage1", "heap", 100): 1, ("stage2", "heap", 90): 2,
                              ("stage3", "heap", 200): 3}


def test_block_that_two_nested_entry_points_return_counts_once():
    trace = SyntheticIbs()
    entered = trace.now
    trace.malloc("stage1", HEAP, 100)
    trace.malloc("stage1", HEAP, 100, entered=entered)
    trace.access(HEAP)
    trace.finish().write()

    assert [(site["allocations"], site["bytes"]) for site in mem()["sites"]] == [(1, 100)]
    assert mem()["heap_blocks"] == 1


def test_mapping_over_part_of_another_takes_only_that_part():
    trace = SyntheticIbs()
    trace.mmap("stage1", HEAP, 2 * MIB)
    trace.mmap("stage2", HEAP + MIB, MIB)
    trace.access(HEAP)
    trace.access(HEAP + MIB, count=2)
    trace.munmap(HEAP, 2 * MIB)
    trace.access(HEAP, count=4)

    assert charged(trace) == {("stage1", "mmap", 2 * MIB): 1, ("stage2", "mmap", MIB): 2}


def test_lost_records_of_allocations_are_a_caution():
    trace = SyntheticIbs()
    trace.malloc("stage1", HEAP, 100)
    trace.finish(lost=3).write()

    assert "3 records of allocations and frees went missing" in mem()["cautions"][0]
