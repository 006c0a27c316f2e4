/* O_ASYNC: a file that sends SIGIO to its owner when it becomes ready. */
#pragma once

#include "core/linux/fs/file.h"

/* 0 or -ENOMEM. */
s64 signal_io_enable(struct file *file, bool is_on);

/* The owner is a process id, or minus a group's, or 0. */
s64 signal_io_set_owner(struct file *file, s32 owner);
s32 signal_io_owner(const struct file *file);

/* For a file that is being closed. */
void signal_io_forget(struct file *file);
