"""The virtual PMU's PT, decoded by libipt and compared with the path that the code must take."""

from pathlib import Path

import pytest

from bare_guest import IMAGE, lines
from harness import run, workload

TRACE, CYC, KERNEL, USER, CR3_FILTER, TOPA = 1, 1 << 1, 1 << 2, 1 << 3, 1 << 7, 1 << 8
MTC, TSC, NO_COMPRESSION, BRANCHES = 1 << 9 | 3 << 14, 1 << 10, 1 << 11, 1 << 13
FILTER_RANGE, STOP_RANGE = 1 << 32, 2 << 32
END, INTERRUPT, STOP, MEBIBYTE = 1, 1 << 2, 1 << 4, 8 << 6
TABLE, OUTPUT, PAGE_TABLES = 0x1000000, 0x2000000, 0x10000
PSB = b"\x02\x82" * 8

ONE_REGION = [OUTPUT | MEBIBYTE, TABLE | END]
SEND_TRACE = lines(f"read_msr 0x561 | shr rax, 32 | mov ecx, eax | mov esi, {OUTPUT}"
                   " | mov edx, 0xe9 | rep outsb")

# Every instruction has a label, so the path is a list of names.
TURNS = 3000
PROGRAM = lines(f"""
    enter_ring_3
    first: mov ebx, {TURNS}
    top: call outer
    back: mov edi, DATA
    count: mov ecx, 3
    fill: rep stosb
    less: dec ebx
    again: jnz top
    last: mov ebp, done
    leave_user: syscall
    outer: mov eax, inner
    indirect: call rax
    outer_return: ret
    inner: test bl, 1
    choose: jz inner_return
    odd: nop
    inner_return: ret
    done:""")


def inner_path(turn):
    return ["inner", "choose", *["odd"] * (turn % 2), "inner_return"]


USER_PATH = ["first",
             *(name for turn in range(TURNS, 0, -1)
               for name in ["top", "outer", "indirect", *inner_path(turn), "outer_return", "back",
                            "count", "fill", "less", "again"]),
             "last", "leave_user"]

NMI_EVERY_101_INSTRUCTIONS = lines("""
    handler 2, nmi | jmp arm
    nmi: push rax | push rcx | push rdx
    write_msr 0xc1, -101 | write_apic LVTPC, LVT_NMI | pop rdx | pop rcx | pop rax | iretq
    arm: write_apic LVTPC, LVT_NMI | write_msr 0xc1, -101 | write_msr 0x186, 0x5100c0""")


def tracing(program, control, setup="", entries=ONE_REGION):
    table = "".join(f"mov qword [{TABLE + 8 * i}], {entry}\n" for i, entry in enumerate(entries))
    return f"{setup}\n{table}write_msr 0x560, {TABLE}\n" \
           f"write_msr 0x570, {control | TRACE | TOPA | BRANCHES}\n{program}write_msr 0x570, 0\n"


class Decoded:
    """`path` has the labelled instructions and the events, in order."""

    def __init__(self, guest):
        Path("trace").write_bytes(guest.output)
        decoder = workload("../vpmu/decode_pt.c", "-lipt")
        rows = [line.split(" ", 1)
                for line in run(decoder, "trace", IMAGE).stdout.decode().splitlines()]
        names = {address: name for name, address in guest.labels.items() if ".." not in name}

        assert not guest.violations and not [row for row in rows if row[0] == "error"]
        self.trace = guest.output
        self.times = [int(time) for word, time in rows if word != "event"]
        self.path = [rest if word == "event" else names[int(word)]
                     for word, rest in rows if word == "event" or int(word) in names]

    def only(self, names):
        wanted = set(names)
        return [name for name in self.path if name in wanted]


@pytest.fixture
def trace(bare):
    def run_and_decode(program, control, setup="", **machine):
        return Decoded(bare(tracing(program, control, setup) + SEND_TRACE, **machine))

    return run_and_decode


@pytest.mark.parametrize("profile, control", [
    ("intel:skylake", USER), ("intel:skylake", USER | NO_COMPRESSION | TSC | MTC | CYC),
    ("intel:broadwell", USER | TSC)])
def test_ring_3_path_is_exact_under_nmis(trace, profile, control):
    assert trace(PROGRAM, control, NMI_EVERY_101_INSTRUCTIONS, profile=profile).path == USER_PATH


def test_both_rings_decode_through_nmis_and_far_transfers(trace):
    decoded = trace(PROGRAM, USER | KERNEL | TSC | MTC, NMI_EVERY_101_INSTRUCTIONS)

    assert decoded.only(USER_PATH) == USER_PATH
    assert decoded.path.count("nmi") > len(USER_PATH) // 120
    assert decoded.path[-2:] == ["system_call", "done"]


def test_ring_0_alone_shows_no_ring_3(trace):
    decoded = trace(PROGRAM, KERNEL, NMI_EVERY_101_INSTRUCTIONS)

    assert decoded.only(USER_PATH) == [] and "nmi" in decoded.path


@pytest.mark.parametrize("rings", [USER, USER | KERNEL])
def test_faults_and_traps_keep_the_path(trace, rings):
    setup = lines("""
        handler 1, stepped | handler 3, broke | handler 14, map_page | jmp go
        stepped: iretq | broke: iretq
        map_page: or byte [ABSENT_ENTRY], 1 | add rsp, 8 | iretq | go:""")
    program = lines("""
        enter_ring_3
        a: nop | load: mov rax, [ABSENT] | b: nop | breakpoint: int3 | c: mov byte [d + 1], 1
        d: mov al, 0 | e: push 0x102 | f: popfq
        g: cpuid | h: jmp i | nop | i: push 2 | j: popfq | k: leave_ring_3""")
    # Silicon reports int3 as an interrupt before itself, so decoders do not list it.
    path = "a map_page load b broke c d e f g stepped h stepped i stepped j stepped k".split()
    expected = [name for name in path if rings & KERNEL or len(name) == 1 or name == "load"]

    assert trace(program, rings, setup).only([*path, "breakpoint"]) == expected


def test_return_compression_shrinks_the_trace(trace):
    compressed = trace(PROGRAM, USER).trace

    # A turn has two returns, each a 3-byte TIP unless compressed to a bit.
    assert len(trace(PROGRAM, USER | NO_COMPRESSION).trace) - len(compressed) > 5 * TURNS
    assert compressed.count(PSB) == pytest.approx(len(compressed) / 2048, abs=1.5)


def test_address_filter_keeps_one_function(trace):
    setup = lines("write_msr 0x580, inner | write_msr 0x581, inner_return")

    assert trace(PROGRAM, USER | FILTER_RANGE, setup + NMI_EVERY_101_INSTRUCTIONS).path == [
        name for turn in range(TURNS, 0, -1) for name in inner_path(turn)]


def test_stop_range_ends_the_trace(trace):
    setup = lines("write_msr 0x580, inner | write_msr 0x581, inner_return")

    assert trace(PROGRAM, USER | STOP_RANGE, setup).path == [*USER_PATH[:4], "stop"]


def test_cr3_filter_follows_the_address_space(trace):
    other = 0x800000
    setup = lines(f"mov rax, [PAGE_TABLES] | mov [{other}], rax | write_msr 0x572, {other}")
    program = lines(f"before: mov eax, {other} | mov cr3, rax | inside: mov eax, PAGE_TABLES"
                    " | leaving: mov cr3, rax | after: nop")

    assert trace(program, KERNEL | CR3_FILTER, setup).only(
        ["before", "inside", "leaving", "after"]) == ["inside", "leaving"]
    assert trace(program, KERNEL, setup).path[-4:] == [
        "inside", "leaving", f"cr3={PAGE_TABLES:#x}", "after"]


def test_overflow_loses_a_stretch_and_invents_nothing(trace):
    path = trace(PROGRAM, USER, options="pt-overflow=1000").path
    stretches = [stretch.strip() for stretch in " ".join(path).split("overflow")]

    assert len(stretches) > 5 and len(path) < len(USER_PATH)
    assert all(stretch in " ".join(USER_PATH) for stretch in stretches)


@pytest.mark.parametrize("timing", [TSC | MTC, TSC | CYC, TSC | MTC | CYC])
def test_time_follows_the_tsc(bare, timing):
    def read_tsc(place):
        return lines(f"rdtsc | mov [{place}], eax | mov [{place} + 4], edx")

    guest = bare(read_tsc("DATA + 64") + tracing(PROGRAM, USER | timing) + read_tsc("DATA + 72") +
                 lines("result [DATA + 64] | result [DATA + 72]") + SEND_TRACE)
    start, end = (int.from_bytes(guest.output[at:at + 8], "little") for at in (0, 8))
    times = Decoded(guest).times

    assert times == sorted(times) and start <= times[0] and times[-1] <= end
    assert len(set(times)) > 100


NOTE_PMI_POSITION = lines("""
    handler 2, nmi | xor r15d, r15d | jmp arm
    nmi: push rax | push rcx | push rdx | read_msr 0x561 | mov r15, rax
    pop rdx | pop rcx | pop rax | iretq
    arm: write_apic LVTPC, LVT_NMI""")
REPORT_POSITIONS = lines("result r15 | read_msr 0x561 | result rax | read_msr 0x38e | result rax"
                         " | read_msr 0x571 | and eax, 0x30 | result rax")


def position(pointers):
    """The entry's index and the offset in its region."""
    return (pointers & 0xffffffff) >> 7, pointers >> 32


def test_interrupt_spills_into_the_next_region_and_stop_holds_at_its_end(bare):
    entries = [OUTPUT | INTERRUPT, OUTPUT + 4096 | STOP, TABLE | END]
    at_interrupt, at_end, global_status, status = bare(
        tracing(PROGRAM, USER, NOTE_PMI_POSITION, entries) + REPORT_POSITIONS,
        options="skid=2000").results

    assert position(at_interrupt)[0] == 1 and position(at_interrupt)[1] > 0
    assert (position(at_end), global_status, status) == ((1, 4096), 1 << 55, 0x20)


def test_single_entry_part_interrupts_before_the_region_is_full(bare):
    entries = [OUTPUT | INTERRUPT | STOP, TABLE | END]
    at_interrupt, *_ = bare(tracing(PROGRAM, USER, NOTE_PMI_POSITION, entries) + REPORT_POSITIONS,
                            "intel:broadwell").results

    assert position(at_interrupt)[0] == 0 and 4096 - 512 <= position(at_interrupt)[1] < 4096


def test_single_range_output_decodes(bare):
    body = lines(f"write_msr 0x560, {OUTPUT} | write_msr 0x561, 0xfffff"
                 f" | write_msr 0x570, {TRACE | BRANCHES | USER}") + PROGRAM

    assert Decoded(bare(body + "write_msr 0x570, 0\n" + SEND_TRACE)).path == USER_PATH
