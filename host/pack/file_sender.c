#include "host/pack/file_sender.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/elf/cfi.h"
#include "host/elf/cpython.h"
#include "host/elf/elf_file.h"
#include "host/pack/sent_files.h"
#include "host/util/clock.h"
#include "host/util/hash.h"
#include "host/util/mapped_file.h"
#include "host/util/path.h"
#include "lib/string.h"
#include "lib/wire/cursor.h"
#include "lib/wire/trace.h"

#define HIDDEN_DATE (DETERMINISTIC_WALL_TIME - NS_PER_SECOND * 24 * 3600)

/* With another date, Python would compile its libraries again in every run. */
static bool hides_date(const struct job *job, const char *path)
{
    return job->settings.deterministic && fnmatch("*/python3?(.*)/*.py", path, FNM_EXTMATCH) != 0;
}

static enum file_kind kind_of_mode(mode_t mode)
{
    if (S_ISREG(mode))
        return FILE_REGULAR;
    if (S_ISDIR(mode))
        return FILE_DIRECTORY;
    return S_ISLNK(mode) ? FILE_LINK : FILE_REFUSED;
}

static struct file_message describe(const struct job *job, struct host_file file,
                                    char target[MAX_PATH_SIZE])
{
    struct file_message message = {.path = bytes_of_text(file.path)};
    struct stat status;

    if (fstatat(file.folder, file.name, &status, AT_SYMLINK_NOFOLLOW)) {
        message.kind = errno == EACCES ? FILE_REFUSED : FILE_ABSENT;
        return message;
    }
    if (job->write_back && path_is_within(file.path, job->write_back))
        sent_files_note_status(file.path, &status);
    message.kind = kind_of_mode(status.st_mode);
    message.mode = status.st_mode & ALLPERMS;
    message.user_id = status.st_uid;
    message.group_id = status.st_gid;
    message.modified = hides_date(job, file.path) ? HIDDEN_DATE : ns_of_timespec(status.st_mtim);
    if (message.kind == FILE_REGULAR)
        message.size = (u64)status.st_size;
    if (message.kind == FILE_LINK) {
        ssize_t length = readlinkat(file.folder, file.name, target, MAX_PATH_SIZE - 1);

        message.target = (struct bytes){(const u8 *)target, (size_t)MAX(length, 0)};
    }
    return message;
}

static bool read_content(struct host_file file, struct bytes *content)
{
    int descriptor = openat(file.folder, file.name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

    if (descriptor < 0)
        return false;
    bool was_read = snapshot_descriptor(descriptor, content);

    close(descriptor);
    return was_read;
}

/* A walk by frame pointers needs them too, to know a first frame or a switch of stacks. */
static bool needs_unwind_tables(const struct job *job)
{
    return job->settings.call_graph != CALL_GRAPH_NONE;
}

struct debug_search {
    const char *path;
    struct bytes content;
    struct elf_file *file;
};

/* The host has no such file if it was renamed for the program, or the program wrote it. */
static struct bytes find_debug_file(void *context)
{
    struct debug_search *search = context;

    search->file = elf_file_open(search->path);
    if (!search->file || !bytes_equal(search->file->content, search->content))
        return (struct bytes){0};

    const struct elf_file *debug = elf_file_debug(search->file);

    return debug ? debug->content : (struct bytes){0};
}

static void make_table(struct file_sender *sender, const char *path, struct bytes content)
{
    struct debug_search search = {path, content, NULL};

    cfi_compile(content, &(struct cfi_debug_finder){find_debug_file, &search}, &sender->table);
    elf_file_close(search.file);
}

/* Sends the file's probes, and makes its table. */
static void study(struct file_sender *sender, const char *path, struct bytes content)
{
    const struct job *job = sender->job;

    for (size_t i = 0; i < job->hooks.count; i++)
        job->hooks.items[i].visit(job->hooks.items[i].context, path, content, sender->sink);
    if (needs_unwind_tables(job))
        make_table(sender, path, content);
}

/* Its code has been studied by now. */
static void send_with_facts(struct file_sender *sender, struct file_message message,
                            struct bytes content, struct content_hash hash)
{
    struct python_layout_message layout;
    u8 coded[sizeof(layout) / sizeof(u64) * NUMBER_MAX_SIZE];

    if (needs_unwind_tables(sender->job) && cpython_describe(content, &layout))
        message.python = (struct bytes){
            coded, message_encode(&python_layout_layout, &layout, coded, sizeof(coded))};
    message.unwind_size = sender->table.size;
    message.hash = bytes_of_hash(&hash);
    sink_message(sender->sink, &file_layout, &message);
}

static void announce_content(struct file_sender *sender, const char *path,
                             struct file_message message)
{
    struct content_hash hash = content_hash(sender->content);

    sent_files_add(path, sender->content, hash);
    study(sender, path, sender->content);
    message.size = sender->content.size;
    send_with_facts(sender, message, sender->content, hash);
}

enum file_kind file_sender_start(struct file_sender *sender, struct host_file file,
                                 bool with_content)
{
    char target[MAX_PATH_SIZE];
    struct file_message message = describe(sender->job, file, target);

    if (message.kind == FILE_REGULAR && with_content) {
        if (read_content(file, &sender->content)) {
            message.content = CONTENT_FOLLOWS;
            announce_content(sender, file.path, message);
            return FILE_REGULAR;
        }
        message.kind = FILE_REFUSED;
        message.size = 0;
    }
    sink_message(sender->sink, &file_layout, &message);
    return (enum file_kind)message.kind;
}

void file_sender_start_ahead(struct file_sender *sender, struct host_file file)
{
    char target[MAX_PATH_SIZE];
    struct file_message message = describe(sender->job, file, target);

    if (message.kind != FILE_REGULAR || !read_content(file, &sender->content))
        return;
    message.content = CONTENT_AHEAD;
    if (sender->content.size >= SELFMAG && !memcmp(sender->content.data, ELFMAG, SELFMAG))
        file_sender_release(sender);
    else
        announce_content(sender, file.path, message);
}

void file_sender_start_written(struct file_sender *sender, const char *path, struct bytes content)
{
    struct content_hash hash = content_hash(content);

    sent_files_keep_code(content, hash);
    study(sender, path, content);
    send_with_facts(sender, (struct file_message){.kind = FILE_REGULAR, .content = CONTENT_WRITTEN},
                    content, hash);
}

/* No piece spans the content and the table. */
static struct bytes unsent_part(const struct file_sender *sender)
{
    if (sender->sent < sender->content.size)
        return (struct bytes){sender->content.data + sender->sent,
                              sender->content.size - sender->sent};
    size_t offset = sender->sent - sender->content.size;

    return (struct bytes){sender->table.data + offset, sender->table.size - offset};
}

bool file_sender_step(struct file_sender *sender)
{
    if (sender->sent == sender->content.size + sender->table.size) {
        file_sender_release(sender);
        return false;
    }
    struct file_data_message piece = {.data = unsent_part(sender)};

    piece.data.size = MIN(piece.data.size, sink_piece_size(sender->sink));
    sink_message(sender->sink, &file_data_layout, &piece);
    sender->sent += piece.data.size;
    return true;
}

void file_sender_release(struct file_sender *sender)
{
    unmap_file(sender->content);
    free(sender->table.data);
    *sender = (struct file_sender){.job = sender->job, .sink = sender->sink};
}
