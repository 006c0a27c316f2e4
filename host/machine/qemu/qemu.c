#include "host/machine/qemu/qemu.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/machine/qemu/installation.h"
#include "host/machine/qemu/qmp.h"
#include "host/machine/qemu/saved_state.h"
#include "host/pack/bake.h"
#include "host/util/log.h"
#include "host/util/resource.h"
#include "lib/stub.h"

/* Saving takes time and memory for every page, which for a larger machine outweighs many boots. */
#define LARGEST_SAVED_MEMORY (32 * GIB)

/* These watch the machine and leave it as it is. Each takes a value. */
static const char *const watching_options[] = {
    "-plugin", "-monitor", "-qmp", "-mon",   "-chardev", "-gdb",  "-d",
    "-D",      "-dfilter", "-msg", "-trace", "-pidfile", "-name",
};

static bool only_watches(const char *option)
{
    for (size_t i = 0; i < ARRAY_SIZE(watching_options); i++) {
        if (!strcmp(option, watching_options[i]))
            return true;
    }
    return false;
}

/* Under KVM the firmware is quick, and the host's PMU and TSC cannot be saved. */
static bool can_resume(const struct qemu_setup *setup)
{
    for (size_t i = 0; i < setup->extra_count; i += 2) {
        if (!only_watches(setup->extra_words[i]))
            return false;
    }
    return !setup->boots_cold && !setup->hardware.uses_kvm &&
           setup->hardware.memory <= LARGEST_SAVED_MEMORY;
}

/* Returns our end of its report. */
static int add_virtual_pmu(struct qemu_command *command, const struct qemu_setup *setup)
{
    const struct qemu_hardware *hardware = &setup->hardware;
    unsigned cpu_nodes[QEMU_MAX_CPUS];
    int report[2];

    if (pipe2(report, O_CLOEXEC | O_NONBLOCK))
        fail("cannot make a pipe for the virtual PMU: %m");
    for (unsigned cpu = 0; cpu < hardware->cpu_count; cpu++)
        cpu_nodes[cpu] = qemu_node_of_cpu(hardware, cpu);

    char *plugin_path = resource_path("vpmu.so");
    char *report_path = xprintf(DESCRIPTOR_PATH, qemu_share(command, report[1]));
    char *argument = vpmu_plugin_argument(&(struct vpmu_setup){
        .profile = setup->profile,
        .plugin_path = plugin_path,
        .report_path = report_path,
        .cpu_count = hardware->cpu_count,
        .has_instruction_clock = setup->has_instruction_clock,
        .node_count = hardware->node_count,
        .ram_bytes = hardware->memory,
        .cpu_nodes = cpu_nodes,
    });

    qemu_option(command, "-plugin", "%s", argument);
    free(argument);
    free(report_path);
    free(plugin_path);
    close(report[1]);
    return report[0];
}

static void describe(struct qemu *qemu, struct qemu_command *command,
                     const struct qemu_setup *setup)
{
    qemu->ports = qemu_add_hardware(command, &setup->hardware);
    qemu->violations = setup->profile ? add_virtual_pmu(command, setup) : -1;
    for (size_t i = 0; i < setup->extra_count; i++)
        qemu_option(command, setup->extra_words[i], NULL);
}

static bool resume(struct qemu *qemu, const struct qemu_setup *setup, struct bytes image)
{
    struct qemu_command command = {0};
    struct saved_state state;

    if (!can_resume(setup) || !saved_state_get(&setup->hardware, &state))
        return false;

    int file = bake_loaded_file(image);

    describe(qemu, &command, setup);
    qemu_option(&command, "-fw_cfg", "name=" STUB_IMAGE_NAME ",file=" DESCRIPTOR_PATH,
                qemu_share(&command, file));
    close(file);
    if (saved_state_resume(&state, &qemu->process, &command))
        return true;
    qemu_close(qemu);
    return false;
}

static char *boot_cold(struct qemu *qemu, const struct qemu_setup *setup, struct bytes image)
{
    struct qemu_command command = {0};
    int file = memory_file("image", image, image.size);

    describe(qemu, &command, setup);
    qemu_option(&command, "-kernel", DESCRIPTOR_PATH, qemu_share(&command, file));
    close(file);
    qemu_spawn(&qemu->process, qemu_installation()->program, &command);
    qemu->process.deadline = setup->deadline;
    if (qmp_open(&qemu->process))
        return NULL;

    char *fate = qemu_kill(&qemu->process);

    qemu_close(qemu);
    return fate;
}

char *qemu_start(struct qemu *qemu, const struct qemu_setup *setup, struct bytes image)
{
    return resume(qemu, setup, image) ? NULL : boot_cold(qemu, setup, image);
}

void qemu_close(struct qemu *qemu)
{
    qemu_close_ports(qemu->ports);
    if (qemu->violations >= 0)
        close(qemu->violations);
}
