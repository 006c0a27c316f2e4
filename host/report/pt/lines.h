/* Lines about a replayed thread. There are millions, so they are put together without printf. */
#pragma once

#include <string.h>

#include "host/report/pt/filter.h"
#include "host/report/script.h"

/* Who and when. */
struct moment {
    u32 thread;
    u16 cpu;
    u64 time;
    const struct space *space; /* with another, the thread has another name */
};

/* Set `script`; the rest starts as zeros. */
struct lines {
    const struct script *script;
    struct buffer text;

    struct moment last;
    char *label; /* the fields ahead of the time */
    size_t label_size;
    char time[32];
    size_t time_size;
    struct map instructions; /* their text, by place and address */
};

static inline struct moment moment_of(const struct replayed_thread *thread)
{
    return (struct moment){thread->id, thread->cpu, thread->time, thread->space};
}

static inline bool lines_show(const struct lines *lines, enum script_field field)
{
    return lines->script->fields & BIT(field);
}

/* -F ip: addresses and nothing else, for programs to read. */
static inline bool lines_are_bare(const struct lines *lines)
{
    return lines->script->fields == BIT(FIELD_IP);
}

/* Whether the replayed thread is in one of the script's picks. */
bool lines_are_picked(const struct lines *lines, const struct replayed_thread *thread);

static inline bool lines_accept(const struct lines *lines, struct replay *replay, u64 address)
{
    return (!lines->script->picks || lines_are_picked(lines, replay->thread)) &&
           replay_passes(&lines->script->options->filter, replay, address);
}

/* The fields from the thread's name to the time, and the event unless that is NULL. */
void lines_begin(struct lines *lines, struct moment moment, const char *event);

/* Inline, so that text of a known length takes no call. */
static inline char *lines_room(struct lines *lines, size_t size)
{
    struct buffer *text = &lines->text;

    if (unlikely(text->capacity - text->size <= size))
        return (char *)buffer_extend(text, size);
    text->size += size;
    return (char *)text->data + text->size - size;
}

static inline void lines_put_bytes(struct lines *lines, const char *text, size_t size)
{
    memcpy(lines_room(lines, size), text, size);
}

static inline void lines_put(struct lines *lines, const char *text)
{
    lines_put_bytes(lines, text, strlen(text));
}

static inline void lines_put_spaces(struct lines *lines, size_t count)
{
    memset(lines_room(lines, count), ' ', count);
}

/* These fill at least `width` columns. The number is in units of 10^-decimals. */
void lines_put_hex(struct lines *lines, u64 number, size_t width);
void lines_put_decimal(struct lines *lines, u64 number, unsigned decimals, size_t width);

/* The fields from the address to the instruction. */
void lines_put_code(struct lines *lines, struct replay *replay, u64 address);

void lines_end(struct lines *lines);

/* A whole line. */
void lines_tell_gap(struct lines *lines, const struct replay *replay, const char *why);

void lines_flush(struct lines *lines);
void lines_release(struct lines *lines);
