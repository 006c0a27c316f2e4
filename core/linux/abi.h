/* Linux's numbers and layouts, from the headers that it publishes for programs. */
#pragma once

#include "lib/types.h"

#include <asm/stat.h>
#include <asm/unistd_64.h>
#include <linux/errno.h>
#include <linux/fcntl.h>
#include <linux/poll.h>
#include <linux/signal.h>
#include <linux/stat.h>
#include <linux/time.h>

/* Programs choose their syscalls by the release, so it is that of the ABI that we follow. */
#define LINUX_RELEASE "6.1.0-baretrace"

#define LARGEST_TRANSFER  0x7ffff000       /* bytes in one read or write */
#define NS_PER_CLOCK_TICK (10 * NS_PER_MS) /* the unit of times() and /proc */

/* Errors that no program sees: the call runs again, or fails with EINTR after a handler. */
#define ERESTART_IF_ASKED  512 /* by SA_RESTART */
#define ERESTART_UNHANDLED 513 /* only if no handler runs */
#define ERESTART_ALWAYS    514
