#include "host/link/boot_log.h"

#include <stdlib.h>
#include <string.h>

#include "host/util/text.h"
#include "lib/boot_log.h"

#define KEPT_SIZE (16 * KIB)

void boot_log_append(struct buffer *log, struct bytes more)
{
    if (more.size)
        buffer_append(log, more.data, more.size);
    if (log->size > 2 * KEPT_SIZE) {
        memmove(log->data, log->data + log->size - KEPT_SIZE, KEPT_SIZE);
        log->size = KEPT_SIZE;
    }
}

/* Moves past the first `text`. False, with nothing changed, if there is none. */
static bool skip_past(struct bytes *rest, const char *text)
{
    const u8 *found = rest->size ? memmem(rest->data, rest->size, text, strlen(text)) : NULL;

    if (!found)
        return false;
    rest->size -= (size_t)(found - rest->data) + strlen(text);
    rest->data = found + strlen(text);
    return true;
}

bool boot_log_contains(struct bytes log, const char *text)
{
    return skip_past(&log, text);
}

static struct bytes latest_boot(struct bytes log)
{
    while (skip_past(&log, BOOT_LOG_LOADED))
        continue;
    return log;
}

bool boot_log_has_halted(struct bytes log)
{
    struct bytes rest = latest_boot(log);

    return skip_past(&rest, BOOT_LOG_HALTED) && skip_past(&rest, "\n");
}

/* False unless a whole line is left. */
static bool take_line(struct bytes *rest, struct bytes *line)
{
    line->data = rest->data;
    if (!skip_past(rest, "\n"))
        return false;
    line->size = (size_t)(rest->data - line->data);
    while (line->size && line->data[line->size - 1] <= ' ')
        line->size--;
    return true;
}

char *boot_log_complaints(struct bytes log)
{
    struct bytes rest = latest_boot(log), line;
    struct buffer all = {0};

    while (take_line(&rest, &line)) {
        if (!(skip_past(&line, BOOT_LOG_ALARM) || skip_past(&line, BOOT_LOG_HALTED)))
            continue;
        if (all.size)
            buffer_append(&all, " ", 1);
        buffer_append(&all, line.data, line.size);
    }
    char *text = all.size ? text_made_safe(bytes_of_buffer(&all)) : NULL;

    free(all.data);
    return text;
}
