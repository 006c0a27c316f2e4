/* An object's tables as a trace file holds them. See docs/trace-file.md. */
#pragma once

#include "host/trace/objects.h"

#define MSG_SYMBOLS (MSG_FIRST_SYMBOLS + 0)
#define MSG_SEAL    (MSG_FIRST_SYMBOLS + 1) /* no payload */

/* Pieces are compressed one by one, so that no frame can ask for more memory than this. */
#define SYMBOLS_PIECE_SIZE 16000

struct symbols_message {
    u64 piece; /* from 0 */
    u64 piece_count;
    struct bytes identity; /* the object's */
    struct bytes data;     /* one zstd frame */
};
MESSAGE(symbols, MSG_SYMBOLS, piece, piece_count, identity, data);

/* MSG_PATH_COUNTS has the same members. */
#define COUNTS_IDENTITY bytes_of_text("counts")

/* Appends the sealed frames of one content. `like` has all of each but its payload. */
void embedded_append(struct buffer *frames, struct frame like, struct bytes identity,
                     struct bytes content);

/* Keeps a piece, still compressed. False if it is malformed. */
bool embedded_add(struct objects *set, const struct frame *frame);

/* Once for each identity. False unless all its pieces arrived. The set owns the content. */
bool embedded_content(struct objects *set, struct bytes identity, struct bytes *content);

/* Fills the object's tables, if all its pieces arrived and make sense. */
bool embedded_load(struct object *object);

void embedded_release(struct objects *set);

void tables_encode(const struct object_tables *tables, struct buffer *out);

/* The tables point into `bytes`. On failure they are left empty. */
bool tables_decode(struct bytes bytes, struct object_tables *tables);
