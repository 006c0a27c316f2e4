#include "host/cli/self_test/report_file.h"

#include <stdlib.h>
#include <unistd.h>

#include "host/cli/self_test/inventory.h"
#include "host/util/destination.h"
#include "host/util/log.h"
#include "host/util/output.h"
#include "host/util/path.h"
#include "host/util/text.h"

#define FIRST_LINE       "baretrace self-test, file format 1\n"
#define CONSOLE_STAND_IN "CONSOLE"

void report_file_check(const char *path)
{
    char *folder = path_folder(path);

    refuse_to_replace_trace(path);
    if (strcmp(path, "-") != 0 && access(path, W_OK) && access(folder, W_OK))
        fail_to_write(path);
    free(folder);
}

/* A console's name can hold an adapter's serial number, a lab's host name or a password. */
static void print_line(FILE *out, struct bytes line, const char *console)
{
    char *safe = text_made_safe(line);
    char *secret = console ? text_made_safe(bytes_of_text(console)) : NULL;

    fputs(line.size ? "  " : "", out);
    for (const char *next = safe; *next;) {
        if (secret && *secret && !strncmp(next, secret, strlen(secret))) {
            fputs(CONSOLE_STAND_IN, out);
            next += strlen(secret);
        } else {
            fputc(*next++, out);
        }
    }
    fputc('\n', out);
    free(secret);
    free(safe);
}

static void print_section(FILE *out, const char *name, const char *lines, const char *console)
{
    fprintf(out, "\n[%s]\n", name);
    while (*lines) {
        size_t length = strcspn(lines, "\n");

        print_line(out, (struct bytes){(const u8 *)lines, length}, console);
        lines += length + (lines[length] == '\n');
    }
}

/* NULL if nothing is. */
static const char *what_is_missing(const struct trace *inventory)
{
    if (!inventory || !inventory->has_end)
        return "the machine's description, in whole or part, since the job that asks for it did "
               "not end";
    if (!inventory_is_whole(inventory))
        return "the ACPI tables, the memory map and the boot's alarms, since the board's image is "
               "too old to send them; write it again with `baretrace image`";
    return NULL;
}

void report_file_write(const char *path, const struct self_test_report *report)
{
    struct destination destination = destination_open(path, false);
    const char *missing = what_is_missing(report->inventory);

    fputs(FIRST_LINE, destination.file);
    print_section(destination.file, "results", report->results, report->console);
    print_section(destination.file, "messages", report->messages, report->console);
    if (missing)
        print_section(destination.file, "missing", missing, NULL);
    if (report->inventory)
        inventory_print(destination.file, report->inventory);
    destination_close(&destination);
    if (missing)
        log_warning("%s lacks %s", path, missing);
}
