/* /dev, /proc and /sys: the few files in them that programs and runtimes use. */
#pragma once

#include "core/linux/fs/file.h"

extern const struct file_ops zero_device_ops;

/* False if there is no memory. */
bool special_files_create(void);

/* Gives a node that path. Missing parents are made, and the host is not asked about them. */
bool special_name(struct node *node, const char *path);
/* The same for a new node; NULL if there is no memory. */
PRINTF_LIKE(2, 3) struct node *special_node(u32 mode, const char *path_format, ...);
bool special_link(const char *path, const char *target);
/* Appends to a generated text, which may be NULL. */
PRINTF_LIKE(2, 3) void special_print(struct content *text, const char *format, ...);
/* A new file to print into. NULL if there is no memory. */
struct content *special_text(const char *directory, const char *name);
