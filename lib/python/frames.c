/*
 * A thread's Python frames are one list, from the innermost. One call of the interpreter runs a
 * group of them, since Python calls Python with no C frame; the outermost of each group is marked.
 */
#include "lib/python/frames.h"

#define MOST_STATES_SEARCHED 4096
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
    struct unwind_shortcut rule = unwind_rule_at(unwinder, unwinder->ip)->shortcut;
    u64 base =
        rule.base == UNWIND_SHORTCUT_FROM_SP ? unwinder->sp : unwinder->registers[UNWIND_RBP];

    return rule.base == UNWIND_SHORTCUT_NONE ||
           address - unwinder->sp < base + rule.cfa_offset - unwinder->sp;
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

/* The frames that can be read with no lookup: those from `start` up to `start + last`. */
struct window {
    u64 start, last;
    const u8 *data; /* NULL if the frame is not present */
};

static ALWAYS_INLINE struct window window_on(const struct weave *weave, u64 frame)
{
    const u64 last = UNWIND_PAGE_SIZE - PYTHON_FRAME_SIZE,
              page = align_down(frame, UNWIND_PAGE_SIZE);
    u8 *copy = weave->reader->frame_copy;

    if (likely(frame - page <= last))
        return (struct window){page, last, unwind_page(weave->unwinder, page)};
    return (struct window){
        frame, 0, unwind_read(weave->unwinder, frame, copy, PYTHON_FRAME_SIZE) ? copy : NULL};
}

/* Returns the address of the group's marked frame, or 0 if it did not get there. */
static ALWAYS_INLINE u64 add_frames(struct weave *weave, bool entry_is_shim)
{
    struct python_codes *codes = &weave->reader->codes;
    const struct python_layout_message *layout = weave->reader->layout;
    const u64 generation = weave->unwinder->page_generation;
    u64 frame = weave->frame, checked_file = weave->checked_file, entry = 0;
    u64 *next = weave->next;

    for (struct window window = window_on(weave, frame); window.data;) {
        const u8 *data = window.data + (frame - window.start);
        bool is_entry = data[layout->frame_mark] == (u8)layout->entry_mark;

        if (!entry_is_shim || likely(!is_entry)) {
            u64 address = word_at(data + layout->frame_code);
            const struct python_code *code =
                python_code_cached(codes, address, generation, checked_file);

            if (unlikely(!code))
                code = python_code_fetch(codes, weave->unwinder, layout, address);
            if (unlikely(!code || next == weave->full))
                break;
            checked_file = code->file;
            *next++ = code->frame | ((word_at(data + layout->frame_instruction) - code->origin) &
                                     PYTHON_POSITION_MASK);
        }
        if (unlikely(is_entry)) {
            entry = frame;
            frame = word_at(data + layout->frame_previous);
            break;
        }
        frame = word_at(data + layout->frame_previous);
        if (unlikely(frame - window.start > window.last))
            window = window_on(weave, frame);
    }
    weave->frame = entry ? frame : 0;
    weave->checked_file = checked_file;
    weave->next = next;
    return entry;
}

static __attribute__((noinline)) u64 add_group(struct weave *weave)
{
    return weave->reader->layout->entry_is_shim ? add_frames(weave, true)
                                                : add_frames(weave, false);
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

/* Returns how many of the C frames found room. */
static size_t interleave(struct weave *weave, size_t count)
{
    const struct python_reader *reader = weave->reader;
    const struct python_layout_message *layout = reader->layout;
    const u64 hot = reader->eval, cold = hot + layout->cold_start;
    const u64 *native = reader->native;
    size_t done = 0;

    for (size_t end = count; done < end;) {
        u64 address = native[done] & ADDRESS_MASK;

        *weave->next++ = native[done++];
        if (likely(address - hot >= layout->eval_size && address - cold > layout->cold_size))
            continue;
        if (!weave->has_begun)
            begin(weave);
        if (done == 1)
            add_group_of_leaf(weave);
        else
            weave->has_gap |= !add_group(weave);
        end = MIN(count, done + (size_t)(weave->full - weave->next));
    }
    return done;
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

    if (unlikely(interleave(&weave, count) < count)) {
        unwinder->end = STACK_CUT;
        return capacity;
    }
    if (unlikely(weave.frame || unwinder->end != STACK_WHOLE))
        add_the_rest(&weave, frames);
    if (unlikely(weave.has_gap)) {
        *guessed_state(reader) = 0; /* the thread may have entered another interpreter */
        if (unwinder->end == STACK_WHOLE)
            unwinder->end = STACK_BAD_FRAME;
    }
    return (size_t)(weave.next - frames);
}
