/* What `pull` and --target both say about a board. */
#pragma once

#include "host/link/console.h"
#include "host/link/recording.h"

/*
 * Notes in the trace where the run came from. Call it last: the CPU tells what kind of PMU it had.
 */
void board_describe(struct recording *recording, const char *name, const struct console *console);

/* Why nothing, or nothing of use, has come: a phrase, valid until the next call. */
const char *board_silence_hint(const struct console *console, const struct connection_state *line);

/* A zeroed one has measured nothing. */
struct transfer_meter {
    u64 since, done_then;
    u64 bytes_per_second;
};

/* Shows "`what`: 1.2 MiB, 11.2 KiB/s, 14 s left". `left` is 0 where it is unknown. */
void board_show_transfer(struct transfer_meter *meter, const char *what, u64 done, u64 left);
