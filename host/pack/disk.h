/* A bootable disk: GPT, one EFI system partition, and the .efi file where firmware looks for it. */
#pragma once

#include "lib/types.h"

#define DISK_BOOT_FILE "EFI/BOOT/BOOTX64.EFI"

/*
 * With `room` other than 0, it is a stick that takes that much of traces. The same input gives the
 * same bytes. Release them with unmap_file(). All of these fail with a message.
 */
struct bytes disk_around(struct bytes efi, u64 room);

/* Whether the file or device is such a disk, or its partition. The next two only read one. */
bool disk_is_ours(const char *path);

/* A line such as "::/NAME" for each file at the top. The caller frees the text. */
char *disk_list(const char *path);

void disk_copy_out(const char *path, const char *name, int output);
