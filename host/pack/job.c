#include "host/pack/job.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "host/pack/file_sender.h"
#include "host/pack/files.h"
#include "host/util/clock.h"
#include "host/util/log.h"
#include "host/util/progress.h"
#include "host/util/quantity.h"
#include "lib/string.h"

static void note_terminals(struct job_message *settings)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        struct winsize window;

        if (ioctl(descriptor, TIOCGWINSZ, &window))
            continue;
        settings->terminals |= BIT(descriptor);
        settings->terminal_rows = window.ws_row;
        settings->terminal_columns = window.ws_col;
    }
}

static void inherit_from_host(struct job *job)
{
    static char host_name[HOST_NAME_MAX + 1];

    job->settings.user_id = geteuid();
    job->settings.group_id = getegid();
    if (!gethostname(host_name, sizeof(host_name) - 1))
        job->settings.host_name = bytes_of_text(host_name);
    note_terminals(&job->settings);
    for (char **variable = environ; *variable; variable++)
        *array_push(&job->environment) = xstrdup(*variable);
}

struct job *job_new(bool has_host, struct job_message settings)
{
    struct job *job = xcalloc(1, sizeof(*job));

    job->directory = realpath(".", NULL);
    if (!job->directory)
        fail("cannot find the working directory: %m; change to another");
    job->settings = settings;
    job->settings.has_host = has_host;
    job->settings.follows_processes = true;
    job->settings.directory = bytes_of_text(job->directory);
    if (has_host)
        inherit_from_host(job);
    job_pack_working_directory(job);
    return job;
}

void job_free(struct job *job)
{
    if (!job)
        return;
    job_clear_environment(job);
    for (size_t i = 0; i < job->own_files.count; i++)
        free(job->own_files.items[i]);
    for (size_t i = 0; i < job->files.count; i++)
        free(job->files.items[i].path);
    for (size_t i = 0; i < job->code_files.count; i++)
        free(job->code_files.items[i]);
    free(job->environment.items);
    free(job->own_files.items);
    free(job->files.items);
    free(job->code_files.items);
    free(job->hooks.items);
    free(job->messages.frames.data);
    free(job->file_places.entries);
    free(job->served_roots.entries);
    free(job->directory);
    free(job->program);
    free(job->write_back);
    free(job);
}

const struct packed_file *job_packed_file(const struct job *job, struct bytes path)
{
    u64 place = map_get_of_bytes(&job->file_places, path).number;

    return place ? &job->files.items[place - 1] : NULL;
}

static char **find_variable(const struct job *job, const char *name)
{
    size_t length = strlen(name);

    for (size_t i = 0; i < job->environment.count; i++) {
        char **variable = &job->environment.items[i];

        if (!strncmp(*variable, name, length) && (*variable)[length] == '=')
            return variable;
    }
    return NULL;
}

const char *job_variable(const struct job *job, const char *name)
{
    char **variable = find_variable(job, name);

    return variable ? *variable + strlen(name) + 1 : NULL;
}

void job_set_variable(struct job *job, const char *name, const char *value)
{
    char *text = xprintf("%s=%s", name, value);
    char **variable = find_variable(job, name);

    if (!variable)
        variable = array_push(&job->environment);
    free(*variable);
    *variable = text;
}

void job_clear_environment(struct job *job)
{
    while (job->environment.count)
        free(job->environment.items[--job->environment.count]);
}

static void send_strings(const struct frame_sink *sink, enum string_list list,
                         const struct buffer *text)
{
    for (size_t sent = 0; sent < text->size; sent += sink_piece_size(sink)) {
        struct bytes piece = {text->data + sent, MIN(text->size - sent, sink_piece_size(sink))};

        sink_message(sink, &strings_layout, &(struct strings_message){list, piece});
    }
}

static void send_arguments_and_environment(const struct job *job, const struct frame_sink *sink)
{
    struct buffer arguments = {0}, environment = {0};

    for (char **word = job->arguments; *word; word++)
        buffer_append(&arguments, *word, strlen(*word) + 1);
    for (size_t i = 0; i < job->environment.count; i++)
        buffer_append(&environment, job->environment.items[i],
                      strlen(job->environment.items[i]) + 1);
    if (arguments.size + environment.size > MAX_STRINGS_SIZE)
        fail_with(EXIT_CANNOT_RUN, "the arguments and environment take %s, and the limit is %s",
                  format_size(arguments.size + environment.size).text,
                  format_size(MAX_STRINGS_SIZE).text);
    send_strings(sink, STRINGS_ARGUMENTS, &arguments);
    send_strings(sink, STRINGS_ENVIRONMENT, &environment);
    free(arguments.data);
    free(environment.data);
}

static void send_facility_messages(const struct job *job, const struct frame_sink *sink)
{
    struct bytes rest = bytes_of_buffer(&job->messages.frames);
    struct frame frame;

    while (frame_find(&rest, true, &frame) == FRAME_FOUND)
        sink->put(sink->context, frame.type, frame.payload);
}

static void send_files(const struct job *job, const struct frame_sink *sink)
{
    for (size_t i = 0; i < job->files.count; i++) {
        const struct packed_file *file = &job->files.items[i];
        struct file_sender sender = {.job = job, .sink = sink};

        file_sender_start(&sender, (struct host_file){AT_FDCWD, file->path, file->path},
                          file->with_content);
        while (file_sender_step(&sender)) {
        }
    }
}

void job_send(const struct job *job, const struct frame_sink *sink)
{
    PROGRESS_STEP("packing the job");
    struct job_message settings = job->settings;

    if (settings.has_host)
        settings.wall_time = clock_ns(CLOCK_REALTIME);
    sink_message(sink, &job_layout, &settings);
    send_facility_messages(job, sink);
    if (job->arguments) {
        send_arguments_and_environment(job, sink);
        send_files(job, sink);
    }
    sink->put(sink->context, MSG_START, (struct bytes){0});
}
