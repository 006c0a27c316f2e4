#include "host/machine/qemu/saved_state.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host/machine/qemu/installation.h"
#include "host/machine/qemu/migration.h"
#include "host/machine/qemu/qmp.h"
#include "host/util/cache.h"
#include "host/util/clock.h"
#include "host/util/log.h"
#include "host/util/progress.h"
#include "lib/string.h"

#define CACHE_KIND     "machine"
#define LIMIT_NS       (180 * NS_PER_SECOND)
#define READ_SIZE      MIB
#define STATUS_POLL_US 500

/*
 * Descriptors' numbers differ from run to run, so a word counts only up to the one that it names.
 */
static struct content_hash key_of(const struct qemu_command *command)
{
    struct buffer text = {0};

    buffer_append(&text, &qemu_installation()->identity, sizeof(struct content_hash));
    for (size_t i = 0; i < command->words.count; i++) {
        const char *word = command->words.items[i], *descriptor = strstr(word, "fd");

        buffer_append(&text, word, descriptor ? (size_t)(descriptor - word) : strlen(word) + 1);
    }
    struct content_hash key = content_hash(bytes_of_buffer(&text));

    free(text.data);
    return key;
}

/* Waits while the reply to a query holds `passing`, and tells whether it then holds `wanted`. */
static bool await_status(struct qemu_process *process, const char *query, const char *passing,
                         const char *wanted)
{
    for (u64 start = monotonic_ns(); monotonic_ns() - start < LIMIT_NS; usleep(STATUS_POLL_US)) {
        const char *reply = qmp_execute(process, query, "");

        if (!reply || !strstr(reply, passing))
            return reply && strstr(reply, wanted);
    }
    return false;
}

static bool read_to_end(struct qemu_process *process, int socket, struct buffer *stream)
{
    u64 deadline = monotonic_ns() + LIMIT_NS;

    for (;;) {
        ssize_t size = recv(socket, buffer_extend(stream, READ_SIZE), READ_SIZE, MSG_DONTWAIT);

        stream->size -= READ_SIZE - (size_t)MAX(size, 0);
        if (!size)
            return true;
        if (size < 0 && (errno != EAGAIN || !qemu_wait(process, socket, POLLIN, deadline)))
            return false;
    }
}

static bool migrate_out(struct qemu_process *process, struct buffer *stream)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return false;
    bool passed = qmp_pass_descriptor(process, "state", ends[1]);

    close(ends[1]);
    bool saved = passed && qmp_execute(process, "stop", "") &&
                 qmp_execute(process, "migrate-set-parameters", "\"max-bandwidth\":100000000000") &&
                 qmp_execute(process, "migrate", "\"uri\":\"fd:state\"") &&
                 read_to_end(process, ends[0], stream) &&
                 await_status(process, "query-migrate", "\"active\"", "\"completed\"");

    close(ends[0]);
    return saved;
}

static bool boot_and_save(struct qemu_command *command, struct saved_state *state)
{
    struct qemu_process process;
    struct buffer stream = {0};

    PROGRESS_STEP("starting the firmware; later runs on this machine will skip it");
    qemu_add_stub(command);
    qemu_spawn(&process, qemu_installation()->program, command);
    bool saved = qmp_open(&process) && qemu_wait_for_stub(&process, LIMIT_NS) &&
                 migrate_out(&process, &stream);

    free(qemu_kill(&process));
    if (!saved) {
        free(stream.data);
        return false;
    }
    stream.size = migration_drop_zero_pages(stream.data, stream.size);
    state->stream = bytes_of_buffer(&stream);
    cache_write(CACHE_KIND, state->key, state->stream);
    return true;
}

bool saved_state_get(const struct qemu_hardware *hardware, struct saved_state *state)
{
    if (!cache_is_usable())
        return false;
    struct qemu_command command = {0};
    struct qemu_ports ports = qemu_add_hardware(&command, hardware);

    state->key = key_of(&command);
    state->is_cached = cache_read(CACHE_KIND, state->key, &state->stream);
    bool found = state->is_cached || boot_and_save(&command, state);

    qemu_command_release(&command);
    qemu_close_ports(ports);
    return found;
}

static bool feed(struct qemu_process *process, int socket, struct bytes stream)
{
    u64 deadline = monotonic_ns() + LIMIT_NS;

    while (stream.size) {
        ssize_t size = send(socket, stream.data, stream.size, MSG_NOSIGNAL);

        if (size >= 0)
            stream = (struct bytes){stream.data + size, stream.size - (size_t)size};
        else if (errno != EAGAIN)
            break; /* QEMU may close before the description at the end; its status will tell */
        else if (!qemu_wait(process, socket, POLLOUT, deadline))
            return false;
    }
    return true;
}

bool saved_state_resume(struct saved_state *state, struct qemu_process *process,
                        struct qemu_command *command)
{
    int their_socket, socket = qemu_socket(command, &their_socket);

    qemu_add_stub(command);
    qemu_option(command, "-incoming", "fd:%d", their_socket);
    qemu_spawn(process, qemu_installation()->program, command);
    bool resumed = feed(process, socket, state->stream) && qmp_open(process) &&
                   await_status(process, "query-status", "\"inmigrate\"", "\"paused\"") &&
                   qmp_execute(process, "cont", "");

    close(socket);
    if (state->is_cached)
        cache_release(state->stream);
    else
        free((void *)state->stream.data);
    if (!resumed) {
        free(qemu_kill(process));
        cache_remove(CACHE_KIND, state->key);
    }
    return resumed;
}
