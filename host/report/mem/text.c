#include <inttypes.h>

#include "host/report/info.h"
#include "host/report/mem/table.h"
#include "host/report/mem/views.h"
#include "host/util/quantity.h"
#include "host/util/text.h"

#define TALLY_COLUMNS "Samples,Share,Latency,Mean,Loads,Stores,Remote"
#define MOST_NODES    (TABLE_MAX_COLUMNS - 2)
#define MOST_USES     16 /* of one line */
#define FEW_OBJECTS   3

struct page {
    const struct screen *screen;
    struct mem_analysis *analysis;
    struct trace *trace;
    struct pool *pool;
    const struct group *whole; /* what shares are of */
    u64 most_rows;
};

static struct table new_table(const struct page *page, const char *headings)
{
    struct table table = {.pool = page->pool};

    table_columns(&table, headings);
    return table;
}

static void add_tally(const struct page *page, struct table *table, const struct tally *tally)
{
    table_count(table, tally->samples);
    table_share(table, tally->samples, page->whole->tally.samples);
    table_share(table, tally->latency, page->whole->tally.latency);
    if (tally->misses)
        table_cell(table, "%.0f", tally_mean_latency(tally));
    else
        table_cell(table, "-");
    table_count(table, tally->loads);
    table_count(table, tally->stores);
    table_count(table, tally->remote);
}

static size_t rows_of(const struct page *page, size_t count)
{
    return MIN(count, page->most_rows);
}

static const char *ranked_title(const struct page *page, const char *what, size_t count)
{
    const char *order = page->analysis->ranking == RANK_BY_LATENCY ? "latency" : "accesses";

    if (count <= page->most_rows)
        return pool_printf(page->pool, "%s, by %s", what, order);
    return pool_printf(page->pool, "%s, by %s (%" PRIu64 " of %s)", what, order, page->most_rows,
                       grouped(count).text);
}

static const char *thread_label(const struct page *page, u32 thread)
{
    return pool_printf(page->pool, "%u %s", thread,
                       trace_thread_name(page->trace, thread, UINT64_MAX));
}

static const char *moment(const struct page *page, u64 time)
{
    return pool_printf(page->pool, "%s", format_duration(trace_ns(page->trace, time)).text);
}

static void say(const struct page *page, const char *label, const char *text)
{
    print_fact(page->screen, &(struct fact){label, text});
}

static void print_header(const struct page *page)
{
    const struct mem_analysis *analysis = page->analysis;
    struct trace *trace = page->trace;

    say(page, "Command", trace_command(trace));
    for (const struct trace_event *event = trace->events; event < trace->events + MAX_EVENTS;
         event++) {
        struct account account = event_account(event);

        if (event->kind == EVENT_IBS_OP || event->kind == EVENT_IBS_FETCH) {
            say(page, "Event", phrase_for_event(trace, event));
            say(page, "Samples", phrase_for_account(trace, &account));
        }
    }
    if (analysis->setup.asked.op_period || analysis->all.tally.samples)
        say(page, "Accesses",
            pool_printf(
                page->pool,
                "%s loads and stores of the program; left out: %s other ops, %s in the kernel",
                grouped(analysis->all.tally.samples).text,
                grouped(analysis->ops_without_access).text, grouped(analysis->ops_in_kernel).text));
    if (analysis->is_modelled)
        say(page, "Modelled",
            "data sources, misses and latencies come from the virtual PMU's model");
    for (size_t i = 0; i < analysis->cautions.count; i++)
        say(page, "Caution", analysis->cautions.items[i]);
}

static void print_verdicts(const struct page *page)
{
    size_t shown = 0;

    for (size_t i = 0; i < page->analysis->objects.count && shown < page->most_rows; i++) {
        const struct mem_object *object = &page->analysis->objects.items[i];

        if (!object->verdict.key)
            continue;
        if (!shown++)
            screen_print(page->screen, STYLE_HEADING, "\nVerdicts\n");
        screen_print(page->screen, STYLE_HOT, "  #%zu %s", object->rank, object->data->name);
        fprintf(page->screen->out, "  %s\n    ", mem_object_where(page->pool, object->data));
        screen_print_wrapped(page->screen, strlen("    "), object->verdict.text);
    }
}

static void print_objects(const struct page *page)
{
    struct table table = new_table(page, "#," TALLY_COLUMNS ",Threads,Size,<Kind,<Object,<Where");
    size_t count = page->analysis->objects.count;

    for (size_t i = 0; i < rows_of(page, count); i++) {
        const struct mem_object *object = &page->analysis->objects.items[i];

        table_count(&table, object->rank);
        add_tally(page, &table, &object->group.tally);
        table_count(&table, object->group.tally.threads);
        table_cell(&table, "%s", format_size(object->data->size).text);
        table_cell(&table, "%s", data_kind_name(object->data->kind));
        table_cell(&table, "%s", object->data->name);
        table_cell(&table, "%s", mem_object_where(page->pool, object->data));
    }
    table_print(&table, page->screen, ranked_title(page, "Objects", count));
}

static void print_sites(const struct page *page)
{
    struct table table = new_table(page, TALLY_COLUMNS ",Calls,Bytes,<Site,<Where");
    group_list sites = mem_split(page->analysis, page->whole, by_site);

    for (size_t i = 0; i < rows_of(page, sites.count); i++) {
        const struct allocation_site *site = group_first(&sites.items[i])->object->stack->site;

        add_tally(page, &table, &sites.items[i].tally);
        table_count(&table, site->allocations);
        table_cell(&table, "%s", format_size(site->bytes).text);
        table_cell(&table, "%s", site->frame->function->name);
        table_cell(&table, "%s", mem_where(page->pool, site->frame));
    }
    table_print(&table, page->screen, ranked_title(page, "Allocation sites", sites.count));
}

static void print_code(const struct page *page, bool as_lines)
{
    struct table table = new_table(page, TALLY_COLUMNS ",<Function,<Where");
    group_list code = mem_split(page->analysis, page->whole, as_lines ? by_line : by_function);

    for (size_t i = 0; i < rows_of(page, code.count); i++) {
        const struct place *place = group_first(&code.items[i])->place;

        add_tally(page, &table, &code.items[i].tally);
        table_cell(&table, "%s",
                   (as_lines ? place->frames->function : place_function(place))->name);
        table_cell(&table, "%s",
                   as_lines ? mem_where(page->pool, place->frames) : place->object->name);
    }
    table_print(&table, page->screen,
                ranked_title(page, as_lines ? "Code that touches it" : "Functions", code.count));
}

static const char *list_objects(const struct page *page, const struct group *thread)
{
    group_list objects = mem_split(page->analysis, thread, by_object);
    const char *text = "";

    for (size_t i = 0; i < MIN(objects.count, FEW_OBJECTS); i++)
        text = pool_printf(page->pool, "%s%s#%zu %.0f%%", text, i ? ", " : "",
                           mem_object_of(page->analysis, group_first(&objects.items[i]))->rank,
                           percent(objects.items[i].tally.samples, thread->tally.samples));
    return text;
}

static const char *list_nodes(const struct page *page, const struct group *thread)
{
    group_list nodes = group_split(page->pool, thread, by_cpu_node, RANK_BY_KEY);
    const char *text = "";

    for (size_t i = 0; i < nodes.count; i++)
        text = pool_printf(page->pool, "%s%s%u", text, i ? "," : "",
                           group_first(&nodes.items[i])->cpu_node);
    return text;
}

static void print_threads(const struct page *page, bool with_objects)
{
    struct table table = new_table(page, TALLY_COLUMNS ",Nodes,<Thread");
    group_list threads = mem_split(page->analysis, page->whole, by_thread);

    table_columns(&table, with_objects ? "<Objects" : "");
    for (size_t i = 0; i < rows_of(page, threads.count); i++) {
        add_tally(page, &table, &threads.items[i].tally);
        table_cell(&table, "%s", list_nodes(page, &threads.items[i]));
        table_cell(&table, "%s", thread_label(page, group_first(&threads.items[i])->thread));
        if (with_objects)
            table_cell(&table, "%s", list_objects(page, &threads.items[i]));
    }
    table_print(&table, page->screen, ranked_title(page, "Threads", threads.count));
}

static void print_breakdown(const struct page *page, group_by *by)
{
    struct table table = new_table(page, TALLY_COLUMNS ",<");
    group_list parts = group_split(page->pool, page->whole, by, RANK_BY_KEY);

    for (size_t i = 0; i < parts.count; i++) {
        const struct access *access = group_first(&parts.items[i]);

        add_tally(page, &table, &parts.items[i].tally);
        table_cell(&table, "%s",
                   by == by_tlb ? ibs_tlb_names[access->tlb].phrase
                                : ibs_source_names[access->source].phrase);
    }
    table_print(&table, page->screen, by == by_tlb ? "Data TLB" : "Data sources");
}

static void print_nodes(const struct page *page)
{
    group_list pairs = group_split(page->pool, page->whole, by_node_pair, RANK_BY_KEY);
    size_t nodes = MIN(page->trace->run.node_count, MOST_NODES);

    if (nodes < 2 || !pairs.count)
        return;

    struct table table = new_table(page, "<");
    for (size_t home = 0; home < nodes; home++)
        table_columns(&table, pool_printf(page->pool, "to node %zu", home));
    table_columns(&table, "Remote");
    for (size_t from = 0; from < nodes; from++) {
        u64 counts[MOST_NODES] = {0}, sum = 0;

        for (size_t i = 0; i < pairs.count; i++) {
            const struct access *access = group_first(&pairs.items[i]);

            if (access->cpu_node == from && access->home_node < nodes)
                sum += counts[access->home_node] = pairs.items[i].tally.samples;
        }
        table_cell(&table, "from node %zu", from);
        for (size_t home = 0; home < nodes; home++)
            table_count(&table, counts[home]);
        table_share(&table, sum - counts[from], sum);
    }
    table_print(&table, page->screen, "Nodes: loads from DRAM, and stores beyond L2");
}

static void add_line(const struct page *page, struct table *table, const struct shared_line *line)
{
    for (size_t i = 0; i < MIN(line->uses.count, MOST_USES); i++) {
        const struct group *use = &line->uses.items[i];
        const struct access *access = group_first(use);

        table_cell(table, "%s", i ? "" : pool_printf(page->pool, "%#" PRIx64, line->address));
        table_cell(table, "%s", i ? "" : sharing_name(line->sharing));
        table_count(table, access->address - line->address);
        table_count(table, use->tally.loads);
        table_count(table, use->tally.stores);
        table_cell(table, "%u", access->thread);
        table_cell(table, "#%zu %s+%" PRIu64, mem_object_of(page->analysis, access)->rank,
                   access->object->name, access->address - access->object->start);
        table_cell(table, "%s %s", access->place->frames->function->name,
                   mem_where(page->pool, access->place->frames));
    }
}

static bool line_holds(const struct shared_line *line, const struct data_object *object)
{
    for (size_t i = 0; i < line->uses.count; i++) {
        if (group_first(&line->uses.items[i])->object == object)
            return true;
    }
    return false;
}

/* Lines that are only read cost nothing, so the JSON alone lists them. */
static void print_lines(const struct page *page, const struct data_object *only)
{
    struct table table = new_table(page, "Line,<Sharing,Offset,Loads,Stores,Thread,<Object,<Code");
    const shared_line_list *lines = &page->analysis->lines;

    for (size_t i = 0, shown = 0; i < lines->count && shown < page->most_rows; i++) {
        if (lines->items[i].sharing != SHARING_READ_ONLY &&
            (!only || line_holds(&lines->items[i], only))) {
            add_line(page, &table, &lines->items[i]);
            shown++;
        }
    }
    table_print(&table, page->screen, "Cache lines that threads share and write");
}

static void print_fetches(const struct page *page)
{
    const struct mem_analysis *analysis = page->analysis;
    struct table table =
        new_table(page, "Samples,L1 miss,L2 miss,L1 TLB miss,L2 TLB miss,Mean,<Function,<File");

    for (size_t i = 0; i < rows_of(page, analysis->fetches.count); i++) {
        const struct fetch_row *row = &analysis->fetches.items[i];

        table_count(&table, row->samples);
        table_share(&table, row->cache_misses,
                    analysis->knows_fetch_cache_misses ? row->samples : 0);
        table_share(&table, row->l2_misses, row->samples);
        table_share(&table, row->l1_tlb_misses, row->samples);
        table_share(&table, row->l2_tlb_misses, row->samples);
        table_cell(&table, "%.0f", (double)row->latency / (double)row->samples);
        table_cell(&table, "%s", row->function->name);
        table_cell(&table, "%s", row->function->object->name);
    }
    table_print(&table, page->screen,
                analysis->knows_fetch_cache_misses
                    ? "Instruction fetches"
                    : "Instruction fetches (erratum 1238 spoils this processor's L1 misses)");
}

static void print_stack(const struct page *page, const struct allocation_stack *stack)
{
    const char *label = "Stack";

    for (size_t i = 0; i < stack->depth; i++) {
        for (size_t j = 0; j < stack->places[i]->depth; j++, label = "") {
            const struct source_frame *frame = &stack->places[i]->frames[j];

            say(page, label,
                pool_printf(page->pool, "%s  %s", frame->function->name,
                            mem_where(page->pool, frame)));
        }
    }
}

static void print_object_facts(const struct page *page, const struct mem_object *object)
{
    const struct data_object *data = object->data;

    fputc('\n', page->screen->out);
    say(page, "Object",
        pool_printf(page->pool, "#%zu %s: %s, %s at %#" PRIx64 "%s%s", object->rank, data->name,
                    data_kind_name(data->kind), format_size(data->size).text, data->start,
                    data->file ? ", of " : "", data->file ? data->file : ""));
    if (data->born)
        say(page, "Allocated",
            pool_printf(page->pool, "at %s, by thread %s", moment(page, data->born),
                        thread_label(page, data->thread)));
    if (data->stack)
        print_stack(page, data->stack);
    if (data->died)
        say(page, "Freed", pool_printf(page->pool, "at %s", moment(page, data->died)));
    if (object->verdict.key)
        say(page, "Verdict", object->verdict.text);
}

static void add_track(struct table *table, const char *thread, const char *what, const u32 *counts,
                      u32 highest)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    char text[TIMELINE_SLOTS * sizeof("█")], *end = text;

    for (size_t slot = 0; slot < TIMELINE_SLOTS; slot++)
        end =
            stpcpy(end, counts[slot] ? bars[(counts[slot] * ARRAY_SIZE(bars) - 1) / highest] : "·");
    table_cell(table, "%s", thread);
    table_cell(table, "%s", what);
    table_cell(table, "%s", text);
}

static void print_timeline(const struct page *page)
{
    group_list threads = mem_split(page->analysis, page->whole, by_thread);
    const char *from = moment(page, group_first(page->whole)->time);
    size_t count = rows_of(page, threads.count);
    struct timeline *timelines = pool_alloc(page->pool, count * sizeof(*timelines));
    struct table table = new_table(page, "Thread,<");
    u32 highest = 1;

    table_columns(&table, pool_printf(page->pool, "%s%*s", from, TIMELINE_SLOTS - (int)strlen(from),
                                      moment(page, group_last(page->whole)->time)));
    for (size_t i = 0; i < count; i++) {
        timelines[i] = timeline_of(&threads.items[i], page->whole);
        for (size_t slot = 0; slot < TIMELINE_SLOTS; slot++)
            highest = MAX(highest, MAX(timelines[i].loads[slot], timelines[i].stores[slot]));
    }
    for (size_t i = 0; i < count; i++) {
        add_track(&table, pool_printf(page->pool, "%u", group_first(&threads.items[i])->thread),
                  "loads", timelines[i].loads, highest);
        add_track(&table, "", "stores", timelines[i].stores, highest);
    }
    table_print(&table, page->screen, "Timeline");
}

void mem_print(const struct screen *screen, const struct mem_view *view)
{
    struct mem_analysis *analysis = view->analysis;
    const struct mem_object *object = view->object;
    const struct page page = {screen,
                              analysis,
                              analysis->trace,
                              &analysis->pool,
                              object ? &object->group : &analysis->all,
                              view->most_rows};

    print_header(&page);
    if (object) {
        print_object_facts(&page, object);
        print_timeline(&page);
    } else {
        print_verdicts(&page);
        print_objects(&page);
        print_sites(&page);
    }
    print_code(&page, object != NULL);
    print_threads(&page, !object);
    print_breakdown(&page, by_source);
    print_breakdown(&page, by_tlb);
    print_nodes(&page);
    print_lines(&page, object ? object->data : NULL);
    if (!object)
        print_fetches(&page);
}
