#include "host/vpmu/qemu/guest.h"

#include <string.h>

#include "host/vpmu/report.h"

enum debugger_register {
    DEBUGGER_RDX = 3,
    DEBUGGER_RIP = 16,
    DEBUGGER_CS = 18,
    DEBUGGER_CR0 = 27,
};

enum {
    SEARCH_LIMIT = 64 * 1024
};

static u64 ask(struct qemu_cpu *cpu, enum debugger_register number)
{
    static struct byte_array *answer;
    u64 value = 0;

    if (!answer)
        answer = qemu.new_byte_array();
    answer->size = 0;
    qemu.read_debugger_register(cpu, answer, (int)number);
    memcpy(&value, answer->data, lesser(answer->size, sizeof(value)));
    return value;
}

/*
 * The state lies in the CPU object at an offset that varies. At reset these four are distinctive.
 */
struct guest_state *guest_find_state(struct qemu_cpu *cpu)
{
    u64 rdx = ask(cpu, DEBUGGER_RDX), rip = ask(cpu, DEBUGGER_RIP);
    u64 cs = ask(cpu, DEBUGGER_CS), cr0 = ask(cpu, DEBUGGER_CR0);

    for (size_t offset = 0; offset < SEARCH_LIMIT; offset += sizeof(u64)) {
        struct guest_state *guest = (struct guest_state *)((char *)cpu + offset);

        if (guest->rdx == rdx && guest->rip == rip && guest->cs.selector == cs && guest->cr0 == cr0)
            return guest;
    }
    give_up("this QEMU lays out its x86 registers in an unknown way; use QEMU 7.2 to 10.0");
}
