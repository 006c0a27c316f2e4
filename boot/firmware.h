/* What the loader asks of UEFI. */
#pragma once

#include <efi.h>

#include "lib/boot_info.h"

#define ANYWHERE UINT64_MAX

extern EFI_SYSTEM_TABLE *firmware;

/* Zeroed pages that end at or below `limit`; NULL if there are none. */
void *firmware_allocate(u64 size, u64 limit);

void firmware_print(const CHAR16 *text);

/* NULL if the handle has none. */
void *firmware_protocol(EFI_HANDLE handle, EFI_GUID guid);

/* Fills in the ACPI root, the screen, the time and the way to power off, where the firmware has
 * them. */
void firmware_describe_machine(struct boot_info *boot);

/* The ".job" section of our own file; empty if there is none. */
struct bytes firmware_baked_job(EFI_HANDLE image);
