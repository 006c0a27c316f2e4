"""What a syscall, a page fault and a new process cost in ring 0, here and on Linux."""

from collections.abc import Iterator

from harness import workload
from measure import Line
from sample_cost import at_most, on_linux, our_unsampled

SCENES = [
    ("marked_syscalls", 10_000, "a null syscall"),
    ("marked_faults", 10_000, "a page fault"),
    ("marked_rounds", 100, "for fork, exec and wait"),
]


def beside_linux() -> Iterator[Line]:
    program = workload("families.c", "-static", "-pthread")
    script = "\n".join(f"{program} {scene} {rounds}" for scene, rounds, _ in SCENES)
    _, on_peer = on_linux("calls", script, [program])
    for (scene, rounds, name), counted in zip(SCENES, on_peer, strict=True):
        peer = counted["ring0"] / rounds
        ours = our_unsampled((program, scene, rounds))["ring0"] / rounds
        yield at_most(int(peer / 2), f"Ring 0 instructions {name}", peer, ours)
