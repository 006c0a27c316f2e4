#include "host/machine/qemu/hardware.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "host/machine/qemu/installation.h"
#include "host/util/clock.h"
#include "lib/stub.h"

#define REMOTE_NODE_DISTANCE 21

unsigned qemu_node_of_cpu(const struct qemu_hardware *hardware, unsigned cpu)
{
    unsigned program_cpus = hardware->cpu_count - 1;

    return MIN(cpu, program_cpus - 1) * hardware->node_count / program_cpus;
}

static void add_nodes(struct qemu_command *command, const struct qemu_hardware *hardware)
{
    for (unsigned node = 0; node < hardware->node_count; node++) {
        qemu_option(command, "-object", "memory-backend-ram,id=node%u,size=%" PRIu64, node,
                    hardware->memory / hardware->node_count);
        qemu_option(command, "-numa", "node,nodeid=%u,memdev=node%u", node, node);
        for (unsigned other = 0; other < node; other++)
            qemu_option(command, "-numa", "dist,src=%u,dst=%u,val=%u", other, node,
                        REMOTE_NODE_DISTANCE);
    }
    for (unsigned cpu = 0; cpu < hardware->cpu_count; cpu++)
        qemu_option(command, "-numa", "cpu,node-id=%u,socket-id=%u",
                    qemu_node_of_cpu(hardware, cpu), cpu);
}

static struct qemu_ports add_ports(struct qemu_command *command, bool has_window)
{
    int their_serial;
    struct qemu_ports ports = {.serial = qemu_socket(command, &their_serial), .window = -1};

    qemu_option(command, "-chardev", "socket,id=baretrace-line,fd=%d", their_serial);
    qemu_option(command, "-serial", "chardev:baretrace-line");
    if (!has_window)
        return ports;
    ports.window = memory_file("window", (struct bytes){0}, QEMU_WINDOW_SIZE);
    qemu_option(command, "-object",
                "memory-backend-file,id=window,share=on,size=%" PRIu64 ",mem-path=" DESCRIPTOR_PATH,
                QEMU_WINDOW_SIZE, qemu_share(command, ports.window));
    /* QEMU saves a machine only if it is the window's master. */
    qemu_option(command, "-device", "ivshmem-plain,memdev=window,master=on");
    return ports;
}

struct qemu_ports qemu_add_hardware(struct qemu_command *command,
                                    const struct qemu_hardware *hardware)
{
    qemu_option(command, "-nodefaults", NULL);
    qemu_option(command, "-no-user-config", NULL);
    qemu_option(command, "-no-reboot", NULL);
    qemu_option(command, "-display", "none");
    qemu_option(command, "-nic", "none");
    qemu_option(command, "-accel", hardware->uses_kvm ? "kvm" : "tcg");
    /* The firmware takes time over each device, and we use none of these. */
    qemu_option(command, "-machine", "q35,i8042=off,sata=off,smbus=off,smm=off,vmport=off");
    qemu_option(command, "-global", "ICH9-LPC.disable_s3=1");
    qemu_option(command, "-global", "hpet.msi=on");
    /* By default KVM holds each tick back until the last has had its EOI, which no NMI gets. */
    if (hardware->uses_kvm)
        qemu_option(command, "-global", "kvm-pit.lost_tick_policy=discard");
    qemu_option(command, "-bios", DESCRIPTOR_PATH,
                qemu_share(command, qemu_installation()->firmware));
    qemu_option(command, "-cpu", "%s", hardware->cpu_model);
    /* A socket each: no two are SMT siblings, and any of them can lie in any node. */
    qemu_option(command, "-smp", "%u,sockets=%u", hardware->cpu_count, hardware->cpu_count);
    qemu_option(command, "-m", "%" PRIu64 "M", hardware->memory / MIB);
    if (hardware->node_count > 1)
        add_nodes(command, hardware);
    return add_ports(command, hardware->has_window);
}

void qemu_close_ports(struct qemu_ports ports)
{
    close(ports.serial);
    if (ports.window >= 0)
        close(ports.window);
}

void qemu_add_stub(struct qemu_command *command)
{
    qemu_option(command, "-kernel", "%s", qemu_installation()->stub);
    qemu_option(command, "-chardev", "file,id=stub,append=on,path=" DESCRIPTOR_PATH, STDERR_FILENO);
    qemu_option(command, "-device", "isa-debugcon,chardev=stub,iobase=%#x", STUB_MESSAGE_PORT);
}

bool qemu_wait_for_stub(struct qemu_process *process, u64 limit_ns)
{
    u64 deadline = monotonic_ns() + limit_ns;

    while (!strstr((const char *)process->said.data, STUB_READY)) {
        if (!qemu_wait(process, -1, 0, deadline))
            return false;
    }
    process->said.data[0] = '\0';
    process->said.size = 1;
    return true;
}
