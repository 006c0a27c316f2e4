/* The file that takes this boot's traces, on the partition that we were loaded from. */
#pragma once

#include <efi.h>

#include "lib/boot_info.h"

/* Whether the image's first frame asks for that. */
bool stick_is_wanted(struct bytes job);

/* Creates and flushes the file, and fills in `stick`. Returns NULL, or a sentence that says why
 * not. */
const CHAR16 *stick_open(EFI_HANDLE image, u64 free_memory, struct boot_stick *stick);
