#include "host/trace/processes.h"

#include <string.h>

#include "host/trace/trace.h"
#include "host/util/sort.h"

#define LONGEST_THREAD_NAME 15

struct trace_process *trace_process(const struct trace *trace, u64 id)
{
    return map_get(&trace->processes_by_id, id, 0).pointer;
}

struct trace_process *process_with_id(struct trace *trace, u32 id)
{
    union map_value *slot = map_slot(&trace->processes_by_id, id, 0);

    if (!slot->pointer) {
        struct trace_process *process = slot->pointer = pool_alloc(&trace->pool, sizeof(*process));

        process->id = id;
        *array_push(&trace->processes) = process;
    }
    return slot->pointer;
}

struct trace_process *trace_first_process(struct trace *trace)
{
    return process_with_id(trace, FIRST_PROCESS_ID);
}

static void take_end(struct trace *trace, struct trace_process *process,
                     const struct process_message *message)
{
    process->has_end = true;
    process->end = (struct exit_message){
        .time = message->time,
        .cause = message->change == PROCESS_EXITED ? CAUSE_EXITED : CAUSE_SIGNALLED,
        .code = message->code,
        .thread = message->thread ? message->thread : message->process,
        .fault_address = message->fault_address,
        .stack_end = message->stack_end,
        .stack = pool_bytes(&trace->pool, message->stack),
        .reason = pool_bytes(&trace->pool, message->reason),
    };
}

bool processes_take(struct trace *trace, const struct process_message *message)
{
    if (message->process > UINT32_MAX || message->parent >= message->process)
        return false;

    struct trace_process *process = process_with_id(trace, (u32)message->process);

    trace->names_processes = true;
    if (message->parent && (!process->parent || message->change == PROCESS_FORKED))
        process->parent = (u32)message->parent;
    if (message->change == PROCESS_FORKED)
        process->born = message->time;
    else if (message->change == PROCESS_EXECED)
        *array_insert(&process->execs, count_since(&process->execs, message->time)) =
            (struct process_exec){message->time, trace_quote_command(trace, message->command)};
    else if (message->change == PROCESS_EXITED || message->change == PROCESS_SIGNALLED)
        take_end(trace, process, message);
    return true;
}

static bool is_dynamic_loader(const struct object *file)
{
    return !strncmp(file->name, "ld-", strlen("ld-")) && strstr(file->name, ".so");
}

void processes_note_mapping(const struct mapping *mapping)
{
    const struct mapping *known = mapping->space->executable;

    if (mapping->space->original || mapping->kind != MAPPING_FILE ||
        !(mapping->access & MAPPING_EXECUTE) || is_dynamic_loader(mapping->object) ||
        (known && known->time <= mapping->time))
        return;
    if (known)
        known->object->times_run--;
    mapping->object->times_run++;
    mapping->space->executable = mapping;
}

static int compare_ids(const void *first, const void *second)
{
    return order_of((*(struct trace_process *const *)first)->id,
                    (*(struct trace_process *const *)second)->id);
}

process_list trace_processes_by_id(const struct trace *trace)
{
    process_list list = {0};

    for (size_t i = 0; i < trace->processes.count; i++)
        *array_push(&list) = trace->processes.items[i];
    array_sort(&list, compare_ids);
    return list;
}

const struct exit_message *process_end(const struct trace *trace,
                                       const struct trace_process *process)
{
    if (process->id == FIRST_PROCESS_ID)
        return trace->has_exit ? &trace->exit : NULL;
    return process->has_end ? &process->end : NULL;
}

/* NULL if it has its parent's. */
static const char *own_command(struct trace *trace, const struct trace_process *process, u64 time)
{
    size_t count = process ? count_since(&process->execs, time) : 0;

    if (count)
        return process->execs.items[count - 1].command;
    if (process && process->id == FIRST_PROCESS_ID)
        return trace_command(trace);
    return process && process->born ? process->command_at_birth : "[unknown]";
}

const char *process_command(struct trace *trace, struct trace_process *process, u64 time)
{
    const char *command = own_command(trace, process, time);

    if (command)
        return command;
    for (const struct trace_process *heir = process; !command;) {
        const struct trace_process *parent = trace_process(trace, heir->parent);

        command = own_command(trace, parent, heir->born);
        heir = parent;
    }
    process->command_at_birth = command;
    return command;
}

/* A thread's name is cut short, and where the file's goes on from it, that is the whole name. */
const char *space_program_name(const struct space *space)
{
    const struct space *root = space ? space->root : NULL;

    if (!root || !root->name)
        return "[unnamed]";
    if (root->executable && strlen(root->name) == LONGEST_THREAD_NAME &&
        !strncmp(root->executable->object->name, root->name, LONGEST_THREAD_NAME))
        return root->executable->object->name;
    return root->name;
}

const char *trace_process_name(const struct trace *trace, u64 id)
{
    const struct trace_process *process = trace_process(trace, id);

    return space_program_name(process ? process->last_space : NULL);
}

const char *trace_program_name(const struct trace *trace, u64 thread, u64 time)
{
    return thread ? space_program_name(trace_space_of(trace, thread, time)) : "[idle]";
}

bool trace_has_several_programs(const struct trace *trace)
{
    const struct space *first = NULL;

    for (size_t i = 0; i < trace->spaces.all.count; i++) {
        const struct space *space = trace->spaces.all.items[i];

        if (!space->name || !space->executable)
            continue;
        first = first ? first : space;
        if (space->name != first->name || space->executable->object != first->executable->object)
            return true;
    }
    return false;
}

struct object *trace_program(const struct trace *trace)
{
    const struct space *first = NULL;

    for (size_t i = 0; i < trace->spaces.all.count; i++) {
        const struct space *space = trace->spaces.all.items[i];

        if (space->executable && (!first || space->id < first->id))
            first = space;
    }
    return first ? first->executable->object : NULL;
}

void processes_release(struct trace *trace)
{
    for (size_t i = 0; i < trace->processes.count; i++)
        free(trace->processes.items[i]->execs.items);
    free(trace->processes.items);
    free(trace->processes_by_id.entries);
}
