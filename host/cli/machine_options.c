#include "host/cli/machine_options.h"

#include <string.h>

#include "host/machine/qemu/hardware.h"

#define LEAST_MEMORY (64 * MIB)
#define MOST_MEMORY  (512 * GIB)

static struct machine machine = {.node_count = 1};
static struct word_list qemu_words;
static unsigned kind, transport = TRANSPORT_WINDOW;

/* In the order of enum machine_kind. */
static const char *const kinds[] = {"auto", "kvm", "tcg", "intel", "amd", NULL};

static void take_machine(const struct option_use *use)
{
    machine.profile = vpmu_profile_find(use->value);
    if (machine.profile)
        kind = MACHINE_VIRTUAL_PMU;
    else if (strchr(use->value, ':'))
        option_fail(use, "no such profile; choose one of %s", vpmu_profile_names());
    else
        take_choice(use);
}

static const struct option_spec machine_specs[] = {
    {"machine", 0, "KIND",
     "auto (the default), kvm, tcg (emulation), or the virtual PMU: intel[:PROFILE] or "
     "amd[:PROFILE]",
     take_machine, .target = &kind, .choices = kinds},
    {"memory", 0, "SIZE", "the machine's RAM (default 2G, or more for large files)", take_size,
     .target = &machine.memory, .min = LEAST_MEMORY, .max = MOST_MEMORY},
    {"numa", 0, "NODES", "divide the CPUs and the memory among this many nodes", take_number,
     .target = &machine.node_count, .min = 1, .max = QEMU_MAX_NODES},
    {"transport", 0, "LINK", "shm (a shared-memory window; the default) or serial", take_choice,
     .target = &transport, .choices = transport_names},
    {"qemu-arg", 0, "ARG", "pass one word to QEMU; can be repeated", take_word,
     .target = &qemu_words},
    {"cold-boot", 0, NULL, "boot through the firmware, and not from a saved machine", take_flag,
     .target = &machine.boots_cold},
    {0},
};

const struct option_group machine_options = {"Machine", machine_specs, NULL};

const struct machine *machine_from_options(unsigned needs)
{
    machine.target = target_from_options();
    machine.kind = machine.target ? MACHINE_BOARD : kind;
    machine.transport = transport;
    machine.qemu_words = qemu_words.words.items;
    machine.qemu_word_count = qemu_words.words.count;
    repeat_check_machine(machine.kind);
    needs |= control_is_wanted() ? FACILITY_POWER : 0;
    needs |= deterministic_is_wanted() ? FACILITY_INSTRUCTION_CLOCK : 0;
    machine_choose(&machine, needs);
    return &machine;
}
