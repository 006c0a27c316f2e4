#include "core/link/own_symbols.h"

#include "core/link/link.h"
#include "lib/link/messages.h"

/* linker.ld: an ELF note, whose name is "GNU". */
extern const struct {
    u32 name_size, id_size, type;
    char name[4];
    u8 id[];
} kernel_build_note;

static struct bytes frames;

struct bytes own_build_id(void)
{
    return (struct bytes){kernel_build_note.id, kernel_build_note.id_size};
}

void own_symbols_take(struct bytes *baked)
{
    struct bytes rest = *baked;
    struct frame frame;

    frames = *baked;
    while (frame_find(&rest, true, &frame) == FRAME_FOUND && frame.type == MSG_KERNEL_SYMBOLS)
        *baked = rest;
    frames.size -= baked->size;
}

bool own_symbols_answer(const struct frame *frame)
{
    struct bytes rest = frames;
    struct frame piece;

    if (frame->type != MSG_KERNEL_SYMBOLS_REQUEST)
        return false;
    while (link_has_room() && frame_find(&rest, true, &piece) == FRAME_FOUND)
        link_send(MSG_KERNEL_SYMBOLS, piece.payload);
    link_send(MSG_KERNEL_SYMBOLS, (struct bytes){0});
    return true;
}
