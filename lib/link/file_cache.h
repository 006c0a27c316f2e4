/*
 * The kernel's side of sending files down a slow line. It stands between the channel and the job:
 * deflated blocks come out as plain MSG_FILE_DATA, and a file that is CONTENT_HELD comes out as if
 * it had followed. Files are kept as they arrived, compressed, in memory that outlasts a job.
 */
#pragma once

#include "lib/link/inflate.h"
#include "lib/link/messages.h"
#include "lib/wire/files.h"

/* A file's content, and then its table, are cut into blocks that are deflated one by one. */
#define FILE_BLOCK_SIZE       (128 * KIB)
#define FILE_BLOCK_CODED_SIZE (FILE_BLOCK_SIZE + KIB)
#define MAX_HELD_FILES        4096

/* Values of file_data_message's `coding`. */
enum file_coding {
    CODING_PLAIN,
    CODING_BLOCK_PART,
    CODING_BLOCK_END,
};

/* What MSG_HELD lists. The same content with and without its table is two files. */
struct held_key {
    u64 words[2];
};

struct held_key held_key_of(const struct file_message *file);

struct held_file {
    struct held_key key;
    size_t start, end; /* in the store: each block is its u32 size, then its bytes */
    u32 last_job;
};

/* Zero it, then set the first two members. */
struct file_cache {
    u8 *store;
    size_t store_size;
    size_t count;
    u32 job;
    struct held_file files[MAX_HELD_FILES];

    struct held_file arriving;
    u64 arriving_left; /* plain bytes; 0 if it is not being kept */
    struct bytes replay, plain;
    size_t coded_size;
    struct inflate_tables tables;
    u8 coded[FILE_BLOCK_CODED_SIZE];
    u8 block[FILE_BLOCK_SIZE];
    u8 payload[FRAME_MAX_PAYLOAD];
};

/* Makes room by forgetting the files that have gone unused longest. The rest stay for the job. */
void file_cache_begin_job(struct file_cache *cache);

/*
 * Takes a frame from the host, once file_cache_next() has no more. True if the frame, which may
 * have been rewritten, goes on to the job. What makes no sense goes on as it is, to be refused.
 */
bool file_cache_filter(struct file_cache *cache, struct frame *frame);

/* The next plain MSG_FILE_DATA, valid until the next call. */
bool file_cache_next(struct file_cache *cache, struct frame *frame);
