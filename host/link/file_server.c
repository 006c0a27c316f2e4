#include "host/link/file_server.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "host/pack/files.h"
#include "host/util/path.h"
#include "lib/string.h"

#define READ_AHEAD_SHARE 4 /* of the machine's memory, one part in this many */

struct found_file {
    struct host_file file;
    struct stat status;
    bool is_public; /* anyone may pass through every folder above it */
};

static bool is_in_system_folder(const char *path)
{
    static const char *const folders[] = {"/usr", "/bin", "/sbin", "/opt", "/etc"};

    for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
        if (path_is_within(path, folders[i]))
            return true;
    }
    return !strncmp(path, "/lib", strlen("/lib"));
}

static bool may_read(const struct file_server *server, const struct found_file *found)
{
    return job_was_given(server->sender.job, found->file.path) ||
           (is_in_system_folder(found->file.path) && found->is_public &&
            found->status.st_mode & S_IROTH);
}

static bool may_show(const struct file_server *server, const struct found_file *found)
{
    return S_ISDIR(found->status.st_mode) || may_read(server, found);
}

/* A chroot has them under other paths. */
static bool describes_this_machine(int folder)
{
    struct statfs system;

    return !fstatfs(folder, &system) &&
           (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC);
}

/* Opens each folder on the way by itself, so that none can be a link. False with errno set. */
static bool look_up(const char *path, struct found_file *found)
{
    const char *name = path + 1;

    *found =
        (struct found_file){.file = {open("/", O_PATH | O_CLOEXEC), ".", path}, .is_public = true};
    for (const char *slash; found->file.folder >= 0 && (slash = strchr(name, '/'));
         name = slash + 1) {
        char *part = xprintf("%.*s", (int)(slash - name), name);
        int next = openat(found->file.folder, part, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

        free(part);
        if (next < 0)
            return false;
        close(found->file.folder);
        found->file.folder = next;
        found->is_public &= !fstat(next, &found->status) && found->status.st_mode & S_IXOTH;
    }
    if (*name)
        found->file.name = name;
    return !fstatat(found->file.folder, found->file.name, &found->status, AT_SYMLINK_NOFOLLOW);
}

static void send_kind(const struct file_server *server, enum file_kind kind, const char *path)
{
    sink_message(server->sender.sink, &file_layout,
                 &(struct file_message){.kind = kind, .path = bytes_of_text(path)});
}

static void record(const struct file_server *server, enum served_how how, u64 size)
{
    recording_annotate(server->recording, &served_layout,
                       &(struct served_message){how, size, bytes_of_text(server->path)});
}

static void refuse(const struct file_server *server)
{
    send_kind(server, FILE_REFUSED, server->path);
    record(server, SERVED_REFUSED, 0);
}

static void begin_listing(struct file_server *server, const struct found_file *found)
{
    int folder = may_read(server, found) ? openat(found->file.folder, found->file.name,
                                                  O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                                         : -1;

    if (folder < 0) {
        refuse(server);
        return;
    }
    if (describes_this_machine(folder)) {
        close(folder);
        return;
    }
    listing_open(&server->listing, folder, server->sender.job);
    server->listing_is_public = found->is_public && found->status.st_mode & S_IXOTH;
    record(server, SERVED_LISTED, 0);
}

/* The size tells the kernel and the summary why. */
static void refuse_for_size(const struct file_server *server, u64 size)
{
    sink_message(server->sender.sink, &file_layout,
                 &(struct file_message){
                     .kind = FILE_REFUSED, .size = size, .path = bytes_of_text(server->path)});
    record(server, SERVED_REFUSED, size);
}

/* A file that we may not read still has a status. */
static bool wants_content(const struct file_request_message *request,
                          const struct found_file *found)
{
    return request->want == WANT_CONTENT ||
           (request->size && (u64)found->status.st_size <= request->size &&
            !faccessat(found->file.folder, found->file.name, R_OK, AT_EACCESS));
}

static void begin_file(struct file_server *server, const struct found_file *found,
                       const struct file_request_message *request)
{
    bool with_content = S_ISREG(found->status.st_mode) && wants_content(request, found);
    u64 size = (u64)found->status.st_size;

    if (!may_show(server, found))
        refuse(server);
    else if (with_content && size > server->largest_file)
        refuse_for_size(server, size);
    else if (file_sender_start(&server->sender, found->file, with_content) == FILE_REFUSED)
        record(server, SERVED_REFUSED, 0);
    else
        record(server, with_content ? SERVED_FETCHED : SERVED_EXAMINED, size);
    if (with_content)
        read_ahead_note(&server->ahead, found->file, size);
}

static void answer(struct file_server *server, const struct file_request_message *request)
{
    struct found_file found;

    if (!look_up(server->path, &found)) {
        if (errno == ENOENT || errno == ENAMETOOLONG)
            send_kind(server, FILE_ABSENT, server->path);
        else
            refuse(server);
    } else if (describes_this_machine(found.file.folder)) {
        send_kind(server, FILE_ABSENT, server->path);
    } else if (request->want == WANT_LISTING) {
        begin_listing(server, &found);
    } else {
        begin_file(server, &found, request);
    }
    if (found.file.folder >= 0)
        close(found.file.folder);
}

static void end_request(struct file_server *server)
{
    file_sender_release(&server->sender);
    listing_close(&server->listing);
    free(server->path);
    free(server->code.data);
    server->code = (struct buffer){0};
    server->code_left = 0;
    server->path = NULL;
}

void file_server_begin(struct file_server *server, const struct file_request_message *request)
{
    if (request->want == WANT_USE_NOTED && server->ahead.small_files_asked) {
        recording_annotate(server->recording, &served_layout,
                           &(struct served_message){SERVED_FETCHED, request->size, request->path});
        return;
    }
    end_request(server);
    server->path = text_of_bytes(
        (struct bytes){request->path.data, MIN(request->path.size, MAX_PATH_SIZE - 1)});
    if (request->want == WANT_CODE_FACTS && request->size && request->size <= MAX_WRITTEN_CODE_SIZE)
        server->code_left = request->size;
    else if (!path_is_plain(request->path) || request->want > WANT_LISTING)
        refuse(server);
    else if (is_machine_path(server->path))
        send_kind(server, FILE_ABSENT, server->path);
    else
        answer(server, request);
}

void file_server_take(struct file_server *server, struct bytes piece)
{
    if (!server->code_left)
        return;
    piece.size = MIN(piece.size, server->code_left);
    buffer_append(&server->code, piece.data, piece.size);
    server->code_left -= piece.size;
    if (!server->code_left)
        file_sender_start_written(&server->sender, server->path, bytes_of_buffer(&server->code));
}

static void send_entry(struct file_server *server, const char *name)
{
    char *path = path_join(server->path, name);
    struct found_file found = {.file = {server->listing.folder, name, path},
                               .is_public = server->listing_is_public};

    if (path_is_plain(bytes_of_text(path)) && !is_machine_path(path) &&
        !listing_leaves_out(server->sender.job, path)) {
        if (!fstatat(found.file.folder, name, &found.status, AT_SYMLINK_NOFOLLOW) &&
            may_show(server, &found))
            file_sender_start(&server->sender, found.file, false);
        else
            send_kind(server, FILE_REFUSED, path);
    }
    free(path);
}

bool file_server_step(struct file_server *server)
{
    if (!server->path || server->code_left)
        return false;
    const char *name = listing_next(&server->listing);
    const struct frame_sink *sink = server->sender.sink;

    if (name) {
        send_entry(server, name);
    } else if (!file_sender_step(&server->sender) &&
               !read_ahead_step(&server->ahead, &server->sender)) {
        sink->put(sink->context, MSG_FILE_REPLY_END, (struct bytes){0});
        end_request(server);
    }
    return true;
}

void file_server_open(struct file_server *server, const struct job *job,
                      const struct frame_sink *sink, struct recording *recording)
{
    *server = (struct file_server){
        .recording = recording, .sender = {.job = job, .sink = sink}, .largest_file = UINT64_MAX};
}

void file_server_set_memory(struct file_server *server, u64 size)
{
    server->largest_file = size;
    if (server->sender.job->serves_everything &&
        server->sender.sink->payload_size == FRAME_MAX_PAYLOAD)
        server->ahead.budget = size / READ_AHEAD_SHARE;
}

void file_server_close(struct file_server *server)
{
    end_request(server);
    read_ahead_close(&server->ahead);
}
