/*
 * What a bug report needs to know of a machine, sent if the job asks for it. Nothing in it tells
 * one unit of a model from another.
 */
#pragma once

#include "lib/wire/message.h"

enum inventory_part {
    INVENTORY_SERVICE_CPUID, /* as in a cpu_message, which only the program's CPUs have */
    INVENTORY_ACPI_TABLE,
    INVENTORY_POWER_OFF,  /* all that goes out of the DSDT: the _S5 object, from its name on */
    INVENTORY_MEMORY_MAP, /* UEFI's descriptors, as the loader left the firmware */
};

/* The next piece of a part. The one at offset 0 begins it. */
struct inventory_message {
    u64 part; /* enum inventory_part */
    u64 offset;
    u64 item_size; /* of each descriptor of the memory map */
    struct bytes data;
};
MESSAGE(inventory, MSG_INVENTORY, part, offset, item_size, data);
