/* Branches and blocks of one file, added up, as BOLT and llvm-profgen read them without perf. */
#include <inttypes.h>

#include "host/export/export.h"
#include "host/report/branches/counts.h"
#include "host/trace/branches.h"
#include "host/util/log.h"
#include "host/util/text.h"

struct feedback {
    struct filter filter; /* without its files, since calls from others count too */
    struct branch_counts counts;
    const struct object *object;
};

static bool is_candidate(const name_list *files, const struct object *object)
{
    for (size_t i = 0; i < files->count; i++) {
        if (!strcmp(files->items[i], object->name) || !strcmp(files->items[i], object->path))
            return object->kind == OBJECT_FILE;
    }
    return !files->count && object->times_run;
}

/* Of the programs that ran, or of the files that --file names: that with the most branches. */
static void choose_object(struct feedback *feedback, const name_list *files)
{
    const struct branch_counts *counts = &feedback->counts;
    struct map totals = {0};
    u64 most = 0;

    for (size_t i = 0; i < counts->edges.count; i++) {
        const struct edge *edge = &counts->edges.items[i];

        if (!is_candidate(files, edge->from->object))
            continue;

        union map_value *total = map_slot(&totals, edge->from->object->id, 0);
        total->number += edge->count;
        if (total->number > most) {
            most = total->number;
            feedback->object = edge->from->object;
        }
    }
    free(totals.entries);
    if (!feedback->object)
        fail("%s has no branch in %s; `report -b` shows where they are, and --file chooses a "
             "library",
             counts->trace->path, files->count ? "that file" : "a program's own file");
    log_note("the profile is of %s, which has %.1f%% of the %s branches", feedback->object->path,
             percent(most, counts->total), grouped(counts->total).text);
}

static void gather(struct feedback *feedback, const struct export *export)
{
    const struct trace *trace = export->trace;

    feedback->filter = export->options->filter;
    feedback->filter.files = (name_list){0};
    feedback->counts = branch_counts_of(export->trace, &feedback->filter);
    if (!feedback->counts.is_exact && ~trace->branch_setup.filter & BRANCHES_NEAR)
        fail("%s has only some kinds of branch, and a compiler needs all; record it with -b",
             trace->path);
    choose_object(feedback, &export->options->filter.files);
}

/* BOLT takes an address outside the file's code for one in another file. */
static u64 address_of(const struct feedback *feedback, const struct place *place)
{
    return place->object == feedback->object ? place->address : 0;
}

/* The input of `llvm-bolt --pa`. */
void export_bolt(const struct export *export)
{
    struct feedback feedback = {0};
    const struct branch_counts *counts = &feedback.counts;

    gather(&feedback, export);
    for (size_t i = 0; i < counts->edges.count; i++) {
        const struct edge *edge = &counts->edges.items[i];
        u64 from = address_of(&feedback, edge->from), to = address_of(&feedback, edge->to);

        if (from || to)
            fprintf(export->out, "B %" PRIx64 " %" PRIx64 " %" PRIu64 " %" PRIu64 "\n", from, to,
                    edge->count, edge->mispredicted);
    }
    for (size_t i = 0; i < counts->blocks.count; i++) {
        const struct branch_block *block = &counts->blocks.items[i];

        if (block->first->object == feedback.object)
            fprintf(export->out, "F %" PRIx64 " %" PRIx64 " %" PRIu64 "\n", block->first->address,
                    block->last->address, block->count);
    }
    branch_counts_release(&feedback.counts);
}

/* It counts from the page on which the file's code begins. */
static u64 profgen_base(const struct object *object)
{
    const struct segment *code = first_code_segment(&object->tables);

    return code ? align_down(code->address, 4 * KIB) : 0;
}

static bool is_within(const struct edge *edge, const struct object *object)
{
    return edge->from->object == object && edge->to->object == object;
}

/* The input of `llvm-profgen --unsymbolized-profile`: two lists, each after its length. */
void export_profgen(const struct export *export)
{
    struct feedback feedback = {0};
    const struct branch_counts *counts = &feedback.counts;
    size_t block_count = 0, edge_count = 0;

    gather(&feedback, export);

    const struct object *object = feedback.object;
    u64 base = profgen_base(object);

    for (size_t i = 0; i < counts->blocks.count; i++)
        block_count += counts->blocks.items[i].first->object == object;
    fprintf(export->out, "%zu\n", block_count);
    for (size_t i = 0; i < counts->blocks.count; i++) {
        const struct branch_block *block = &counts->blocks.items[i];

        if (block->first->object == object)
            fprintf(export->out, "%" PRIx64 "-%" PRIx64 ":%" PRIu64 "\n",
                    block->first->address - base, block->last->address - base, block->count);
    }
    for (size_t i = 0; i < counts->edges.count; i++)
        edge_count += is_within(&counts->edges.items[i], object);
    fprintf(export->out, "%zu\n", edge_count);
    for (size_t i = 0; i < counts->edges.count; i++) {
        const struct edge *edge = &counts->edges.items[i];

        if (is_within(edge, object))
            fprintf(export->out, "%" PRIx64 "->%" PRIx64 ":%" PRIu64 "\n",
                    edge->from->address - base, edge->to->address - base, edge->count);
    }
    branch_counts_release(&feedback.counts);
}
