"""What a byte's way to another thread and back costs in ring 0, here and on Linux."""

from collections.abc import Iterator

from harness import workload
from measure import Line
from sample_cost import at_most, on_linux, our_unsampled

ROUNDS = 1000
KINDS = {
    "pipe": "pipes",
    "unix": "a Unix socket",
    "tcp": "TCP",
    "udp": "UDP",
    "epoll": "TCP and epoll",
}


def beside_linux() -> Iterator[Line]:
    program = workload("round_trips.c", "-static", "-pthread")
    script = "\n".join(["ip link set lo up", *(f"{program} {kind} {ROUNDS}" for kind in KINDS)])
    _, on_peer = on_linux("trips", script, [program])
    for (kind, name), counted in zip(KINDS.items(), on_peer, strict=True):
        peer = counted["ring0"] / ROUNDS
        ours = our_unsampled((program, kind, ROUNDS))["ring0"] / ROUNDS
        yield at_most(int(peer / 2), f"Ring 0 instructions a round trip over {name}", peer, ours)
