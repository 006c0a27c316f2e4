/* Instructions that read and write one place. Sampled as loads and as stores, they count twice. */
#pragma once

#include "host/report/mem/groups.h"

/*
 * Makes the loads of such an instruction both loads and stores, as IBS has them, and takes its
 * stores out. Returns how many accesses are left, in their order.
 */
size_t merge_updates(struct access *accesses, size_t count);
