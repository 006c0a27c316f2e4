#include "lib/format.h"

struct sink {
    char *next, *last;
};

struct conversion {
    size_t width, precision;
    bool pad_with_zeros, pad_right, is_long;
};

static void emit(struct sink *sink, char c)
{
    if (sink->next < sink->last)
        *sink->next++ = c;
}

static void emit_padded(struct sink *sink, const struct conversion *how, const char *text)
{
    size_t length = 0;

    while (length < how->precision && text[length])
        length++;
    for (size_t i = length; !how->pad_right && i < how->width; i++)
        emit(sink, how->pad_with_zeros ? '0' : ' ');
    for (size_t i = 0; i < length; i++)
        emit(sink, text[i]);
    for (size_t i = length; how->pad_right && i < how->width; i++)
        emit(sink, ' ');
}

static void emit_number(struct sink *sink, const struct conversion *how, u64 magnitude,
                        unsigned base, bool negative)
{
    char digits[24];
    char *first = &digits[sizeof(digits) - 1];

    *first = '\0';
    do {
        *--first = "0123456789abcdef"[magnitude % base];
        magnitude /= base;
    } while (magnitude);
    if (negative)
        *--first = '-';
    emit_padded(sink, how, first);
}

static const char *parse_flags(const char *format, struct conversion *how)
{
    for (; *format == '0' || *format == '-'; format++) {
        how->pad_with_zeros |= *format == '0';
        how->pad_right |= *format == '-';
    }
    for (; *format >= '0' && *format <= '9'; format++)
        how->width = how->width * 10 + (size_t)(*format - '0');
    return format;
}

size_t format_list(char *out, size_t size, const char *format, va_list values)
{
    struct sink sink = {out, out + size - 1};

    for (; *format; format++) {
        struct conversion how = {.precision = SIZE_MAX};

        if (*format != '%') {
            emit(&sink, *format);
            continue;
        }
        format = parse_flags(format + 1, &how);
        if (format[0] == '.' && format[1] == '*') {
            how.precision = (size_t)va_arg(values, int);
            format += 2;
        }
        for (; *format == 'l' || *format == 'z'; format++)
            how.is_long = true;

        if (*format == 's') {
            emit_padded(&sink, &how, va_arg(values, const char *));
        } else if (*format == 'c') {
            emit(&sink, (char)va_arg(values, int));
        } else if (*format == 'd') {
            s64 value = how.is_long ? va_arg(values, s64) : (s64)va_arg(values, int);

            emit_number(&sink, &how, value < 0 ? -(u64)value : (u64)value, 10, value < 0);
        } else if (*format == 'u' || *format == 'x') {
            u64 value = how.is_long ? va_arg(values, u64) : (u64)va_arg(values, unsigned);

            emit_number(&sink, &how, value, *format == 'u' ? 10 : 16, false);
        } else if (*format) {
            emit(&sink, *format);
        } else {
            break;
        }
    }
    *sink.next = '\0';
    return (size_t)(sink.next - out);
}

size_t format_text(char *out, size_t size, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    size_t length = format_list(out, size, format, values);
    va_end(values);
    return length;
}
