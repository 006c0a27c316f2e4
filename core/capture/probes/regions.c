#include "core/capture/probes/regions.h"

#include "arch/paging.h"
#include "core/base/job_state.h"
#include "core/capture/capture.h"
#include "core/capture/counters/counters.h"
#include "core/capture/counters/tally.h"
#include "core/capture/counters/trap_cost.h"
#include "core/capture/facility.h"
#include "core/capture/probes/open_calls.h"
#include "core/link/outbox.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"
#include "lib/string.h"

struct region {
    struct region *next;
    u64 number, calls, late_ends;
    u64 tally[TALLY_COLUMNS];
};

/* A thread's stay in a region. Calls that recurse lie within it, and add nothing of their own. */
struct span {
    struct span *outer;
    struct region *region;
    size_t depth;     /* of its call, among the open ones */
    bool owes_a_call; /* it began while capture was off */
    u64 began[];
};

static struct region *regions JOB_STATE;

const struct failure *regions_attach(struct probe *probe, u64 number)
{
    struct region *region = regions;

    while (region && region->number != number)
        region = region->next;
    if (!region) {
        region = heap_alloc(sizeof(*region));
        if (!region)
            return refuse_for_memory("a region");
        region->next = regions;
        region->number = number;
        regions = region;
    }
    probe->region = region;
    return NULL;
}

/* Orders stack pointers. A signal's handler is deeper than what it interrupts, wherever it runs. */
static u64 height_of(u64 rsp, struct signal_stack signal_stack)
{
    u64 within = rsp - signal_stack.start;

    return within < signal_stack.size ? within : USER_END + rsp;
}

static bool is_inside(const struct open_calls *open, const struct region *region)
{
    const struct span *span = open ? open->spans : NULL;

    while (span && span->region != region)
        span = span->outer;
    return span != NULL;
}

/* False if there is no memory. */
static bool begin_call(struct thread *thread, const struct open_call *call, bool owes_a_call)
{
    size_t size = tally_width() * sizeof(u64);
    struct open_call *pushed = open_calls_push(&thread->open_calls);

    if (!pushed)
        return false;
    *pushed = *call;

    struct open_calls *open = thread->open_calls;
    if (is_inside(open, call->region))
        return true;

    struct span *span = heap_alloc(sizeof(*span) + size);
    if (!span)
        return false;
    *span = (struct span){open->spans, call->region, open->count, owes_a_call};
    memcpy(span->began, counters_read(thread), size);
    open->spans = span;
    return true;
}

static void end_call(struct thread *thread, bool is_late)
{
    struct open_calls *open = thread->open_calls;
    struct span *span = open->spans;
    size_t depth = open->count--;

    if (!span || span->depth != depth)
        return;

    struct region *region = span->region;
    const u64 *now = counters_read(thread);

    for (size_t i = 0; i < tally_width(); i++)
        region->tally[i] += now[i] - MIN(span->began[i], now[i]);
    region->calls += span->owes_a_call && now[TALLY_TIME] != span->began[TALLY_TIME];
    region->late_ends += is_late;
    open->spans = span->outer;
    heap_free(span);
}

/* NULL unless the innermost call returns to that height, or below it. */
static const struct open_call *call_up_to(const struct thread *thread, u64 height)
{
    struct open_call *call = open_calls_innermost(thread->open_calls);

    return call && call->height <= height ? call : NULL;
}

/* Of the calls that have reached each other by jumps, and will all end with one return. */
static bool shares_return(const struct open_calls *open, const struct open_call *call)
{
    for (size_t i = open->count; i && open->calls[i - 1].height == call->height; i--) {
        if (open->calls[i - 1].region == call->region)
            return true;
    }
    return false;
}

static void enter(struct thread *thread, const struct open_call *call)
{
    bool is_on = this_cpu()->capture->gate_open;
    const struct open_call *last = call_up_to(thread, call->height);

    for (; last && last->return_address != call->return_address;
         last = call_up_to(thread, call->height))
        end_call(thread, true);

    /* A loop may go back to the first instruction, also by way of other functions. */
    if (last && shares_return(thread->open_calls, call))
        return;
    call->region->calls += is_on;
    if (!begin_call(thread, call, !is_on))
        thread_fail(refuse_for_memory("the calls of a region"));
}

static void expect_landing(u64 address)
{
    if (!probe_sites_watch(address))
        thread_fail(refuse_for_memory("a probe"));
}

static void take_entry(struct thread *thread, const struct trap_frame *frame,
                       const struct probe *probe, u64 height)
{
    struct open_call call = {.rsp_after = frame->rsp + sizeof(u64),
                             .region = probe->region,
                             .height = height + sizeof(u64)};

    if (!get_user(&call.return_address, frame->rsp) || call.return_address >= USER_END)
        call.return_address = 0;
    if (probe->region)
        enter(thread, &call);
    if (probe->roles & BIT(PROBE_SETJMP))
        expect_landing(call.return_address);
    if (probe->roles & BIT(PROBE_SET_LANDING) && open_calls_innermost(thread->open_calls))
        expect_landing(frame->rsi);
}

bool regions_take_trap(struct trap_frame *frame, struct signal_stack signal_stack)
{
    enum probe_trap kind = frame->vector == VECTOR_BREAKPOINT ? TRAP_BY_INT3 : TRAP_BY_REGISTER;
    struct thread *thread = this_thread();
    struct site *site;

    if (!probe_sites_claim(frame, &site))
        return false;
    if (!trap_cost_refund(this_cpu(), kind)) {
        frame->rflags &= ~FLAGS_RESUME;
        if (kind == TRAP_BY_REGISTER) /* the site may lose its own before the next hit */
            breakpoint_set(RETURN_BREAKPOINT, frame->rip);
        return true;
    }

    u64 height = height_of(frame->rsp, signal_stack);
    bool is_landing = site && !site->probe->roles;

    for (const struct open_call *call = call_up_to(thread, height); call;
         call = call_up_to(thread, height))
        end_call(thread, !is_landing && call->return_address != frame->rip);
    if (site && !is_landing)
        take_entry(thread, frame, site->probe, height);
    open_calls_watch(thread->open_calls);
    probe_sites_pass(site, frame);
    return true;
}

const struct failure *regions_inherit(struct thread *child)
{
    const struct open_calls *open = regions_are_counted() ? this_thread()->open_calls : NULL;

    for (size_t i = 0; open && i < open->count; i++) {
        if (!begin_call(child, &open->calls[i], false))
            return refuse_for_memory("the calls of a region");
    }
    return NULL;
}

/* Its return address is gone from the stack. A program's entry has a small number in that place. */
static bool was_abandoned(const struct thread *thread, const struct open_call *call)
{
    u64 found;

    return call->return_address >= PAGE_SIZE &&
           copy_from_space(thread->space, &found, call->rsp_after - sizeof(u64), sizeof(found)) &&
           found != call->return_address;
}

static void end_all_calls(struct thread *thread)
{
    while (open_calls_innermost(thread->open_calls))
        end_call(thread, was_abandoned(thread, open_calls_innermost(thread->open_calls)));
}

void regions_leave_program(void)
{
    if (regions_are_counted())
        end_all_calls(this_thread());
}

static const struct failure *prepare(bool *is_used)
{
    *is_used = regions_are_counted();
    return NULL;
}

static void stop(void)
{
    list_for_each(struct thread, thread, &all_threads, in_all_threads)
        end_all_calls(thread);
}

static void finish(void)
{
    for (const struct region *region = regions; region; region = region->next) {
        u8 room[CODED_TALLY_SIZE];

        if (region->calls || region->tally[TALLY_TIME])
            outbox_describe(&region_layout, &(struct region_message){
                                                region->number, region->calls, region->late_ends,
                                                tally_encode(region->tally, room)});
    }
}

static void release(void)
{
    while (regions) {
        struct region *region = regions;

        regions = region->next;
        heap_free(region);
    }
}

const struct facility region_facility = {
    .prepare = prepare,
    .stop = stop,
    .finish = finish,
    .release = release,
};
