"""The virtual PMU's counters, against counts that can be read off the assembly."""

import pytest

from bare_guest import lines

USER, KERNEL, INTERRUPT, ENABLE = 1 << 16, 1 << 17, 1 << 20, 1 << 22
INSTRUCTIONS, BRANCHES, LOADS, STORES = 0xc0, 0xc4, 0x81d0, 0x82d0
CYCLES, L3_MISSES, L1D_MISSES, BRANCH_MISSES, LOAD_WALKS = 0x3c, 0x412e, 0x0151, 0xc5, 0x0e08
WIDTH = (1 << 48) - 1

# The first counter's control and count, and the code of the instructions event.
FIRST_COUNTER = {"intel:skylake": (0x186, 0x4c1), "amd:k10": (0xc0010000, 0xc0010004),
                 "amd:zen3": (0xc0010200, 0xc0010201)}

TRAP_HANDLERS = lines("""
    handler 1, step | handler 3, step | handler 6, skip | handler 14, map_page | jmp begin
    step: iretq
    skip: add qword [rsp], 2 | iretq
    map_page: or byte [ABSENT_ENTRY], 1 | add rsp, 8 | iretq
    begin:""")

# Instructions, branches, loads and stores.
KNOWN_COUNTS = {
    "loop": ("mov ecx, 1000 | .l: mov rax, [DATA] | mov [DATA + 8], rax | inc qword [DATA]"
             " | dec ecx | jnz .l", (5001, 1000, 2000, 2000)),
    "calls": ("call .f | jmp .end | .f: mov eax, .g | call rax | .g: ret | .end:", (6, 5, 2, 2)),
    "rep": ("mov esi, DATA | mov edi, DATA + 200000 | mov ecx, 100000 | rep movsb | rep stosb",
            (5, 0, 1, 2)),
    "rep_across_a_fault": ("mov edi, ABSENT - 50 | mov ecx, 100 | rep stosb", (3 + 3, 1, 2, 2)),
    "wide_operands": ("movups xmm0, [DATA] | movups [DATA + 60], xmm0 | fxsave [DATA]",
                      (3, 0, 1, 2)),
    "atomics": ("lock add dword [DATA + 63], 1 | xchg [DATA], eax | lock cmpxchg16b [DATA] | nop",
                (4, 0, 3, 3)),
    "page_fault": ("mov rbx, [DATA] | mov rax, [ABSENT] | nop", (3 + 3, 1, 2 + 2, 1)),
    "undefined_opcode": ("nop | ud2 | nop", (2 + 2, 1, 2, 1)),
    "breakpoint": ("nop | int3 | nop", (3 + 1, 2, 1, 0)),
    "self_modifying_code": ("mov ecx, 50 | .l: mov [.p + 1], cl | .p: mov al, 0 | dec ecx | jnz .l",
                            (201, 50, 0, 50)),
    "device_access": ("mov ecx, 50 | mov ebx, 0xfed00000 | .l: nop | mov eax, [rbx] | dec ecx"
                      " | jnz .l", (202, 50, 50, 0)),
    "instruction_across_pages": ("jmp .near | align 4096 | times 4092 nop | .near: nop | nop"
                                 " | mov eax, 1 | nop", (5, 1, 0, 0)),
    "replaced_instructions": ("xor eax, eax | cpuid | xor ecx, ecx | rdpmc | mov ecx, 0x38e | rdmsr"
                              " | mov ecx, 0x10 | rdmsr", (8, 0, 0, 0)),
    "both_rings": ("enter_ring_3 | nop | leave_ring_3", (8, 3, 0, 0)),
}


def counting(body, events, rings=USER | KERNEL):
    """Each event's count is a result, and includes the write that starts the counters."""
    setup = "".join(f"write_msr {0x186 + i}, {event | rings | ENABLE}\nwrite_msr {0xc1 + i}, 0\n"
                    for i, event in enumerate(events))
    report = "".join(f"read_msr {0xc1 + i}\nresult rax\n" for i in range(len(events)))
    return f"write_msr 0x38f, 0\n{setup}write_msr 0x38f, 15\n{lines(body)}" \
           f"write_msr 0x38f, 0\n{report}"


@pytest.mark.parametrize("name", KNOWN_COUNTS)
def test_counts_are_exact(bare, name):
    body, (instructions, *others) = KNOWN_COUNTS[name]
    expected = [instructions + 5, *others]  # one wrmsr, and four instructions before the next
    events = [INSTRUCTIONS, BRANCHES, LOADS, STORES]

    assert bare(TRAP_HANDLERS + counting(body, events), cpus=2).results == expected
    assert bare(TRAP_HANDLERS + counting(body, events[:2])).results == expected[:2]


def test_events_are_charged_to_their_ring(bare):
    body = "enter_ring_3 | mov ecx, 100 | .l: loop .l | leave_ring_3"

    assert bare(counting(body, [INSTRUCTIONS, BRANCHES], USER)).results == [103, 101]


def test_stolen_counter_stands_still_only_in_a_full_bank(bare):
    def moved(count):
        results = bare(counting("nop", [INSTRUCTIONS] * count), options="stolen=2").results
        return [result > 0 for result in results]

    assert (moved(3), moved(4)) == ([True] * 3, [True] * 3 + [False])


def sampling(profile, period, rearm="write_apic LVTPC, LVT_NMI"):
    """Interrupts every `period` instructions of ring 3. The handler counts itself in r15."""
    control, count = FIRST_COUNTER[profile]
    return lines(f"""
        handler 2, nmi | xor r15d, r15d | jmp start_sampling
        nmi: push rax | push rcx | push rdx | inc r15
        read_msr {count} | sub rax, {period} | shl rax, 16 | shr rax, 16 | write_msr {count}, rax
        {rearm} | pop rdx | pop rcx | pop rax | iretq
        start_sampling: write_apic LVTPC, LVT_NMI | write_msr {count}, {-period & WIDTH}
        write_msr {control}, {INSTRUCTIONS | USER | INTERRUPT | ENABLE}""")


RING_3_LOOP = lines("enter_ring_3 | mov ebx, 100000 | .l: mov ecx, 3 | mov edi, DATA | rep stosb"
                    " | dec ebx | jnz .l | leave_ring_3")
RING_3_LOOP_INSTRUCTIONS = 500003


@pytest.mark.parametrize("profile", FIRST_COUNTER)
def test_interrupts_neither_add_nor_lose_instructions(bare, profile):
    run = bare(sampling(profile, 997) + RING_3_LOOP +
               lines(f"result r15 | read_msr {FIRST_COUNTER[profile][1]} | result rax"), profile)
    samples, left = run.results

    assert (samples, 997 - (-left & WIDTH)) == divmod(RING_3_LOOP_INSTRUCTIONS, 997)
    assert not run.violations


@pytest.mark.parametrize("profile, samples", [("intel:skylake", 1), ("amd:zen3", 501)])
def test_only_intel_masks_lvtpc_at_each_interrupt(bare, profile, samples):
    body = sampling(profile, 997, rearm="nop") + RING_3_LOOP + "result r15"

    assert bare(body, profile).results == [samples]


def test_counters_can_be_made_never_to_interrupt(bare):
    body = sampling("intel:skylake", 997) + RING_3_LOOP + lines(
        "result r15 | read_msr 0x38e | result rax")

    assert bare(body, options="pmi=off").results == [0, 1]


COUNT_NMIS = lines("handler 2, nmi | xor r15d, r15d | jmp go | nmi: inc r15 | iretq"
                   " | go: write_apic LVTPC, LVT_NMI")
SAMPLE_RING_0 = INSTRUCTIONS | KERNEL | INTERRUPT | ENABLE


def test_amd_interrupt_can_arrive_after_the_stop(bare):
    body = COUNT_NMIS + lines(f"""
        write_msr 0xc0010201, {-3 & WIDTH} | write_msr 0xc0010200, {SAMPLE_RING_0}
        write_msr 0xc0010200, 0 | mov r14, r15 | mov ecx, 100 | .l: loop .l
        result r14 | result r15""")

    assert bare(body, "amd:zen3").results == [0, 1]


def test_skidding_interrupt_wakes_a_halted_cpu(bare):
    body = COUNT_NMIS + lines(f"""
        write_msr 0xc0010201, {-3 & WIDTH} | write_msr 0xc0010200, {SAMPLE_RING_0}
        write_msr 0xc0010200, 0 | hlt | result r15""")

    assert bare(body, "amd:zen3", "skid=1000").results == [1]


def test_close_overflows_merge_into_one_interrupt(bare):
    body = COUNT_NMIS + lines(f"""
        write_msr 0xc0000301, 0
        write_msr 0xc0010201, {-50 & WIDTH} | write_msr 0xc0010200, {SAMPLE_RING_0}
        write_msr 0xc0010203, {-55 & WIDTH} | write_msr 0xc0010202, {SAMPLE_RING_0}
        write_msr 0xc0000301, 3 | mov ecx, 1000 | .l: loop .l
        result r15 | read_msr 0xc0000300 | result rax""")

    assert bare(body, "amd:zen4").results == [1, 0b11]


def test_32_bit_counter_write_extends_its_sign(bare):
    run = bare(lines("write_msr 0xc1, 0x80000000 | read_msr 0xc1 | result rax"))

    assert run.results == [0xffff80000000]


def test_counters_freeze_on_an_interrupt_when_asked(bare):
    body = COUNT_NMIS + lines(f"""
        write_msr 0x1d9, 1 << 12 | write_msr 0x4c1, {-50 & WIDTH} | write_msr 0x186, {SAMPLE_RING_0}
        mov ecx, 1000 | .l: loop .l | read_msr 0x38e | result rax | read_msr 0xc1 | result rax""")

    assert bare(body).results == [1 << 59 | 1, 0]


def sweep(size, passes, stride=64):
    return f"mov edx, {passes} | .pass: mov ebx, 0x1000000 | .l: mov rax, [rbx]" \
           f" | add ebx, {stride} | cmp ebx, {0x1000000 + size} | jb .l | dec edx | jnz .pass"


@pytest.mark.parametrize("size, l1_passes, l3_passes",
                         [(16 << 10, 1, 1), (1 << 20, 3, 1), (8 << 20, 3, 3)])
def test_a_sweep_misses_in_each_cache_that_it_overflows(bare, size, l1_passes, l3_passes):
    l1, l3 = bare("start:\n" + counting(sweep(size, 3), [L1D_MISSES, L3_MISSES])).results

    assert l1 == l1_passes * size // 64
    assert 0 <= l3 - l3_passes * size // 64 <= 3  # the code's own lines


def test_cycles_are_instructions_plus_the_documented_stalls(bare):
    size = 8 << 20
    cycles, instructions, walks = bare(
        "start:\n" + counting(sweep(size, 1), [CYCLES, INSTRUCTIONS, LOAD_WALKS])).results

    assert walks == size >> 21
    assert cycles == pytest.approx(instructions + 200 * size // 64, abs=2000)


def test_only_a_random_branch_is_mispredicted(bare):
    def misses(condition):
        body = f"mov ecx, 20000 | mov ebx, 1 | .l: imul ebx, 1664525 | add ebx, 1013904223" \
               f" | {condition} | js .skip | nop | .skip: loop .l"
        return bare("start:\n" + counting(body, [BRANCH_MISSES])).results[0]

    assert misses("test ecx, ecx") < 100
    assert misses("test ebx, ebx") == pytest.approx(10000, rel=0.05)


def test_event_that_is_not_modelled_says_so(bare):
    run = bare(counting("nop", [0x01b1]))

    assert run.results == [0]
    assert "event 0xb1 with unit mask 0x01 is not modelled" in run.stderr
