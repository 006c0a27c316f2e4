/* The syscalls that shape the address space. */
#pragma once

#include "core/space/space.h"

/* Maps the area, with huge pages and pre-faulting as the job asks. False if there is no memory. */
bool mmap_place(struct space *space, struct area area);

/* The same for the caller, at a place that is chosen as mmap() would. That address, or an error. */
s64 mmap_area(struct area area, u64 address, u64 size, u32 flags);

/* The end of a range given as an address and a length; 0 if the range is not the program's. */
u64 mmap_range_end(u64 start, u64 length);

/* The same for one that the caller has mapped; or minus an errno. */
s64 mmap_mapped_end(u64 start, u64 length);

/* Touches a mapped range of the caller ahead of it, with pauses. False if memory ran out. */
bool mmap_populate(u64 start, u64 end);
