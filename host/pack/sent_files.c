#include "host/pack/sent_files.h"

#include <elf.h>
#include <pthread.h>

#include "host/util/log.h"
#include "lib/string.h"

static struct map hashes;   /* by path */
static struct map statuses; /* by path: a struct stat */
static struct map copies;   /* by hash: a struct buffer */

/* The thread that counts PT reads the copies while more are sent. */
static pthread_mutex_t copies_lock = PTHREAD_MUTEX_INITIALIZER;

static void warn_of_change(const char *path, struct content_hash hash)
{
    union map_value *earlier = map_slot_of_bytes(&hashes, bytes_of_text(path));
    u64 now;

    memcpy(&now, hash.bytes, sizeof(now));
    if (earlier->number && earlier->number != now)
        log_warning("%s has changed since the last run, so the runs differ", path);
    earlier->number = now;
}

void sent_files_add(const char *path, struct bytes content, struct content_hash hash)
{
    warn_of_change(path, hash);
    sent_files_keep_code(content, hash);
}

void sent_files_keep_code(struct bytes content, struct content_hash hash)
{
    if (content.size < SELFMAG || memcmp(content.data, ELFMAG, SELFMAG) != 0)
        return;

    pthread_mutex_lock(&copies_lock);

    union map_value *copy = map_slot_of_bytes(&copies, bytes_of_hash(&hash));
    if (!copy->pointer) {
        copy->pointer = xcalloc(1, sizeof(struct buffer));
        buffer_append(copy->pointer, content.data, content.size);
    }
    pthread_mutex_unlock(&copies_lock);
}

void sent_files_note_status(const char *path, const struct stat *status)
{
    union map_value *first = map_slot_of_bytes(&statuses, bytes_of_text(path));

    if (!first->pointer)
        first->pointer = memcpy(xcalloc(1, sizeof(*status)), status, sizeof(*status));
}

const struct stat *sent_files_status(const char *path)
{
    return map_get_of_bytes(&statuses, bytes_of_text(path)).pointer;
}

static struct bytes find_copy(void *context, const struct content_hash *hash)
{
    (void)context;
    pthread_mutex_lock(&copies_lock);

    const struct buffer *copy = map_get_of_bytes(&copies, bytes_of_hash(hash)).pointer;

    pthread_mutex_unlock(&copies_lock);
    return copy ? bytes_of_buffer(copy) : (struct bytes){0};
}

const struct file_source sent_code = {find_copy, NULL};
