#include "core/capture/probes/prologue.h"

#include "arch/instructions.h"
#include "core/capture/probes/stack_word.h"
#include "lib/string.h"

#define PUSH_FIRST     0x50 /* plus the register's number */
#define PUSH_RSP       0x54
#define HIGH_REGISTERS 0x41 /* REX.B */

struct prologue prologue_decode(struct bytes code)
{
    static const u8 endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    static const u8 dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5};

    if (code.size < sizeof(endbr64))
        return (struct prologue){0};
    if (!memcmp(code.data, endbr64, sizeof(endbr64)))
        return (struct prologue){.length = sizeof(endbr64)};

    bool is_high = code.data[0] == HIGH_REGISTERS;
    u8 number = code.data[is_high] - PUSH_FIRST;
    if (number >= ARRAY_SIZE(dwarf_numbers) || code.data[0] == PUSH_RSP)
        return (struct prologue){0};
    return (struct prologue){1 + is_high, true,
                             is_high ? ARRAY_SIZE(dwarf_numbers) + number : dwarf_numbers[number]};
}

bool prologue_perform(struct prologue prologue, struct trap_frame *frame)
{
    u64 rsp = frame->rsp;

    if (frame->rflags & FLAGS_TRAP)
        return false;
    if (prologue.pushes) {
        rsp -= sizeof(u64);

        u8 *top = stack_word(rsp);
        if (!top)
            return false;
        __builtin_memcpy(top, &frame->registers[prologue.source], sizeof(u64));
    }
    /* Side by side, since a sample may unwind from the frame at any moment. */
    frame->rsp = rsp;
    frame->rip += prologue.length;
    frame->rflags &= ~FLAGS_RESUME;
    return true;
}
