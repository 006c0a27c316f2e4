/* epoll. */
#pragma once

#include "core/linux/fs/file.h"

/* Takes a file that is being closed out of every interest list. */
void epoll_forget(struct file *file);
