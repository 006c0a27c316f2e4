#include "host/util/text.h"

#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <wchar.h>

#define NOT_A_CHARACTER UINT32_MAX
#define LAST_CHARACTER  0x10ffff
#define ELISION         ".."

struct character {
    u32 code;
    size_t size;
};

static struct character decode(const u8 *text, size_t available)
{
    static const u32 smallest_of_size[] = {0, 0, 0x80, 0x800, 0x10000};
    const struct character stray = {NOT_A_CHARACTER, 1};
    size_t size = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    u32 code = text[0] & (0x7fU >> size);

    if (text[0] < 0x80)
        return (struct character){text[0], 1};
    if (text[0] < 0xc0 || text[0] >= 0xf8 || size > available)
        return stray;
    for (size_t i = 1; i < size; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return stray;
        code = code << 6 | (text[i] & 0x3f);
    }
    return code < smallest_of_size[size] ? stray : (struct character){code, size};
}

static bool is_safe(u32 code)
{
    static const u32 unsafe[][2] = {
        {0x0000, 0x001f}, {0x007f, 0x009f}, /* controls */
        {0x2028, 0x202e}, {0x2066, 0x2069}, /* line separators, and marks that reorder text */
        {0xd800, 0xdfff}, {0xfffe, 0xffff}, /* not allowed in XML */
    };

    for (size_t i = 0; i < ARRAY_SIZE(unsafe) && code >= unsafe[i][0]; i++) {
        if (code <= unsafe[i][1])
            return false;
    }
    return code <= LAST_CHARACTER;
}

char *text_made_safe(struct bytes bytes)
{
    const size_t escape_size = sizeof("\\xNN") - 1;
    char *safe = xcalloc(bytes.size + 1, escape_size), *next = safe;

    for (size_t at = 0; at < bytes.size;) {
        struct character character = decode(bytes.data + at, bytes.size - at);

        if (is_safe(character.code)) {
            next = mempcpy(next, bytes.data + at, character.size);
            at += character.size;
        } else {
            next += snprintf(next, escape_size + 1, "\\x%02x", bytes.data[at++]);
        }
    }
    return safe;
}

bool text_is_safe(struct bytes bytes)
{
    char *safe = text_made_safe(bytes);
    bool is_same = strlen(safe) == bytes.size;

    free(safe);
    return is_same;
}

char *text_of_hex(struct bytes bytes)
{
    char *digits = xcalloc(bytes.size + 1, 2);

    for (size_t i = 0; i < bytes.size; i++)
        snprintf(digits + 2 * i, sizeof("NN"), "%02x", bytes.data[i]);
    return digits;
}

/* The command never sets a locale, and wcwidth() knows nothing of Unicode without one. */
static size_t character_width(u32 code)
{
    static locale_t unicode;

    if (code < 0x80)
        return 1;
    if (!unicode && !(unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)))
        return 1;

    locale_t before = uselocale(unicode);
    int width = wcwidth((wchar_t)code);
    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}

/* Passes over as many characters as fit in `limit` columns, and returns their width. */
static size_t advance(const char **text, size_t limit)
{
    size_t width = 0;

    while (**text) {
        struct character character = decode((const u8 *)*text, strnlen(*text, sizeof(u32)));
        size_t wider = width + character_width(character.code);

        if (wider > limit)
            break;
        width = wider;
        *text += character.size;
    }
    return width;
}

size_t text_width(const char *text)
{
    return advance(&text, SIZE_MAX);
}

size_t text_print_fitted(FILE *out, const char *text, size_t width)
{
    size_t whole = text_width(text), elision = strlen(ELISION);

    if (whole <= width) {
        fputs(text, out);
        return whole;
    }
    if (width <= elision)
        return 0;

    const char *rest = text;
    size_t head = advance(&rest, (width - elision) / 2), tail = whole - head;
    fwrite(text, 1, (size_t)(rest - text), out);
    while (head + elision + tail > width)
        tail -= advance(&rest, MAX(head + elision + tail - width, 2));
    fputs(ELISION, out);
    fputs(rest, out);
    return head + elision + tail;
}

char *text_cut(const char *text, size_t width)
{
    const char *end = text;

    if (text_width(text) <= width)
        return xstrdup(text);
    advance(&end, width > strlen(ELISION) ? width - strlen(ELISION) : 0);
    return xprintf("%.*s" ELISION, (int)(end - text), text);
}

void text_print_markup(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            putc_unlocked(*text, out);
    }
}

void text_print_field(FILE *out, const char *text, const char *separator)
{
    if (!strchr(text, '"') && !(*separator && strstr(text, separator))) {
        fputs(text, out);
        return;
    }
    putc('"', out);
    for (; *text; text++) {
        if (*text == '"')
            putc('"', out);
        putc(*text, out);
    }
    putc('"', out);
}

struct grouped_number grouped(u64 number)
{
    struct grouped_number result = {0};
    char digits[sizeof(result.text)], *next = result.text;
    int count = snprintf(digits, sizeof(digits), "%" PRIu64, number);

    for (int i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    return result;
}

char *text_quoted(const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
    size_t quotes = !*word || word[strspn(word, plain)];
    struct buffer text = {0};

    buffer_append(&text, "'", quotes);
    for (; *word; word++) {
        if (*word == '\'')
            buffer_append(&text, "'\\'", strlen("'\\'"));
        buffer_append(&text, word, 1);
    }
    buffer_append(&text, "'", quotes);
    buffer_append(&text, "", 1);
    return (char *)text.data;
}
