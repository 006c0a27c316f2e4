/* Frames baked into the kernel's .efi file, as a PE section named ".job". */
#pragma once

#include "host/util/memory.h"
#include "lib/wire/message.h"

/* The most that firmware can be expected to load as one image. */
#define MAX_BAKED_SIZE GIB

/* A zeroed one is empty; free(baked.frames.data) releases it. */
struct baked {
    struct buffer frames;
    u32 count;
};

void bake_frame(struct baked *baked, u8 type, struct bytes payload);
void bake_message(struct baked *baked, const struct message_layout *layout, const void *message);

/* Adds the frames of another `struct baked`. */
void bake_frames(struct baked *baked, struct bytes frames);

/* A copy of `efi`, which is build/baretrace.efi, with the frames added. Fails on a bad file. */
struct buffer bake_image(struct bytes efi, struct bytes frames);

/* A memory file of that image as the firmware would load it: each section at its address. */
int bake_loaded_file(struct bytes image);
