/* Rules for the assembly in Go's runtime that moves to another stack. Its table has none. */
#pragma once

#include "host/elf/cfi/builder.h"

enum go_switch {
    GO_SWITCH_OTHER,
    GO_SWITCH_FOR_GOOD, /* the goroutine that it leaves may move, or run on another thread */
    GO_SWITCH_TO_SYSTEM,
    GO_SWITCH_TO_C,
};

/* Zero it and set `kind` at the start of each function. */
struct go_switcher {
    enum go_switch kind;
    bool has_frame_pointer, has_switched, has_returned;
};

/* The rule of an ordinary function that has `size` bytes under its return address. */
struct cfi_rule go_rule_for_frame(u32 size);

/* Adds rows for the next `size` bytes of the current function, which have one frame size. */
void go_add_switch_rows(struct cfi_builder *builder, struct go_switcher *switcher, u64 address,
                        u64 size, u32 frame_size);
