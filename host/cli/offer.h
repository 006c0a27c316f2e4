/* What `list` prints: a machine's facilities, and the events that it can count. */
#pragma once

#include "host/machine/survey.h"

void offer_print_facilities(const struct survey *survey);

/* Those whose names hold `word`, in either case. Returns how many. */
size_t offer_print_events(const struct survey *survey, const char *word);
