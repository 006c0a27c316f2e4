/*
 * Files and standard streams. A path here is absolute, and no part of it but the last is a link,
 * "." or "..": the kernel follows links itself, one request for each step.
 */
#pragma once

#include "lib/wire/message.h"

#define MAX_PATH_SIZE 4096 /* with a terminator */

enum file_kind {
    FILE_ABSENT,
    FILE_REFUSED, /* the program gets EACCES; or with a size, which would not fit, ENOMEM */
    FILE_REGULAR,
    FILE_DIRECTORY,
    FILE_LINK,
};

enum file_content {
    CONTENT_NONE,    /* the kernel asks for it if the program opens the file */
    CONTENT_FOLLOWS, /* in MSG_FILE_DATA: `size` bytes, then `unwind_size` bytes */
    CONTENT_HELD,    /* the kernel has a file with this hash from an earlier job */
    CONTENT_WRITTEN, /* the answer to WANT_CODE_FACTS: only `unwind_size` bytes follow */
    CONTENT_AHEAD,   /* follows unasked, in another file's reply; see WANT_USE_NOTED */
};

/*
 * From the host: a packed or requested file; missing parents are made as directories. From the
 * kernel, after MSG_EXIT: a file, directory or link that the program made or changed; see also
 * WANT_ALL_CHANGES.
 */
struct file_message {
    u64 kind;    /* enum file_kind */
    u64 content; /* enum file_content */
    u64 mode;    /* permission bits */
    u64 user_id;
    u64 group_id;
    u64 modified; /* ns since 1970 */
    u64 size;
    u64 unwind_size; /* of its table (lib/unwind/), or 0 */
    struct bytes path;
    struct bytes target; /* of a link */
    struct bytes hash;   /* of the content, where that follows or is held */
    struct bytes python; /* a MSG_PYTHON_LAYOUT, if that content is an interpreter */
};
MESSAGE(file, MSG_FILE, kind, content, mode, user_id, group_id, modified, size, unwind_size, path,
        target, hash, python);

/* The next piece of the last MSG_FILE. */
struct file_data_message {
    u64 coding; /* 0: as it is */
    struct bytes data;
    u64 hole; /* from the kernel: zeros that follow the data and take no space */
};
MESSAGE(file_data, MSG_FILE_DATA, coding, data, hole);

#define MAX_WRITTEN_CODE_SIZE GIB

enum file_want {
    WANT_STATUS,  /* one MSG_FILE; with content, if the host likes, where that is within `size` */
    WANT_CONTENT, /* one MSG_FILE, with content unless it is refused or gone */
    WANT_LISTING, /* a MSG_FILE for each entry; or one that refuses the directory itself */

    /* The hash, unwind table and probes of code that the program wrote. `size` bytes follow. */
    WANT_CODE_FACTS,

    /*
     * From the host, in a job, with no reply. The returned files are to include FILE_ABSENT for
     * each of the host's names that was removed or replaced, with all under it, and CONTENT_NONE
     * for each file whose mode or time alone was set.
     */
    WANT_ALL_CHANGES,

    /* The program has opened a file of CONTENT_AHEAD. No reply, and an open request stays open. */
    WANT_USE_NOTED,
};

/* One request is open at a time. MSG_FILE_REPLY_END, with no payload, closes it. */
struct file_request_message {
    u64 want; /* enum file_want */
    struct bytes path;
    u64 size;
};
MESSAGE(file_request, MSG_FILE_REQUEST, want, path, size);

struct output_message {
    u64 descriptor; /* 1 or 2 */
    struct bytes data;
};
MESSAGE(output, MSG_OUTPUT, descriptor, data);

/* The host reads its stdin only when asked, and answers with one MSG_INPUT or more. */
struct input_request_message {
    u64 size;  /* at most */
    u64 ahead; /* how much more the host may send, as it comes */
};
MESSAGE(input_request, MSG_INPUT_REQUEST, size, ahead);

struct input_message {
    struct bytes data; /* empty at the end of the input */
    u64 more_follows;
};
MESSAGE(input, MSG_INPUT, data, more_follows);
