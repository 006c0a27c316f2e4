"""The virtual PMU's IBS registers, for instructions whose behaviour is known."""

from collections import Counter, namedtuple

import pytest

from bare_guest import lines

FETCH_CONTROL, OP_CONTROL = 0xc0011030, 0xc0011033
L3_MISSES_ONLY, ENABLE, VALID, COUNT_OPS = 1 << 16, 1 << 17, 1 << 18, 1 << 19
LOAD, STORE, HIT_2M_PAGE, L1_MISS, LOCKED, LINEAR_VALID = 1, 2, 1 << 4, 1 << 7, 1 << 15, 1 << 17
RETURN, TAKEN, BRANCH = 1 << 34, 1 << 35, 1 << 37
DRAM, REMOTE = 3, 1 << 4
TWO_NODES = "nodes=2,ram=0x8000000"
NEAR, FAR = 0x1000000, 0x5000000

Op = namedtuple("Op", "control rip data data2 data3 linear physical")

ROUTE_TO_NMI = "read_msr 0xc001103a | and eax, 15 | shl eax, 4 | add eax, 0x500" \
               " | write_apic eax, LVT_NMI"


def sampling(control_register, count, control):
    """Each NMI sends `count` registers, and keeps the op count's random bits against beating."""
    send = "".join(f"read_msr {control_register + i} | result rax | " for i in range(count))
    return lines(f"""
        handler 2, nmi | jmp arm
        nmi: push rax | push rcx | push rdx | {send}
        mov ecx, {control_register} | rdmsr | and edx, {0x7f * (control_register == OP_CONTROL)}
        or edx, {control >> 32} | mov eax, {control & 0xffffffff} | wrmsr
        pop rdx | pop rcx | pop rax | iretq
        arm: {ROUTE_TO_NMI} | write_msr {control_register}, {control}""")


def sample_ops(bare, body, flags=COUNT_OPS, period=1008, **machine):
    machine.setdefault("profile", "amd:zen3")
    guest = bare(sampling(OP_CONTROL, len(Op._fields), ENABLE | flags | period >> 4) + lines(body) +
                 f"write_msr {OP_CONTROL}, 0", **machine)
    names = {address: name for name, address in guest.labels.items()}
    ops = [Op(*values) for values in zip(*[iter(guest.results)] * len(Op._fields))]

    assert not guest.violations
    return [(names.get(op.rip), op) for op in ops if op.control & VALID]


@pytest.mark.parametrize("profile", ["amd:k10", "amd:zen3", "amd:zen4"])
def test_each_op_is_described_as_what_it_is(bare, profile):
    ops = dict(sample_ops(bare, """
        mov ebx, 20000 | load: mov esi, [DATA] | store: mov [DATA + 64], rsi
        atomic: lock inc qword [DATA + 128] | calling: call leaf | dec ebx | looping: jnz load
        jmp over | leaf: nop | returning: ret | over:""", profile=profile))
    kinds = LOAD | STORE | LOCKED | LINEAR_VALID

    assert {name: (ops[name].data3 & kinds, ops[name].linear, ops[name].physical)
            for name in ("load", "store", "atomic")} == {
        "load": (LOAD | LINEAR_VALID, 0x200000, 0x200000),
        "store": (STORE | LINEAR_VALID, 0x200040, 0x200040),
        "atomic": (kinds, 0x200080, 0x200080)}
    assert ops["load"].data3 & (HIT_2M_PAGE | L1_MISS) == HIT_2M_PAGE
    assert ops["returning"].data & (BRANCH | TAKEN | RETURN) == BRANCH | TAKEN | RETURN
    assert ops["leaf"].data3 == 0 and not ops["leaf"].data & BRANCH


def sweep(name, start, size):
    return f"mov ebx, {start} | {name}: mov rsi, [rbx] | add ebx, 64 | nop" \
           f" | cmp ebx, {start + size} | jb {name} | "


def sources(ops, name):
    return Counter(op.data2 for label, op in ops if label == name)


@pytest.mark.parametrize("profile, l3", [("amd:k10", 1), ("amd:zen3", 2), ("amd:zen4", 1)])
def test_data_source_has_the_encoding_of_the_part(bare, profile, l3):
    size = 2 << 20
    body = sweep("local", NEAR, size) + sweep("again", NEAR, size) + sweep("distant", FAR, size)
    ops = sample_ops(bare, body, profile=profile, options=TWO_NODES)

    assert [list(sources(ops, name)) for name in ("local", "again", "distant")] == [
        [DRAM], [l3], [DRAM | REMOTE]]
    assert {op.data3 >> 32 & 0xffff for name, op in ops if name == "distant"} == {350}


# The second CPU starts in real mode, counts cycles so that its caches are modelled, writes 16 KiB
# at 0x60000, and sets a flag.
WRITE_FROM_SECOND_CPU = """
    mov esi, second | mov edi, 0x8000 | mov ecx, 64 | rep movsb
    mov rbx, 1 << 32 | mov esi, 0x4500 | call send_ipi | mov esi, 0x4608 | call send_ipi
    waiting: cmp byte [0x6f000], 0 | je waiting | jmp written
    send_ipi: cmp byte [x2apic], 0 | jne by_msr | write_apic 0x310, 1 << 24 | write_apic 0x300, esi
    ret | by_msr: add rsi, rbx | write_msr 0x830, rsi | ret
    bits 16 | second: mov ecx, 0xc0010200 | mov eax, 0x420076 | xor edx, edx | wrmsr
    mov ax, 0x6000 | mov es, ax | xor di, di | mov cx, 0x4000 | rep stosb
    mov byte [es:0xf000], 1 | hlt | bits 64 | written:"""


@pytest.mark.parametrize("profile, cpu_nodes, source", [
    ("amd:zen3", "0:0", 2), ("amd:zen3", "0:1", 4 | REMOTE), ("amd:zen4", "0:1", 5 | REMOTE)])
def test_line_written_by_another_cpu_comes_from_its_cache(bare, profile, cpu_nodes, source):
    guest = bare(lines(WRITE_FROM_SECOND_CPU) + sampling(OP_CONTROL, 4, ENABLE | 1008 >> 4) +
                 lines(sweep("read", 0x60000, 0x4000)), profile,
                 f"{TWO_NODES},cpu-nodes={cpu_nodes}", cpus=2)
    samples = zip(*[iter(guest.results)] * 4)

    assert {data2 for _, rip, _, data2 in samples if rip == guest.labels["read"]} == {source}


def test_zen4_can_keep_only_l3_misses(bare):
    body = sweep("missing", NEAR, 2 << 20) + sweep("hitting", NEAR, 2 << 20)
    ops = sample_ops(bare, body, COUNT_OPS | L3_MISSES_ONLY, profile="amd:zen4")

    assert {name for name, _ in ops} == {"missing"}


def test_counting_cycles_favours_the_op_that_waits(bare):
    names = Counter(name for name, _ in sample_ops(bare, sweep("load", NEAR, 1 << 20), flags=0))

    assert names["load"] > 0.9 * names.total()


def test_no_sample_is_taken_until_valid_is_cleared(bare):
    guest = bare(lines(f"""
        handler 2, nmi | xor r15d, r15d | jmp go | nmi: inc r15 | iretq
        go: {ROUTE_TO_NMI} | write_msr {OP_CONTROL}, {ENABLE | COUNT_OPS | 10}
        mov ecx, 10000 | .l: loop .l | result r15"""), "amd:zen3")

    assert guest.results == [1]


def test_interrupt_can_arrive_after_the_stop_with_valid_clear(bare):
    guest = bare(lines(f"""
        handler 2, nmi | jmp go | nmi: read_msr {OP_CONTROL} | result rax | jmp power_off
        go: {ROUTE_TO_NMI} | write_msr {OP_CONTROL}, {158 << 32 | ENABLE | COUNT_OPS | 10}
        write_msr {OP_CONTROL}, 0 | mov ecx, 100 | .l: loop .l"""), "amd:zen3")

    assert guest.results == [0]


def test_fetch_samples_give_addresses_and_the_page_size(bare):
    guest = bare(sampling(FETCH_CONTROL, 3, 1 << 48 | 4) +
                 lines("mov ebx, 6400 | align 64 | spin: dec ebx | jnz spin"), "amd:zen3")
    samples = [(control >> 49 & 0x3f, linear, physical) for control, linear, physical
               in zip(*[iter(guest.results)] * 3)]
    completed_in_a_2m_page = 0b011011

    assert samples.count((completed_in_a_2m_page, *[guest.labels["spin"]] * 2)) > 60
