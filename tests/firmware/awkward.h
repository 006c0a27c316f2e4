/* The parts of the application that makes OVMF awkward. */
#pragma once

#include <efi.h>
#include <efilib.h>

#include "arch/instructions.h"

/* Below 4 GiB. */
u64 new_pages(EFI_MEMORY_TYPE type, u64 size);

/* The first call comes with four levels on, and before the firmware is left. */
void use_five_levels(bool on);

/* Lists `tables`, which lie end to end, under a new root, and makes that the firmware's. */
void install_acpi_tables(struct bytes tables);
