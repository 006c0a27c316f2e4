/* How an image's kernel finds its line to the host. */
#pragma once

#include "host/cli/options.h"
#include "lib/link/messages.h"

extern const struct option_group line_options;

struct link_setup_message line_from_options(void);

/* How much room --to-stick asks for; 0 without it. */
u64 stick_room_from_options(void);
