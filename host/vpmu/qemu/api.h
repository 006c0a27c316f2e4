/* The part of QEMU's public plugin interface that we call. Debian ships no header for it. */
#pragma once

#include "host/vpmu/base.h"

struct qemu_plugin_tb;
struct qemu_plugin_insn;

struct qemu_info {
    const char *target_name;
    int oldest_version, version;
    bool system_emulation;
    int cpu_count, cpu_limit;
};

enum qemu_register_use {
    QEMU_NO_REGISTERS,
    QEMU_READS_REGISTERS,
    QEMU_WRITES_REGISTERS,
};

enum {
    QEMU_LOADS_AND_STORES = 3
};

typedef void qemu_exec_callback(unsigned cpu_index, void *data);
typedef void qemu_access_callback(unsigned cpu_index, u32 access, u64 address, void *data);

void qemu_plugin_register_vcpu_tb_trans_cb(u64 id, void (*callback)(u64, struct qemu_plugin_tb *));
void qemu_plugin_register_flush_cb(u64 id, void (*callback)(u64));
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb *tb, qemu_exec_callback *callback,
                                          enum qemu_register_use use, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_plugin_insn *insn,
                                            qemu_exec_callback *callback,
                                            enum qemu_register_use use, void *data);
void qemu_plugin_register_vcpu_mem_cb(struct qemu_plugin_insn *insn, qemu_access_callback *callback,
                                      enum qemu_register_use use, int directions, void *data);

size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *tb);
struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *tb, size_t index);
size_t qemu_plugin_insn_size(const struct qemu_plugin_insn *insn);
u64 qemu_plugin_insn_vaddr(const struct qemu_plugin_insn *insn);
bool qemu_plugin_mem_is_store(u32 access);
unsigned qemu_plugin_mem_size_shift(u32 access);

/* What a plugin gives QEMU. */
EXPORTED extern int qemu_plugin_version;
EXPORTED int qemu_plugin_install(u64 id, const struct qemu_info *info, int argc, char **argv);
