/* A boot image, read back for its symbols. */
#pragma once

#include "host/trace/embed.h"

/*
 * The files that are baked into an .efi or disk image, signed or not. Also keeps its kernel's
 * symbols. Fails if it has neither.
 */
struct file_source image_files(const char *path);
