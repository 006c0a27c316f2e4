#include "core/link/boot_log.h"

#include "arch/spinlock.h"
#include "core/link/line.h"
#include "lib/boot_log.h"
#include "lib/format.h"
#include "lib/string.h"

#define KEPT_SIZE  4096
#define ALARM_SIZE 500
#define NO_ROOM    "There were more alarms than can be kept."

static const struct link_setup_message default_setup;
static const struct link_setup_message *setup = &default_setup;
static bool is_closed, is_speaking;

static char kept[KEPT_SIZE + sizeof(NO_ROOM) + 1]; /* strings, up to an empty one */
static size_t kept_size;

void boot_log_open(const struct link_setup_message *image_setup)
{
    setup = image_setup;
}

void boot_log_close(void)
{
    publish(is_closed, true);
}

/* The search for the UART can raise alarms of its own. */
static void say(const char *label, const char *text)
{
    if (is_speaking || setup->transport == TRANSPORT_STICK)
        return;
    is_speaking = true;
    serial_line_say(setup, label, text);
    is_speaking = false;
}

/* False for one that has been raised before. */
static bool keep(const char *line)
{
    for (const char *alarm = boot_log_next(NULL); alarm; alarm = boot_log_next(alarm)) {
        if (strcmp(alarm, line) == 0)
            return false;
    }
    if (kept_size > KEPT_SIZE)
        return true;

    const char *fitting = kept_size + strlen(line) < KEPT_SIZE ? line : NO_ROOM;

    memcpy(kept + kept_size, fitting, strlen(fitting) + 1);
    kept_size = fitting == line ? kept_size + strlen(line) + 1 : sizeof(kept);
    return true;
}

void boot_log_alarm(const char *text)
{
    char line[ALARM_SIZE];

    if (observe(is_closed) || !format_text(line, sizeof(line), "%s", text))
        return;
    for (char *next = line; *next; next++)
        *next = *next == '\n' ? ' ' : *next;
    if (keep(line))
        say(BOOT_LOG_ALARM, line);
}

void boot_log_last_words(const char *text)
{
    if (!observe(is_closed))
        say(BOOT_LOG_HALTED, text);
}

const char *boot_log_next(const char *alarm)
{
    const char *next = alarm ? alarm + strlen(alarm) + 1 : kept;

    return *next ? next : NULL;
}
