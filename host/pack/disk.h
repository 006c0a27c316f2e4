/* A bootable disk: GPT, one EFI system partition, and the .efi file where firmware looks for it. */
#pragma once

#include "lib/types.h"

/* The same `efi` gives the same bytes. Release them with unmap_file(). Fails with a message. */
struct bytes disk_around(struct bytes efi);
