/*
 * Where the symbols and code of a kernel and its vDSO come from: the files beside this command, or,
 * for any other build, the pack that its image carries. See docs/link-protocol.md.
 */
#pragma once

#include "host/trace/objects.h"

/* No pack is larger, packed or unpacked. */
#define MAX_KERNEL_PACK_SIZE (8 * MIB)

/* The file of an OBJECT_KERNEL or OBJECT_VDSO, if the build beside this command is that one. */
struct elf_file *kernel_file_open(enum object_kind kind, struct bytes build_id);

/* Of the build beside this command. */
struct buffer kernel_pack_make(void);

/* Keeps a pack for this command and, in the cache, for later ones. False if it is damaged. */
bool kernel_pack_keep(struct bytes pack);

bool kernel_is_known(struct bytes build_id);

/* Fills the tables of a kernel or vDSO from a pack that was kept. False for any other object. */
bool kernel_pack_load(struct object *object);
