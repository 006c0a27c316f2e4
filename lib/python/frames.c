/*
 * A thread's Python frames are one list, from the innermost. One call of the interpreter runs a
 * group of them, since Python calls Python with no C frame; the outermost of each group is marked.
 */
#include "lib/python/frames.h"

#define MOST_STATES_SEARCHED 4096
#define LAST_FRAME_IN_PAGE   (UNWIND_PAGE_SIZE - PYTHON_FRAME_SIZE)
#define ADDRESS_MASK         (BIT(PYTHON_FRAME_BIT) - 1)

struct weave {
    struct python_reader *reader;
    struct unwinder *unwinder;
    u64 *next, *full;
    u64 frame;        /* the first that is not in the stack yet, or 0 */
    u64 anchor;       /* what the innermost group keeps in its C frame */
    u64 checked_file; /* see python_code_cached() */
    bool has_begun, has_gap;
};

bool python_layout_is_usable(const struct python_layout_message *layout)
{
    const u64 last_word = PYTHON_FRAME_SIZE - WORD_SIZE;

    return layout->code_bytecode && layout->frame_code <= last_word &&
           layout->frame_previous <= last_word && layout->frame_instruction <= last_word &&
           layout->frame_mark < PYTHON_FRAME_SIZE;
}

/* 0 if it is not present. */
static ALWAYS_INLINE u64 read_pointer(struct unwinder *unwinder, u64 address)
{
    u64 word = 0;

    return unwind_read_word(unwinder, address, &word) ? word : 0;
}

/* Whether `address` lies in the C frame that was interrupted. Where no rule tells, it may. */
static ALWAYS_INLINE bool is_in_leaf(struct unwinder *unwinder, u64 address)
{
    const struct unwind_rule *rule = unwind_rule_before(unwinder, unwinder->ip + 1)->rule;

    if (!rule || rule->shortcut.base == UNWIND_SHORTCUT_NONE)
        return true;

    u64 base = rule->shortcut.base == UNWIND_SHORTCUT_FROM_SP ? unwinder->sp
                                                              : unwinder->registers[UNWIND_RBP];

    return address - unwinder->sp < base + rule->shortcut.cfa_offset - unwinder->sp;
}

/* Finds the innermost frame of this thread state. False if it has none, or is another thread's. */
static ALWAYS_INLINE bool try_state(struct weave *weave, u64 state)
{
    const struct python_reader *reader = weave->reader;
    const struct python_layout_message *layout = reader->layout;
    struct unwinder *unwinder = weave->unwinder;

    if (read_pointer(unwinder, state + layout->thread_id) != reader->thread_pointer)
        return false;
    weave->frame = read_pointer(unwinder, state + layout->thread_frames);
    if (layout->has_c_frames) {
        weave->anchor = weave->frame;
        /* The interpreter links its _PyCFrame a few instructions before it fills it. */
        if (unlikely(unwinder->ip - reader->eval < layout->setup_size) &&
            is_in_leaf(unwinder, weave->anchor))
            weave->anchor = read_pointer(unwinder, weave->anchor + layout->c_frame_previous);
        weave->frame = read_pointer(unwinder, weave->anchor + layout->c_frame_current);
    }
    return weave->frame != 0;
}

/* The lists may be changing, and so may lead anywhere or in circles. */
static __attribute__((noinline)) u64 search_states(struct weave *weave)
{
    const struct python_layout_message *layout = weave->reader->layout;
    struct unwinder *unwinder = weave->unwinder;
    u64 interpreter = read_pointer(unwinder, weave->reader->eval + layout->interpreters);

    for (int steps = 0; interpreter && steps < MOST_STATES_SEARCHED; steps++) {
        u64 state = read_pointer(unwinder, interpreter + layout->interpreter_threads);

        for (; state && steps < MOST_STATES_SEARCHED; steps++) {
            if (try_state(weave, state))
                return state;
            state = read_pointer(unwinder, state + layout->thread_next);
        }
        interpreter = read_pointer(unwinder, interpreter + layout->interpreter_next);
    }
    return 0;
}

static u64 *guessed_state(struct python_reader *reader)
{
    return &reader->thread_states[reader->thread % PYTHON_THREAD_SLOTS];
}

static void begin(struct weave *weave)
{
    u64 *state = guessed_state(weave->reader);

    weave->has_begun = true;
    if (unlikely(!*state || !try_state(weave, *state)))
        *state = search_states(weave);
}

static ALWAYS_INLINE bool is_marked(const struct python_layout_message *layout, const u8 *frame)
{
    return frame[layout->frame_mark] == (u8)layout->entry_mark;
}

static ALWAYS_INLINE bool is_at_hand(struct unwinder *unwinder, u64 page, u64 offset,
                                     const u8 **data)
{
    return offset <= LAST_FRAME_IN_PAGE && unwind_page_is_cached(unwinder, page, data);
}

static ALWAYS_INLINE u64 word_for(const struct python_code *code, u64 instruction)
{
    return code->frame | ((instruction - code->origin) & PYTHON_POSITION_MASK);
}

/*
 * Adds frames for as long as their pages and their code are cached. Returns the address of the
 * group's marked frame, or 0 if it did not get there. It calls nothing, to keep to registers.
 */
static ALWAYS_INLINE u64 add_cached_frames(struct weave *weave, bool entry_is_shim)
{
    const struct python_layout_message *layout = weave->reader->layout;
    struct python_codes *codes = &weave->reader->codes;
    const u64 generation = weave->unwinder->page_generation;
    u64 page = align_down(weave->frame, UNWIND_PAGE_SIZE), offset = weave->frame - page;
    u64 checked_file = weave->checked_file, entry = 0, *next = weave->next;
    const u8 *data;
    bool goes_on = is_at_hand(weave->unwinder, page, offset, &data);

    while (likely(goes_on)) {
        const u8 *frame = data + offset;
        bool is_shim = entry_is_shim && is_marked(layout, frame);

        if (likely(!is_shim)) {
            const struct python_code *code = python_code_cached(
                codes, word_at(frame + layout->frame_code), generation, checked_file);

            if (unlikely(!code || next == weave->full))
                break;
            checked_file = code->file;
            *next++ = word_for(code, word_at(frame + layout->frame_instruction));
        }
        if (unlikely(entry_is_shim ? is_shim : is_marked(layout, frame))) {
            entry = page + offset;
            offset = word_at(frame + layout->frame_previous) - page;
            break;
        }
        offset = word_at(frame + layout->frame_previous) - page;
        if (unlikely(offset > LAST_FRAME_IN_PAGE)) {
            page += align_down(offset, UNWIND_PAGE_SIZE);
            offset %= UNWIND_PAGE_SIZE;
            goes_on = is_at_hand(weave->unwinder, page, offset, &data);
        }
    }
    weave->frame = page + offset;
    weave->checked_file = checked_file;
    weave->next = next;
    return entry;
}

/* One frame, by any means, with the same result. If it fails, no frame is left. */
static __attribute__((noinline)) u64 add_any_frame(struct weave *weave)
{
    const struct python_layout_message *layout = weave->reader->layout;
    struct unwinder *unwinder = weave->unwinder;
    u64 address = weave->frame;
    u8 frame[PYTHON_FRAME_SIZE];

    weave->frame = 0;
    if (!address || !unwind_read(unwinder, address, frame, sizeof(frame)))
        return 0;

    bool is_entry = is_marked(layout, frame);

    if (!is_entry || !layout->entry_is_shim) {
        const struct python_code *code = python_code_fetch(&weave->reader->codes, unwinder, layout,
                                                           word_at(frame + layout->frame_code));

        if (!code || weave->next == weave->full)
            return 0;
        weave->checked_file = code->file;
        *weave->next++ = word_for(code, word_at(frame + layout->frame_instruction));
    }
    weave->frame = word_at(frame + layout->frame_previous);
    return is_entry ? address : 0;
}

static __attribute__((noinline)) u64 add_cached_before_shim(struct weave *weave)
{
    return add_cached_frames(weave, true);
}

static __attribute__((noinline)) u64 add_cached_with_entry(struct weave *weave)
{
    return add_cached_frames(weave, false);
}

static ALWAYS_INLINE u64 add_group(struct weave *weave)
{
    u64 entry = 0;

    while (!entry && weave->frame) {
        entry = weave->reader->layout->entry_is_shim ? add_cached_before_shim(weave)
                                                     : add_cached_with_entry(weave);
        if (unlikely(!entry))
            entry = add_any_frame(weave);
    }
    return entry;
}

/* In its first and last instructions, a call of the interpreter has no frames of its own. */
static void add_group_of_leaf(struct weave *weave)
{
    u64 frame = weave->frame, *next = weave->next, entry = add_group(weave);
    u64 anchor = weave->reader->layout->has_c_frames ? weave->anchor : entry;

    if (unlikely(anchor && !is_in_leaf(weave->unwinder, anchor))) {
        weave->frame = frame;
        weave->next = next;
    } else {
        weave->has_gap |= !entry;
    }
}

/* Copies up to and with the next call of the interpreter. False if `end` came first. */
static ALWAYS_INLINE bool copy_to_call(struct weave *weave, const u64 **native, const u64 *end)
{
    const struct python_layout_message *layout = weave->reader->layout;
    const u64 hot = weave->reader->eval, hot_size = layout->eval_size;
    const u64 cold = layout->cold_start, cold_size = layout->cold_size;
    const u64 *from = *native;
    u64 *next = weave->next;
    size_t count = (size_t)(end - from), done = 0;
    bool is_call = false;

    while (!is_call && done != count) {
        u64 offset = from[done];

        next[done++] = offset;
        offset = (offset & ADDRESS_MASK) - hot;
        /* The cold part may end in a call that never returns. */
        is_call = unlikely(offset < hot_size) || unlikely(offset - cold <= cold_size);
    }
    *native += done;
    weave->next += done;
    return is_call;
}

/* False if some of the C frames found no room. */
static bool interleave(struct weave *weave, const u64 *leaf, const u64 *end)
{
    const u64 *native = leaf;

    while (copy_to_call(weave, &native, native + MIN(end - native, weave->full - weave->next))) {
        if (!weave->has_begun)
            begin(weave);
        if (native == leaf + 1)
            add_group_of_leaf(weave);
        else
            weave->has_gap |= !add_group(weave);
    }
    return native == end;
}

/* Where the C frames end early, the Python frames still tell most of what one wants to know. */
static __attribute__((noinline)) void add_the_rest(struct weave *weave, u64 *frames)
{
    if (!weave->has_begun)
        begin(weave);
    if (!weave->frame)
        return;
    /* A walk by frame pointers may end in garbage, and the host reads no further than that. */
    while (weave->next > frames + 1 && !is_python_frame(weave->next[-1]) &&
           !unwind_mapping_at(weave->unwinder->code, (weave->next[-1] & ADDRESS_MASK) - 1))
        weave->next--;
    weave->has_gap = true;
    for (size_t i = 0; weave->frame && i < SAMPLE_MAX_USER_DEPTH; i++)
        add_group(weave);
}

size_t python_walk(struct python_reader *reader, struct unwinder *unwinder, unwind_walk *walk,
                   u64 *frames, size_t capacity)
{
    struct weave weave = {reader, unwinder, frames, frames + capacity, .frame = 0};
    size_t count = walk(unwinder, reader->native, capacity);

    if (unlikely(!interleave(&weave, reader->native, reader->native + count))) {
        unwinder->end = STACK_CUT;
        return capacity;
    }
    if (unlikely(weave.frame || unwinder->end != STACK_WHOLE))
        add_the_rest(&weave, frames);
    if (unlikely(weave.has_gap)) {
        *guessed_state(reader) = 0; /* the thread may have entered another interpreter */
        if (unwinder->end == STACK_WHOLE)
            unwinder->end = STACK_GUESSED;
    }
    return (size_t)(weave.next - frames);
}
