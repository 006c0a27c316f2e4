/* What `image --stat` shares with `stat`. */
#pragma once

#include "host/events/event.h"

#define MOST_RUNS 10000

/* Refuses what cannot be counted, and gives an empty list the default events. */
void stat_settle_events(struct event_list *list);
