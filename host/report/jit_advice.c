#include "host/report/jit_advice.h"

#include <fnmatch.h>

#include "host/trace/samples.h"
#include "host/util/text.h"

#define HOT_PERCENT 5

struct runtime {
    const char *files; /* a pattern for the name of its program or library */
    const char *remedy;
};

static const struct runtime runtimes[] = {
    {"@(node|nodejs|libnode.so*)",
     "run node with --perf-basic-prof --interpreted-frames-native-stack, or with --perf-prof for "
     "lines and PT"},
    {"libjvm.so", "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
                  "-XX:+PreserveFramePointer, and let it exit"},
    {"?(lib)luajit*", "build LuaJIT with -DLUAJIT_USE_PERFTOOLS, or load perf_map.lua from "
                      "baretrace's examples with -l perf_map"},
    {"libcoreclr.so", "set DOTNET_PerfMapEnabled=1"},
    {"beam.smp", "run erl with +JPperf true"},
    {"?(lib)ruby*", "run ruby with --yjit-perf"},
    {"?(lib)php*", "run php with -d opcache.jit_debug=16"},
    {"deno", "run deno with --v8-flags=--perf-basic-prof"},
    {"libjulia*", "set ENABLE_JITPROFILING=1"},
    {"wasmtime", "run wasmtime with --profile=perfmap"},
    {"*", "have the program write /tmp/perf-PID.map or a jitdump"},
};

#define RUNTIME_COUNT ARRAY_SIZE(runtimes)

struct census {
    struct trace *trace;
    const struct trace_event *event;
    struct map runtimes; /* by space: a place in `runtimes`, plus 1 */
    u64 total, unnamed[RUNTIME_COUNT];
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

static void count_sample(void *context, const struct trace_sample *sample)
{
    struct census *census = context;
    const struct trace_event *event = &census->trace->events[sample->event];
    bool is_unnamed = false;

    if (census->event ? event != census->event : !event_is_profile(event))
        return;
    census->total++;
    for (size_t i = 0; i < sample->stack.depth; i++)
        is_unnamed |= is_anonymous(sample->stack.places[i]->object);
    if (!is_unnamed)
        return;

    const struct space *space =
        trace_space_of(census->trace, sample->thread, latest_time_of_sample(sample->time));
    union map_value *runtime = map_slot(&census->runtimes, (uintptr_t)space, 0);

    if (!runtime->number)
        runtime->number = find_runtime(space) + 1;
    census->unnamed[runtime->number - 1]++;
}

static void list_remedies(struct trace *trace, const struct trace_event *event, sentences *advice)
{
    struct census census = {.trace = trace, .event = event};

    trace_each_sample(trace, count_sample, &census);
    for (size_t i = 0; i < RUNTIME_COUNT; i++) {
        double share = percent(census.unnamed[i], census.total);

        if (share >= HOT_PERCENT)
            *array_push(advice) = pool_printf(
                &trace->pool, "%.0f%% of the stacks hold generated code that has no name; %s",
                share, runtimes[i].remedy);
    }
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
