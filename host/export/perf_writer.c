#include "host/export/perf_writer.h"

#include <stdlib.h>

#include "host/report/phrases.h"
#include "host/util/output.h"
#include "lib/string.h"

#define ATTR_SIZE         PERF_ATTR_SIZE_VER6 /* perf refuses one that is newer than itself */
#define HAS_BUILD_ID_SIZE 0x8000
#define HOST_MACHINE      UINT32_MAX

enum feature {
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST_NAME = 3,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_CPU_NAME = 8,
    FEATURE_CPUID = 9,
    FEATURE_MEMORY = 10,
    FEATURE_COMMAND = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_BRANCH_STACK = 15,
    FEATURE_PMU_NAMES = 16,
    FEATURE_AUXTRACE = 18,
    FEATURE_PMU_CAPABILITIES = 31,
    FEATURE_END,
};

struct section {
    u64 offset, size;
};

struct file_header {
    char magic[8];
    u64 size, attr_size;
    struct section attrs, data, event_types;
    u64 features[4];
};

void perf_put_u64(struct buffer *out, u64 value)
{
    buffer_append(out, &value, sizeof(value));
}

void perf_put_u32(struct buffer *out, u32 value)
{
    buffer_append(out, &value, sizeof(value));
}

static size_t padded_size(const char *text)
{
    return align_up(strlen(text) + 1, sizeof(u64));
}

void perf_put_text(struct buffer *out, const char *text)
{
    strncpy((char *)buffer_extend(out, padded_size(text)), text, padded_size(text));
}

u64 perf_time(const struct trace *trace, u64 time)
{
    return MAX(trace_ns(trace, time), PERF_START_NS);
}

struct perf_writer perf_writer_open(FILE *out, struct trace *trace)
{
    fwrite(&(struct file_header){0}, sizeof(struct file_header), 1, out);
    return (struct perf_writer){.out = out, .trace = trace};
}

u64 perf_add_event(struct perf_writer *writer, const struct perf_event_attr *attr, const char *name)
{
    struct perf_event *event = array_push(&writer->events);

    *event = (struct perf_event){*attr, name};
    event->attr.size = ATTR_SIZE;
    event->attr.sample_type |= PERF_COMMON_SAMPLE_TYPE;
    event->attr.sample_id_all = true;
    return writer->events.count;
}

static size_t begin_record(struct buffer *out, u32 type, u16 misc)
{
    buffer_append(out, &(struct perf_event_header){type, misc, 0},
                  sizeof(struct perf_event_header));
    return out->size - sizeof(struct perf_event_header);
}

static void set_record_size(struct buffer *out, size_t start)
{
    u16 size = (u16)(out->size - start);

    memcpy(out->data + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
}

void perf_begin_record(struct perf_writer *writer, u32 type, u16 misc)
{
    writer->record.size = 0;
    begin_record(&writer->record, type, misc);
}

void perf_end_record(struct perf_writer *writer)
{
    set_record_size(&writer->record, 0);
    fwrite(writer->record.data, 1, writer->record.size, writer->out);
}

void perf_end_record_from(struct perf_writer *writer, const struct perf_origin *origin)
{
    perf_put_u32(&writer->record, trace_process_or_thread(writer->trace, origin->thread));
    perf_put_u32(&writer->record, origin->thread);
    perf_put_u64(&writer->record, origin->ns);
    perf_put_u64(&writer->record, origin->cpu);
    perf_put_u64(&writer->record, origin->event_id);
    perf_end_record(writer);
}

static void put_sized_text(struct buffer *out, const char *text)
{
    perf_put_u32(out, (u32)padded_size(text));
    perf_put_text(out, text);
}

static void put_build_ids(const struct perf_writer *writer, struct buffer *out)
{
    for (size_t i = 0; i < writer->files.count; i++) {
        const struct perf_file *file = &writer->files.items[i];
        u8 id[PERF_BUILD_ID_SIZE + sizeof(u32)] = {0};

        if (!file->build_id.size || file->build_id.size > PERF_BUILD_ID_SIZE)
            continue;

        size_t start = begin_record(out, 0, HAS_BUILD_ID_SIZE | PERF_RECORD_MISC_USER);
        memcpy(id, file->build_id.data, file->build_id.size);
        id[PERF_BUILD_ID_SIZE] = (u8)file->build_id.size;
        perf_put_u32(out, HOST_MACHINE);
        buffer_append(out, id, sizeof(id));
        perf_put_text(out, file->path);
        set_record_size(out, start);
    }
}

static void put_host_name(const struct perf_writer *writer, struct buffer *out)
{
    put_sized_text(out, pool_printf(&writer->trace->pool, "baretrace %s", writer->trace->machine));
}

static void put_architecture(const struct perf_writer *writer, struct buffer *out)
{
    (void)writer;
    put_sized_text(out, "x86_64");
}

static void put_cpu_count(const struct perf_writer *writer, struct buffer *out)
{
    u32 count = (u32)MAX(writer->trace->run.cpu_count, 1);

    perf_put_u32(out, count); /* available */
    perf_put_u32(out, count); /* online */
}

static void put_cpu_name(const struct perf_writer *writer, struct buffer *out)
{
    put_sized_text(out, phrase_for_processor(writer->trace));
}

/* perf decodes PT and IBS by this. */
static void put_cpuid(const struct perf_writer *writer, struct buffer *out)
{
    static const char *const vendors[] = {
        [VENDOR_OTHER] = "Unknown", [VENDOR_INTEL] = "GenuineIntel", [VENDOR_AMD] = "AuthenticAMD"};
    struct trace *trace = writer->trace;
    struct cpu_identity cpu =
        trace->cpus[0] ? cpuid_identity(&trace->cpus[0]->cpuid) : (struct cpu_identity){0};

    put_sized_text(out, pool_printf(&trace->pool, "%s,%u,%u,%u", vendors[cpu.vendor], cpu.family,
                                    cpu.model, cpu.stepping));
}

static void put_memory(const struct perf_writer *writer, struct buffer *out)
{
    perf_put_u64(out, writer->trace->run.memory_size / KIB);
}

static void put_command(const struct perf_writer *writer, struct buffer *out)
{
    perf_put_u32(out, 1);
    put_sized_text(out, pool_printf(&writer->trace->pool, "baretrace record -- %s",
                                    trace_command(writer->trace)));
}

static void put_event_names(const struct perf_writer *writer, struct buffer *out)
{
    perf_put_u32(out, (u32)writer->events.count);
    perf_put_u32(out, ATTR_SIZE);
    for (size_t i = 0; i < writer->events.count; i++) {
        buffer_append(out, &writer->events.items[i].attr, ATTR_SIZE);
        perf_put_u32(out, 1);
        put_sized_text(out, writer->events.items[i].name);
        perf_put_u64(out, i + 1);
    }
}

/* Its presence has perf report show branches. */
static void put_nothing(const struct perf_writer *writer, struct buffer *out)
{
    (void)writer, (void)out;
}

static void put_pmu_names(const struct perf_writer *writer, struct buffer *out)
{
    perf_put_u32(out, (u32)writer->pmus.count);
    for (size_t i = 0; i < writer->pmus.count; i++) {
        perf_put_u32(out, writer->pmus.items[i].type);
        put_sized_text(out, writer->pmus.items[i].name);
    }
}

/* An empty index. Without the section, perf script refuses fields such as a branch's target. */
static void put_auxtrace_index(const struct perf_writer *writer, struct buffer *out)
{
    (void)writer;
    perf_put_u64(out, 0);
}

static void put_pmu_capabilities(const struct perf_writer *writer, struct buffer *out)
{
    u32 count = 0;

    for (size_t i = 0; i < writer->pmus.count; i++)
        count += writer->pmus.items[i].capability != NULL;
    perf_put_u32(out, count);
    for (size_t i = 0; i < writer->pmus.count; i++) {
        if (!writer->pmus.items[i].capability)
            continue;
        perf_put_u32(out, 1);
        put_sized_text(out, writer->pmus.items[i].capability);
        put_sized_text(out, "1");
        put_sized_text(out, writer->pmus.items[i].name);
    }
}

static void (*const feature_writers[FEATURE_END])(const struct perf_writer *, struct buffer *) = {
    [FEATURE_BUILD_IDS] = put_build_ids,
    [FEATURE_HOST_NAME] = put_host_name,
    [FEATURE_ARCHITECTURE] = put_architecture,
    [FEATURE_CPU_COUNT] = put_cpu_count,
    [FEATURE_CPU_NAME] = put_cpu_name,
    [FEATURE_CPUID] = put_cpuid,
    [FEATURE_MEMORY] = put_memory,
    [FEATURE_COMMAND] = put_command,
    [FEATURE_EVENT_NAMES] = put_event_names,
    [FEATURE_BRANCH_STACK] = put_nothing,
    [FEATURE_PMU_NAMES] = put_pmu_names,
    [FEATURE_AUXTRACE] = put_auxtrace_index,
    [FEATURE_PMU_CAPABILITIES] = put_pmu_capabilities,
};

static bool has_feature(const struct perf_writer *writer, size_t feature)
{
    if (feature == FEATURE_BRANCH_STACK)
        return writer->events.items[0].attr.sample_type & PERF_SAMPLE_BRANCH_STACK;
    return feature_writers[feature] && (feature != FEATURE_AUXTRACE || writer->has_auxtrace);
}

/* A table of sections, then their content. `tail` will lie at `base` in the file. */
static void put_features(const struct perf_writer *writer, struct file_header *header,
                         struct buffer *tail, u64 base)
{
    for (size_t feature = 0; feature < FEATURE_END; feature++) {
        if (has_feature(writer, feature)) {
            header->features[0] |= BIT(feature);
            buffer_extend(tail, sizeof(struct section));
        }
    }
    for (size_t feature = 0, index = 0; feature < FEATURE_END; feature++) {
        struct section section = {.offset = base + tail->size};

        if (!has_feature(writer, feature))
            continue;
        feature_writers[feature](writer, tail);
        section.size = base + tail->size - section.offset;
        memcpy(tail->data + index++ * sizeof(section), &section, sizeof(section));
    }
}

static void put_attrs(const struct perf_writer *writer, struct file_header *header,
                      struct buffer *tail, u64 base)
{
    u64 ids = base + tail->size;

    for (size_t i = 0; i < writer->events.count; i++)
        perf_put_u64(tail, i + 1);
    header->attrs = (struct section){base + tail->size, writer->events.count * header->attr_size};
    for (size_t i = 0; i < writer->events.count; i++) {
        buffer_append(tail, &writer->events.items[i].attr, ATTR_SIZE);
        perf_put_u64(tail, ids + i * sizeof(u64));
        perf_put_u64(tail, sizeof(u64));
    }
}

void perf_writer_close(struct perf_writer *writer)
{
    u64 end = (u64)ftello(writer->out);
    struct buffer tail = {0};
    struct file_header header = {
        .magic = {'P', 'E', 'R', 'F', 'I', 'L', 'E', '2'},
        .size = sizeof(header),
        .attr_size = ATTR_SIZE + sizeof(struct section),
        .data = {sizeof(header), end - sizeof(header)},
    };

    put_features(writer, &header, &tail, end);
    put_attrs(writer, &header, &tail, end);
    fwrite(tail.data, 1, tail.size, writer->out);
    if (fseeko(writer->out, 0, SEEK_SET))
        fail_to_write("the perf.data file");
    fwrite(&header, sizeof(header), 1, writer->out);
    free(tail.data);
    free(writer->events.items);
    free(writer->files.items);
    free(writer->pmus.items);
    free(writer->record.data);
}
