#include "host/trace/jit/perf_map.h"

#include <ctype.h>

#include "host/trace/trace.h"
#include "lib/wire/cursor.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SMALLEST_BUFFER KIB

/* A file that is written through a mapping is padded with NULs. */
static bool ends_line(u8 byte)
{
    return byte == '\n' || !byte;
}

static void skip_text(struct reader *in, const char *text)
{
    size_t size = strlen(text);

    if ((size_t)(in->end - in->next) >= size && !memcmp(in->next, text, size))
        in->next += size;
}

static void skip_blanks(struct reader *in)
{
    while (in->next != in->end && isspace(*in->next))
        in->next++;
}

/* With the blanks after it, of which there must be some. */
static u64 get_hexadecimal(struct reader *in)
{
    u64 number = 0;

    skip_text(in, "0x");
    skip_text(in, "0X");
    in->failed |= in->next == in->end || !isxdigit(*in->next);
    for (; in->next != in->end && isxdigit(*in->next); in->next++) {
        in->failed |= number >> 60 != 0;
        number = number << 4 |
                 (u64)(isdigit(*in->next) ? *in->next - '0' : tolower(*in->next) - 'a' + 10);
    }
    in->failed |= in->next == in->end || !isspace(*in->next);
    skip_blanks(in);
    return number;
}

static void read_line(struct jit_file *file, struct bytes line)
{
    struct reader in = reader_over(line);
    struct jit_code code = {.earliest = file->map.line_earliest, .time = file->map.line_time};

    skip_text(&in, BYTE_ORDER_MARK);
    skip_blanks(&in);
    if (in.next == in.end)
        return;
    while (isspace(in.end[-1]))
        in.end--;
    code.start = get_hexadecimal(&in);
    code.size = get_hexadecimal(&in);
    if (in.failed ||
        !jit_file_add(file, &code, (struct bytes){in.next, (size_t)(in.end - in.next)}))
        file->trace->jit.unread_lines++;
}

/* As opposed to lines that the runtime has flushed itself. */
static bool is_full_buffer(struct bytes write)
{
    return write.size >= SMALLEST_BUFFER && memchr(write.data, '\n', write.size - 1) &&
           (write.size % SMALLEST_BUFFER == 0 || !ends_line(write.data[write.size - 1]));
}

/*
 * A runtime that flushes its map does so before it runs the code. Lines that have waited in a
 * buffer are from any time since the last write, and those of a map that is written anew, since the
 * old one.
 */
static u64 earliest_of_write(struct jit_file *file, struct bytes write)
{
    bool is_full = is_full_buffer(write), has_waited = is_full || file->map.was_full;
    u64 earliest = file->map.rewritten_after ?: file->map.last_write;

    file->map.was_full = is_full;
    file->map.last_write = file->time;
    return has_waited ? earliest : file->time;
}

size_t perf_map_read(struct jit_file *file, bool is_last)
{
    const u8 *text = file->unread.data;
    size_t size = file->unread.size, start = 0;
    u64 earliest =
        size > file->held
            ? earliest_of_write(file, (struct bytes){text + file->held, size - file->held})
            : file->time;

    for (size_t at = file->held; at <= size; at++) {
        if (at == start) {
            file->map.line_earliest = earliest;
            file->map.line_time = file->time;
        }
        if (at == size ? is_last : ends_line(text[at])) {
            read_line(file, (struct bytes){text + start, at - start});
            start = at + 1;
        }
    }
    return MIN(start, size);
}

void perf_map_jump(struct jit_file *file, u64 offset)
{
    file->trace->jit.unread_lines += file->unread.size != 0;
    if (!offset) {
        file->map.rewritten_after = file->map.last_write;
        file->map.was_full = false;
    }
}
