/* Gives a space its pages as they are touched. All of it needs the kernel lock. */
#pragma once

#include "core/space/space.h"

enum touch_result {
    TOUCH_OK,
    TOUCH_UNMAPPED,
    TOUCH_FORBIDDEN,
    TOUCH_PAST_FILE_END,
    TOUCH_NO_MEMORY,
};

/* Backs `address` for one kind of access: MAPPING_READ, _WRITE or _EXECUTE. */
enum touch_result user_pages_touch(struct space *space, u64 address, unsigned access);

/* Where the kernel can reach the byte at `address` for that access; NULL if the program cannot. */
u8 *user_pages_reach(struct space *space, u64 address, unsigned access);

/* Sets a byte of code in a private mapping, whatever its access. False if memory ran out. */
bool user_pages_patch(struct space *space, u64 address, u8 byte);

/* Touches a mapped range ahead of the program. False if memory ran out. */
bool user_pages_populate(struct space *space, u64 start, u64 end);

/* After the job's last space. */
void user_pages_release(void);
