/* What the user should know of this machine's counters, before trusting a count. */
#pragma once

/* Once the plan is made. */
void counters_warn_of_flaws(void);
