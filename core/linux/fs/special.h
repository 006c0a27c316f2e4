/* /dev, /proc and /sys: the few files in them that programs and runtimes use. */
#pragma once

#include "core/linux/fs/file.h"

extern const struct file_ops zero_device_ops;

/* These return false if there is no memory. */
bool special_files_create(void);
bool special_files_name_program(const struct node *program);

/*
 * For proc.c and sys.c. A directory's parents are made too, and the host is not asked about them.
 */
PRINTF_LIKE(2, 3) struct node *special_node(u32 mode, const char *path_format, ...);
bool special_link(const char *path, const char *target);

/* Appends to a generated file. */
PRINTF_LIKE(2, 3) void special_print(struct node *node, const char *format, ...);

bool proc_create(void);
bool sys_create(void);
