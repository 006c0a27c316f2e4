#include "core/base/panic.h"

#include "arch/trap.h"
#include "lib/format.h"

void panic(const char *format, ...)
{
    const u64 *own_frame = __builtin_frame_address(0);
    struct trap_frame frame = {
        .rip = own_frame[1],
        .rsp = (u64)&own_frame[2],
        .rbp = own_frame[0],
        .cs = SELECTOR_KERNEL_CODE,
    };
    char reason[200];
    va_list values;

    va_start(values, format);
    format_list(reason, sizeof(reason), format, values);
    va_end(values);
    trap_handlers.panic(&frame, reason);
    halt_forever();
}
