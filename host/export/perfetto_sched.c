#include "host/export/perfetto_sched.h"

#include "host/export/protobuf.h"

#define NORMAL_PRIORITY 120

/* Field numbers, from Perfetto's protos/perfetto/trace/ftrace/. */
enum {
    PACKET_FTRACE = 1,
    BUNDLE_CPU = 1,
    BUNDLE_EVENT = 2,
};
enum {
    FTRACE_TIME = 1,
    FTRACE_THREAD = 2,
    FTRACE_SWITCH = 4,
    FTRACE_WAKING = 20,
};

/* A task is three fields in a row: its name, its id and its priority. */
enum {
    SWITCH_PREVIOUS = 1,
    SWITCH_STATE = 4,
    SWITCH_NEXT = 5,
    WAKING_TASK = 1,
    WAKING_SUCCESS = 4,
    WAKING_CPU = 5,
};

static void put_task(struct buffer *message, const struct trace *trace, unsigned field, u32 thread)
{
    proto_text(message, field, thread ? trace_thread_name(trace, thread, UINT64_MAX) : "swapper");
    proto_number(message, field + 1, thread);
    proto_number(message, field + 2, NORMAL_PRIORITY);
}

/* It frees `details`. */
static void write_event(struct perfetto *perfetto, struct sched_moment when, unsigned field,
                        struct buffer *details)
{
    struct buffer bundle = {0};

    proto_number(&bundle, BUNDLE_CPU, when.cpu);

    size_t event = proto_begin(&bundle, BUNDLE_EVENT);
    proto_number(&bundle, FTRACE_TIME, when.ns);
    proto_number(&bundle, FTRACE_THREAD, when.thread);
    proto_bytes(&bundle, field, bytes_of_buffer(details));
    proto_end(&bundle, event);
    perfetto_packet(perfetto, PACKET_FTRACE, bytes_of_buffer(&bundle));
    free(bundle.data);
    free(details->data);
}

void perfetto_switch(struct perfetto *perfetto, struct sched_moment when, enum task_state state,
                     u32 next)
{
    struct buffer details = {0};

    put_task(&details, perfetto->trace, SWITCH_PREVIOUS, when.thread);
    proto_number(&details, SWITCH_STATE, state);
    put_task(&details, perfetto->trace, SWITCH_NEXT, next);
    write_event(perfetto, when, FTRACE_SWITCH, &details);
}

void perfetto_waking(struct perfetto *perfetto, struct sched_moment when, u32 woken, u16 its_cpu)
{
    struct buffer details = {0};

    put_task(&details, perfetto->trace, WAKING_TASK, woken);
    proto_number(&details, WAKING_SUCCESS, true);
    proto_number(&details, WAKING_CPU, its_cpu);
    write_event(perfetto, when, FTRACE_WAKING, &details);
}
