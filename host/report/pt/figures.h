/* From PT: how often each instruction ran, and how often each conditional branch was taken. */
#pragma once

#include "host/report/annotate/figures.h"

void pt_gather_figures(struct figures *figures);
