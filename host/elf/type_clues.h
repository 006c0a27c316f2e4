/* Works out the type of some memory, from a file's DWARF and code. */
#pragma once

#include "host/elf/data_type.h"
#include "host/elf/elf_file.h"

/* For a result, `address` is the call's last byte. */
struct type_finding type_clue_follow(struct elf_file *file, const struct object_tables *tables,
                                     enum type_clue clue, u64 address);
