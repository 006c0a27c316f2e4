/* The syscalls that shape the address space. */
#pragma once

#include "core/space/areas.h"

/* Maps the area, with huge pages and pre-faulting as the job asks. False if there is no memory. */
bool mmap_place(struct area area);

/* The end of a range given as an address and a length; 0 if the range is not the program's. */
u64 mmap_range_end(u64 start, u64 length);
