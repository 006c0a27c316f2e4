#include "core/link/notes.h"

#include "core/base/failure.h"
#include "core/link/outbox.h"
#include "lib/format.h"
#include "lib/string.h"

void run_warn(const char *format, ...)
{
    char text[SENTENCE_LIMIT];
    va_list values;

    va_start(values, format);
    format_list(text, sizeof(text), format, values);
    va_end(values);
    outbox_describe(&note_layout, &(struct note_message){NOTE_WARNING, 0, bytes_of_text(text)});
}

void run_report_statistic(const char *key, u64 value)
{
    outbox_describe(&note_layout,
                    &(struct note_message){NOTE_STATISTIC, value, bytes_of_text(key)});
}
