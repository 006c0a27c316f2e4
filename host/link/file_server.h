/*
 * Answers the kernel's requests for files, read-only, and trusts none of them. It serves
 * world-readable files in the system folders, and what the job was given (host/pack/files.h). Any
 * other folder shows as one that cannot be listed, so that the program can create files in it; any
 * other file is refused. No link is ever followed.
 */
#pragma once

#include "host/link/listing.h"
#include "host/link/read_ahead.h"
#include "host/link/recording.h"
#include "host/pack/file_sender.h"

struct file_server {
    struct recording *recording; /* learns what was served and refused */
    struct file_sender sender;
    u64 largest_file; /* more would not fit in the machine */
    struct read_ahead ahead;

    /* The open request. */
    char *path;
    struct listing listing;
    bool listing_is_public;
    struct buffer code; /* that the program wrote, as it arrives */
    u64 code_left;
};

void file_server_open(struct file_server *server, const struct job *job,
                      const struct frame_sink *sink, struct recording *recording);
void file_server_close(struct file_server *server);

/* Once the machine has said how much it has. */
void file_server_set_memory(struct file_server *server, u64 size);

/* Drops any request that is still open. */
void file_server_begin(struct file_server *server, const struct file_request_message *request);

/* The next piece of the code that the open request is about. Any other is passed over. */
void file_server_take(struct file_server *server, struct bytes piece);

/* Sends the next frame of the reply. False if there is none to send. */
bool file_server_step(struct file_server *server);
