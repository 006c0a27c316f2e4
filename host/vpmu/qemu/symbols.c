#include "host/vpmu/qemu/symbols.h"

#include <dlfcn.h>
#include <string.h>

#include "host/vpmu/report.h"

enum {
    FIRST_VERSION_THAT_COPIES_INSTRUCTIONS = 3
};

struct qemu_symbols qemu;
int qemu_plugin_version;

static const void *(*point_at_instruction)(const struct qemu_plugin_insn *insn);
static size_t (*copy_instruction)(const struct qemu_plugin_insn *insn, void *out, size_t size);

static void *optional(const char *name)
{
    return dlsym(RTLD_DEFAULT, name);
}

static void *required(const char *name)
{
    void *symbol = optional(name);

    if (!symbol)
        give_up("this QEMU does not export %s; use Debian's qemu-system-x86, 7.2 to 10.0", name);
    return symbol;
}

/*
 * QEMU reads the version before it calls us. Up to 8.2 it takes nothing above 1; from 9.0, which
 * added the function below, nothing under 2.
 */
__attribute__((constructor)) static void choose_version(void)
{
    qemu_plugin_version = optional("qemu_plugin_num_vcpus") ? 2 : 1;
}

/* Asking once saves a call at every access. */
static u32 find_store_flag(void)
{
    for (u32 flag = 1; flag; flag <<= 1)
        if (qemu_plugin_mem_is_store(flag))
            return flag;
    give_up("cannot tell this QEMU's stores from its loads; use QEMU 7.2 to 10.0");
}

void qemu_find_symbols(int api_version)
{
    qemu = (struct qemu_symbols){
        .store_flag = find_store_flag(),
        .get_cpu = required("qemu_get_cpu"),
        .get_class = required("object_get_class"),
        .new_byte_array = required("g_byte_array_new"),
        .read_debugger_register = required("x86_cpu_gdb_read_register"),
        .when_machine_is_built = required("qemu_add_machine_init_done_notifier"),
        .when_machine_resets = required("qemu_register_reset"),
        .deliver_exception = required("x86_cpu_do_interrupt"),
        .deliver_interrupt = required("x86_cpu_exec_interrupt"),
        .handle_breakpoint = required("breakpoint_handler"),
        .rewind = required("cpu_restore_state"),
        .leave_block = required("cpu_loop_exit"),
        .raise = required("raise_exception_err"),
        .discard_translations = required("tb_flush"),
        .cpuid = required("cpu_x86_cpuid"),
        .read_tsc = required("cpu_get_tsc"),
        .access_memory = required("cpu_physical_memory_rw"),
        .system_memory = required("get_system_memory"),
        .init_device_region = required("memory_region_init_io"),
        .overlay_region = required("memory_region_add_subregion_overlap"),
        .read_x2apic = optional("apic_msr_read"),
        .write_x2apic = optional("apic_msr_write"),
        .forget_access_callbacks = optional("qemu_plugin_disable_mem_helpers"),
    };
    required("current_cpu");
    if (api_version >= FIRST_VERSION_THAT_COPIES_INSTRUCTIONS)
        copy_instruction = required("qemu_plugin_insn_data");
    else
        point_at_instruction = required("qemu_plugin_insn_data");
}

struct qemu_cpu *qemu_running_cpu(void)
{
    /* The variable is thread-local, so each thread must ask for its own address. */
    return *(struct qemu_cpu **)required("current_cpu");
}

void qemu_copy_instruction(const struct qemu_plugin_insn *insn, u8 *bytes)
{
    size_t size = qemu_plugin_insn_size(insn);

    if (copy_instruction)
        copy_instruction(insn, bytes, size);
    else
        memcpy(bytes, point_at_instruction(insn), size);
}
