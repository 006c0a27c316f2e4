/*
 * A QEMU plugin that counts instructions from outside the guest, between two marks (see
 * tests/workloads/mark.h). Use: -plugin counter.so,out=FILE
 *
 * At each second mark it appends a line of JSON: what the marking CPU ran in ring 3 and in ring 0,
 * how many of those touched a counter's register, what the other CPUs ran in ring 0, and both
 * ring 0 counts by address. Each turn of a `rep` is one instruction.
 */

#include <dlfcn.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/types.h"
#include "tests/workloads/mark.h"

#define MAX_INSTRUCTION_SIZE 15
#define NO_CPU               (-1)
#define UPPER_HALF           BIT(63)

/* QEMU's plugin API, for which Debian ships no header. */
typedef void on_execute(unsigned cpu, void *data);
void qemu_plugin_register_vcpu_tb_trans_cb(u64 id, void (*callback)(u64 id, void *block));
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, on_execute *callback, int flags, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(void *instruction, on_execute *callback, int flags,
                                            void *data);
size_t qemu_plugin_tb_n_insns(void *block);
void *qemu_plugin_tb_get_insn(void *block, size_t index);
size_t qemu_plugin_insn_size(void *instruction);
u64 qemu_plugin_insn_vaddr(void *instruction);
int qemu_plugin_install(u64 id, const void *info, int argc, char **argv);

/* From version 3 this copies the bytes. Before, it had one parameter and returned their address. */
const void *qemu_plugin_insn_data(void *instruction, void *to, size_t size);

int qemu_plugin_version = 1;

/* One translation of a ring 0 instruction. */
struct site {
    u64 address, count;
    _Atomic u64 count_elsewhere;
    bool is_register_access;
    struct site *next;
};

static FILE *out;
static _Atomic int marking_cpu = NO_CPU;
static u64 in_ring3;
static struct site *_Atomic sites;

/* QEMU reads the version after loading us, and refuses one that is too old or too new for it. */
__attribute__((constructor)) static void choose_version(void)
{
    if (dlsym(RTLD_DEFAULT, "qemu_plugin_request_time_control"))
        qemu_plugin_version = 3;
    else if (dlsym(RTLD_DEFAULT, "qemu_plugin_scoreboard_new"))
        qemu_plugin_version = 2;
}

static void on_ring3_block(unsigned cpu, void *instruction_count)
{
    if ((int)cpu == marking_cpu)
        in_ring3 += (uintptr_t)instruction_count;
}

static void on_ring0_instruction(unsigned cpu, void *site)
{
    int marking = marking_cpu;

    if ((int)cpu == marking)
        ((struct site *)site)->count++;
    else if (marking != NO_CPU)
        ((struct site *)site)->count_elsewhere++;
}

static void report(void)
{
    u64 in_ring0 = 0, register_accesses = 0, on_other_cpus = 0;

    fputs("{\"by_address\": [", out);
    for (struct site *site = sites; site; site = site->next) {
        u64 elsewhere = atomic_exchange(&site->count_elsewhere, 0);

        if (site->count || elsewhere)
            fprintf(out, "%s[%" PRIu64 ", %" PRIu64 ", %" PRIu64 "]",
                    in_ring0 || on_other_cpus ? ", " : "", site->address, site->count, elsewhere);
        in_ring0 += site->count;
        on_other_cpus += elsewhere;
        register_accesses += site->is_register_access ? site->count : 0;
        site->count = 0;
    }
    fprintf(out,
            "], \"ring3\": %" PRIu64 ", \"ring0\": %" PRIu64 ", \"register_accesses\": %" PRIu64
            ", \"other_cpus\": %" PRIu64 "}\n",
            in_ring3, in_ring0, register_accesses, on_other_cpus);
    fflush(out);
}

static void on_mark(unsigned cpu, void *unused)
{
    (void)unused;
    if (marking_cpu == NO_CPU) {
        in_ring3 = 0;
        marking_cpu = (int)cpu;
    } else {
        marking_cpu = NO_CPU;
        report();
    }
}

static bool has_bytes(void *instruction, const u8 *bytes, size_t size)
{
    u8 copy[MAX_INSTRUCTION_SIZE];

    if (qemu_plugin_insn_size(instruction) != size)
        return false;

    const void *data = qemu_plugin_insn_data(instruction, copy, size);

    return memcmp(qemu_plugin_version < 3 ? data : copy, bytes, size) == 0;
}

static struct site *new_site(void *instruction)
{
    static const u8 wrmsr[] = {0x0f, 0x30}, rdmsr[] = {0x0f, 0x32}, rdpmc[] = {0x0f, 0x33};
    struct site *site = calloc(1, sizeof(*site));

    if (!site)
        abort();
    site->address = qemu_plugin_insn_vaddr(instruction);
    site->is_register_access = has_bytes(instruction, wrmsr, sizeof(wrmsr)) ||
                               has_bytes(instruction, rdmsr, sizeof(rdmsr)) ||
                               has_bytes(instruction, rdpmc, sizeof(rdpmc));
    site->next = sites;
    while (!atomic_compare_exchange_weak(&sites, &site->next, site))
        continue;
    return site;
}

/*
 * The virtual PMU replaces a register access, and if its callback comes first ours never runs. So
 * that one is counted a step early.
 */
static void count_in_ring0(void *block, size_t index)
{
    struct site *site = new_site(qemu_plugin_tb_get_insn(block, index));

    if (site->is_register_access && index == 0)
        qemu_plugin_register_vcpu_tb_exec_cb(block, on_ring0_instruction, 0, site);
    else
        qemu_plugin_register_vcpu_insn_exec_cb(
            qemu_plugin_tb_get_insn(block, index - site->is_register_access), on_ring0_instruction,
            0, site);
}

/* Ring 0 is counted exactly. Ring 3 is counted by whole blocks, which is several times faster. */
static void on_translate(u64 id, void *block)
{
    static const u8 mark_bytes[] = {MARK_BYTES};
    size_t count = qemu_plugin_tb_n_insns(block);
    bool is_ring0 = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(block, 0)) & UPPER_HALF;

    (void)id;
    if (!is_ring0)
        qemu_plugin_register_vcpu_tb_exec_cb(block, on_ring3_block, 0, (void *)count);
    for (size_t i = 0; i < count; i++) {
        void *instruction = qemu_plugin_tb_get_insn(block, i);

        if (is_ring0)
            count_in_ring0(block, i);
        else if (has_bytes(instruction, mark_bytes, sizeof(mark_bytes)))
            qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_mark, 0, NULL);
    }
}

int qemu_plugin_install(u64 id, const void *info, int argc, char **argv)
{
    static const char option[] = "out=";

    (void)info;
    if (argc != 1 || strncmp(argv[0], option, strlen(option)) != 0 ||
        !(out = fopen(argv[0] + strlen(option), "ae"))) {
        fputs("counter.so: give it out=FILE, a file that it can write\n", stderr);
        return 1;
    }
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
    return 0;
}
