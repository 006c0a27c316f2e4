#include "host/report/jit_advice.h"

#include <fnmatch.h>
#include <string.h>

#include "host/trace/jit/java.h"
#include "host/trace/samples.h"
#include "host/util/text.h"

#define HOT_PERCENT 5

struct runtime {
    const char *files; /* a pattern for the name of its program or library */
    const char *for_names;
    const char *keeps_frames, *keeps_code; /* flags, if it has and needs them */
};

static const struct runtime runtimes[] = {
    {.files = "@(node|nodejs|libnode.so*)",
     .for_names = "run node with --perf-basic-prof --interpreted-frames-native-stack, or with "
                  "--perf-prof for lines and PT"},
    {.files = "libjvm.so",
     .for_names = "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
                  "-XX:+PreserveFramePointer -XX:-MethodFlushing, and let it exit",
     .keeps_frames = JAVA_FRAME_POINTER_FLAG,
     .keeps_code = "-XX:-MethodFlushing"},
    {.files = "?(lib)luajit*",
     .for_names = "run luajit with -l perf_map, which is among baretrace's examples"},
    {.files = "libcoreclr.so", .for_names = "set DOTNET_PerfMapEnabled=1"},
    {.files = "beam.smp", .for_names = "run erl with +JPperf true"},
    {.files = "deno", .for_names = "run deno with --v8-flags=--perf-basic-prof"},
    {.files = "*", .for_names = "have the program write /tmp/perf-PID.map or a jitdump"},
};

#define RUNTIME_COUNT ARRAY_SIZE(runtimes)

/* Counts of stacks. */
struct tally {
    u64 unnamed, named, named_late;
};

struct census {
    struct trace *trace;
    const struct trace_event *event;
    struct map runtimes; /* by space: a place in `runtimes`, plus 1 */
    u64 total;
    struct tally tallies[RUNTIME_COUNT];
};

/* Memory with no file, or a file such as a memfd that was filled with bare instructions. */
static bool is_anonymous(const struct object *object)
{
    static const struct content_hash none;

    if (object->kind == OBJECT_FILE)
        return !memcmp(&object->key, &none, sizeof(none)) && strstr(object->path, "/memfd:");
    return object->kind == OBJECT_MEMORY && strcmp(object->name, "[unknown]") != 0;
}

static bool has_anonymous_code(const struct trace *trace)
{
    for (size_t i = 0; i < trace->spaces.mappings.count; i++) {
        const struct mapping *mapping = trace->spaces.mappings.items[i];

        if (mapping->access & MAPPING_EXECUTE && is_anonymous(mapping->object))
            return true;
    }
    return false;
}

static size_t find_runtime(const struct space *space)
{
    size_t found = RUNTIME_COUNT - 1;

    for (; space; space = space->elder) {
        for (size_t i = 0; i < space->own.all.count; i++) {
            const struct object *object = space->own.all.items[i]->object;

            for (size_t each = 0; object->kind == OBJECT_FILE && each < found; each++) {
                if (!fnmatch(runtimes[each].files, object->name, FNM_EXTMATCH))
                    found = each;
            }
        }
    }
    return found;
}

static struct tally *tally_for(struct census *census, const struct trace_sample *sample)
{
    const struct space *space =
        trace_space_of(census->trace, sample->thread, latest_time_of_sample(sample->time));
    union map_value *runtime = map_slot(&census->runtimes, (uintptr_t)space, 0);

    if (!runtime->number)
        runtime->number = find_runtime(space) + 1;
    return &census->tallies[runtime->number - 1];
}

static void count_sample(void *context, const struct trace_sample *sample)
{
    struct census *census = context;
    const struct trace_event *event = &census->trace->events[sample->event];
    const struct stack *stack = &sample->stack;
    bool has_unnamed = false, has_named = false, has_late = false;

    if (census->event ? event != census->event : !event_is_profile(event))
        return;
    census->total++;
    for (size_t i = 0; i < stack->depth; i++) {
        const struct object *object = stack->places[i]->object;
        const struct jit_code *code = object->code;

        has_unnamed |= is_anonymous(object);
        has_named |= code != NULL;
        has_late |= code && !code->bytes.size && code->time > latest_time_of_sample(sample->time);
    }
    if (!has_unnamed && !has_named)
        return;

    struct tally *tally = tally_for(census, sample);

    tally->unnamed += has_unnamed;
    tally->named += has_named;
    tally->named_late += has_late;
}

static bool some_command_has(struct trace *trace, const char *flag)
{
    for (size_t i = 0; i < trace->processes.count; i++) {
        if (strstr(process_command(trace, trace->processes.items[i], UINT64_MAX), flag))
            return true;
    }
    return false;
}

static void advise(const struct census *census, const struct runtime *runtime,
                   const struct tally *tally, sentences *advice)
{
    struct trace *trace = census->trace;
    double unnamed = percent(tally->unnamed, census->total);
    double named = percent(tally->named, census->total);
    double late = percent(tally->named_late, census->total);

    if (unnamed >= HOT_PERCENT)
        *array_push(advice) = pool_printf(
            &trace->pool, "%.0f%% of the stacks hold generated code that has no name; %s", unnamed,
            trace->run.sends_jit_data
                ? runtime->for_names
                : "the kernel that ran it is too old to read perf maps and jitdumps");
    if (named >= HOT_PERCENT && runtime->keeps_frames &&
        !some_command_has(trace, runtime->keeps_frames))
        *array_push(advice) = pool_printf(
            &trace->pool, "%.0f%% of the stacks may lack frames, unless the runtime had %s", named,
            runtime->keeps_frames);
    if (late >= HOT_PERCENT &&
        !(runtime->keeps_code && some_command_has(trace, runtime->keeps_code)))
        *array_push(advice) = pool_printf(
            &trace->pool,
            "%.0f%% of the stacks have names that a perf map gave only later, which are wrong "
            "if the code had been replaced by then%s%s",
            late, runtime->keeps_code ? "; add " : "", runtime->keeps_code ?: "");
}

static void list_remedies(struct trace *trace, const struct trace_event *event, sentences *advice)
{
    struct census census = {.trace = trace, .event = event};

    trace_each_sample(trace, count_sample, &census);
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        advise(&census, &runtimes[i], &census.tallies[i], advice);
    free(census.runtimes.entries);
}

void list_jit_advice(struct trace *trace, const struct trace_event *event, sentences *advice)
{
    const struct jit_names *jit = &trace->jit;

    if (trace->path && has_anonymous_code(trace))
        list_remedies(trace, event, advice);
    if (jit->unread_lines)
        *array_push(advice) = pool_printf(
            &trace->pool, "passed over %s line%s of perf maps, not of the form START SIZE NAME",
            grouped(jit->unread_lines).text, plural(jit->unread_lines));
    if (jit->unread_bytes)
        *array_push(advice) =
            pool_printf(&trace->pool, "passed over %s byte%s of jitdumps, in no whole record",
                        grouped(jit->unread_bytes).text, plural(jit->unread_bytes));
}
