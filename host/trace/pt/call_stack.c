#include "host/trace/pt/call_stack.h"

#include <string.h>

#define MAX_DEPTH   (1 << 20) /* more than fits in a usual stack */
#define COLD_SUFFIX ".cold"

static bool is_kernel(u64 address)
{
    return address >= KERNEL_HALF_START;
}

/* The thread is put back as it was at each entry. */
void call_stack_announce(struct replay *replay)
{
    struct replayed_thread *thread = replay->thread;
    size_t depth = thread->stack.count;
    u64 now = thread->time;
    u16 cpu = thread->cpu;

    while (thread->announced < depth) {
        thread->stack.count = ++thread->announced;
        thread->time = thread_top(thread)->since;
        thread->cpu = thread_top(thread)->cpu;
        if (replay->visitor->enter)
            replay->visitor->enter(replay);
    }
    thread->time = now;
    thread->cpu = cpu;
}

static bool top_is_long(const struct replay *replay)
{
    u64 ticks = replay->thread->time - thread_top(replay->thread)->since;

    return trace_ticks_to_ns(replay->sites->trace, ticks) >= replay->visitor->shortest_call_ns;
}

static void pop_to(struct replay *replay, size_t depth, bool is_seen)
{
    for (struct replayed_thread *thread = replay->thread; thread->stack.count > depth;
         thread->stack.count--) {
        if (thread->announced < thread->stack.count) {
            if (!top_is_long(replay))
                continue;
            call_stack_announce(replay);
        }
        if (replay->visitor->leave)
            replay->visitor->leave(replay, is_seen);
        thread->announced--;
    }
}

static void pop(struct replay *replay)
{
    pop_to(replay, replay->thread->stack.count - 1, true);
}

void call_stack_forget(struct replay *replay)
{
    pop_to(replay, 0, false);
    replay->thread->is_whole = false;
    replay->thread->exit = STEP_LEFT;
}

static struct activation *push(struct replay *replay, const struct site *site, bool is_call)
{
    struct replayed_thread *thread = replay->thread;

    if (thread->stack.count == MAX_DEPTH)
        call_stack_forget(replay);

    struct activation *top = thread->stack.count < thread->stack.capacity
                                 ? &thread->stack.items[thread->stack.count++]
                                 : array_push(&thread->stack);

    *top = (struct activation){.function = site->function,
                               .entered_at = site->address,
                               .since = thread->time,
                               .position = thread->position,
                               .is_call = is_call,
                               .cpu = thread->cpu};
    if (!replay->visitor->shortest_call_ns)
        call_stack_announce(replay);
    return top;
}

static bool is_cold_part(const struct function *part, const struct function *whole)
{
    size_t length = strlen(whole->name);

    return !strncmp(part->name, whole->name, length) &&
           !strncmp(part->name + length, COLD_SUFFIX, strlen(COLD_SUFFIX));
}

/* As in a tail call, the function takes the place of the one on top. */
static void become(struct replay *replay, const struct site *site)
{
    struct activation *top = thread_top(replay->thread);

    if (site->function == top->function)
        return;
    if (is_cold_part(site->function, top->function)) {
        top->other_part = site->function;
        return;
    }

    struct activation replaced = *top;

    top->is_replaced = true;
    pop(replay);
    top = push(replay, site, site_is_entry(site));
    top->other_part = replaced.function;
    top->is_interrupt = replaced.is_interrupt;
}

static bool expects(const struct activation *waiting, const struct site *site)
{
    return waiting->resumes_at == site->address || waiting->setjmp_at == site->address;
}

static bool holds(const struct activation *waiting, const struct site *site)
{
    return !waiting->is_unwound && site_has_symbol(site) &&
           (waiting->function == site->function || waiting->other_part == site->function);
}

/* Pops down to the nearest of the `depth` outermost activations that fits, if there is one. */
static bool unwind(struct replay *replay, size_t depth, const struct site *site,
                   bool (*fits)(const struct activation *waiting, const struct site *site))
{
    while (depth && !fits(&replay->thread->stack.items[depth - 1], site))
        depth--;
    if (depth)
        pop_to(replay, depth, true);
    return depth;
}

/* In the middle of a function: after longjmp, at a landing pad, or in code that two share. */
static void land(struct replay *replay, const struct site *site)
{
    size_t depth = replay->thread->stack.count;

    if (!depth) {
        replay->thread->is_whole = false;
        push(replay, site, false);
        return;
    }
    if (!holds(thread_top(replay->thread), site) && !unwind(replay, depth - 1, site, expects))
        unwind(replay, depth - 1, site, holds);
    become(replay, site);
}

static bool caller_resumes_at(const struct replayed_thread *thread, u64 address)
{
    return thread->stack.count > 1 && thread_top(thread)[-1].resumes_at == address;
}

static void take_return(struct replay *replay, const struct site *site)
{
    struct replayed_thread *thread = replay->thread;

    if (likely(caller_resumes_at(thread, site->address))) {
        pop(replay);
    } else if (site_ends_signal(site)) {
        pop(replay);
        push(replay, site, false)->is_ending_signal = true;
    } else if (!unwind(replay, thread->stack.count - 1, site, expects)) {
        pop(replay);
        land(replay, site);
    }
}

static void take_jump(struct replay *replay, const struct site *site)
{
    struct replayed_thread *thread = replay->thread;
    const struct activation *top = thread_top(thread);

    if (top->is_interrupt && caller_resumes_at(thread, site->address))
        pop(replay);
    else if (site->function == top->function)
        return;
    else if (site_is_entry(site) || thread->exit < STEP_JUMP)
        become(replay, site);
    else
        land(replay, site);
}

static u64 address_after_last(struct replay *replay)
{
    const struct replayed_thread *thread = replay->thread;

    return thread->exit == STEP_INTERRUPTED ? thread->last : replay_after_last(replay);
}

static void take_call(struct replay *replay, const struct site *site, u64 returns_to)
{
    struct activation *caller = thread_top(replay->thread);

    if (unlikely(site->role == ROLE_RETPOLINE_TAIL)) {
        caller->is_in_retpoline = true;
        return;
    }
    if (unlikely(site->role == ROLE_RETPOLINE)) {
        caller->after_retpoline = returns_to;
        return;
    }
    caller->resumes_at = returns_to;
    if (site->role == ROLE_SETJMP)
        caller->setjmp_at = caller->resumes_at;
    caller->is_unwound = site->role == ROLE_RESUME_UNWINDING;
    /* A call of the next instruction only reads its address, unless a function starts there. */
    if (site->address != caller->resumes_at || site_is_entry(site))
        push(replay, site, true);
}

static bool is_leaving_retpoline(const struct replayed_thread *thread)
{
    return thread->exit == STEP_RETURN && thread_top(thread)->is_in_retpoline;
}

/* Returns where the call that it made returns to; 0 if it stood for a jump or a return. */
static u64 end_retpoline(struct activation *top)
{
    u64 returns_to = top->after_retpoline;

    top->is_in_retpoline = false;
    top->after_retpoline = 0;
    return returns_to;
}

/* A retpoline's own calls enter no function, and its return is the branch that it stands for. */
static void leave_retpoline(struct replay *replay, const struct site *site)
{
    u64 returns_to = end_retpoline(thread_top(replay->thread));

    if (returns_to)
        take_call(replay, site, returns_to);
    else if (caller_resumes_at(replay->thread, site->address) || site_ends_signal(site))
        take_return(replay, site);
    else
        take_jump(replay, site);
}

static void leave_kernel(struct replay *replay)
{
    const struct replayed_thread *thread = replay->thread;
    size_t depth = thread->stack.count;

    while (depth && is_kernel(thread->stack.items[depth - 1].entered_at))
        depth--;
    pop_to(replay, depth, true);
}

/* From the kernel or from outside the filter: to where it left off, or to a new function. */
static void come_back(struct replay *replay, const struct site *site)
{
    struct replayed_thread *thread = replay->thread;

    if (!is_kernel(site->address)) {
        leave_kernel(replay);
        if (thread->stack.count && thread_top(thread)->is_ending_signal &&
            thread_top(thread)->resumes_at != site->address)
            pop(replay);
    }
    if (thread->stack.count && thread_top(thread)->resumes_at == site->address)
        return;
    if (!thread->stack.count || site_is_entry(site) ||
        is_kernel(site->address) != is_kernel(thread_top(thread)->entered_at))
        push(replay, site, site_is_entry(site));
    else
        land(replay, site);
}

void call_stack_arrive(struct replay *replay, u64 address)
{
    struct replayed_thread *thread = replay->thread;
    struct site site = *site_at(replay->sites, address);
    bool was_in_kernel = is_kernel(thread->last), is_in_kernel = is_kernel(address);

    if (thread->exit == STEP_LEFT || !thread->stack.count || (was_in_kernel && !is_in_kernel)) {
        come_back(replay, &site);
    } else if (is_in_kernel && (!was_in_kernel || thread->exit == STEP_INTERRUPTED)) {
        thread_top(thread)->resumes_at = address_after_last(replay);
        push(replay, &site, true)->is_interrupt = true;
    } else if (thread->exit == STEP_CALL) {
        take_call(replay, &site, address_after_last(replay));
    } else if (unlikely(is_leaving_retpoline(thread))) {
        leave_retpoline(replay, &site);
    } else if (thread->exit == STEP_RETURN) {
        take_return(replay, &site);
    } else {
        take_jump(replay, &site);
    }
}

void call_stack_depart(struct replay *replay)
{
    struct replayed_thread *thread = replay->thread;

    if (!thread->stack.count || thread->exit == STEP_LEFT)
        return;
    if (thread->exit == STEP_FAR && is_kernel(thread->last))
        leave_kernel(replay);
    else if (is_leaving_retpoline(thread) && thread_top(thread)->after_retpoline)
        thread_top(thread)->resumes_at = end_retpoline(thread_top(thread));
    else if (thread->exit == STEP_RETURN || thread->exit == STEP_JUMP)
        pop(replay);
    else
        thread_top(thread)->resumes_at = address_after_last(replay);
}
