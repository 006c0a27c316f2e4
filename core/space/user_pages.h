/* The page table entries behind the program's areas. All of it needs the kernel lock. */
#pragma once

#include "core/space/areas.h"

enum touch_result {
    TOUCH_OK,
    TOUCH_UNMAPPED,
    TOUCH_FORBIDDEN,
    TOUCH_PAST_FILE_END,
    TOUCH_NO_MEMORY,
};

/* Backs `address` for one kind of access: MAPPING_READ, _WRITE or _EXECUTE. */
enum touch_result user_pages_touch(u64 address, unsigned access);

/* The same for a fault, which is counted. */
enum touch_result user_pages_fault(u64 address, unsigned access);
u64 user_pages_fault_count(void);

/* Where the kernel can reach the byte at `address` for that access; NULL if the program cannot. */
u8 *user_pages_reach(u64 address, unsigned access);

/* Sets a byte of code in a private mapping, whatever its access. False if memory ran out. */
bool user_pages_patch(u64 address, u8 byte);

/* Touches a mapped range ahead of the program. False if memory ran out. */
bool user_pages_populate(u64 start, u64 end);

/* Makes small pages of a huge one that straddles either end. The next four need that. */
bool user_pages_cut(u64 start, u64 end);

/* These leave the flush to the caller. */
void user_pages_drop(u64 start, u64 end);
void user_pages_apply_access(const struct area *area);
bool user_pages_move(u64 from, u64 to, u64 size);
void user_pages_apply_policy(const struct area *area);

u64 user_pages_resident_bytes(void);
u64 user_pages_peak_bytes(void);

/* Empties the lower half, before the job's pages are swept. */
void user_pages_end_job(void);
