/* `report --json`. docs/reports.md lists the keys. */
#include "host/report/info.h"
#include "host/report/report.h"
#include "host/report/topdown.h"

struct tree_writer {
    struct json *json;
    const struct profile *profile;
    const struct report_options *options;
};

static void put_label(struct json *json, const struct profile *profile, u32 id)
{
    const struct label *label = &profile->labels.items[id];
    enum code_key key = profile->options->key;

    json_text(json, "name", label->name);
    if (!label->place)
        return;
    json_text(json, "file", label->place->object->path);
    if (key == KEY_LINE || key == KEY_ADDRESS)
        json_text(json, "function", label->detail);
    json_bool(json, "kernel", label->is_kernel);
    json_bool(json, "inlined", label->is_inlined);
}

static void put_cost(struct json *json, const struct profile *profile, const char *name,
                     struct cost cost)
{
    struct pool *pool = &profile->trace->pool;

    json_number(json, name, cost.count);
    json_number(json, pool_printf(pool, "%s_weight", name), cost.weight);
    json_real(json, pool_printf(pool, "%s_percent", name), share_of(profile, cost));
}

static void put_rows(struct json *json, const struct section *section)
{
    const struct profile *profile = section->profile;

    json_begin_array(json, "rows");
    for (size_t i = 0; i < section->rows.count; i++) {
        const struct row *row = &section->rows.items[i];

        json_begin_object(json, NULL);
        if (row->group != ROOT_LABEL)
            json_text(json, "group", profile->labels.items[row->group].name);
        put_label(json, profile, row->label);
        put_cost(json, profile, "self", row->self);
        if (!profile->lacks_callers)
            put_cost(json, profile, "total", row->total);
        if (profile->calls.count)
            json_number(json, "calls", row->calls);
        if (profile->self_ns.count)
            json_number(json, "self_ns", row->self_ns);
        if (row->ipc > 0)
            json_real(json, "ipc", row->ipc);
        json_end_object(json);
    }
    json_end_array(json);
}

static bool enter_node(void *context, const struct tree_step *step)
{
    const struct tree_writer *writer = context;

    if (share_of(writer->profile, step->node->total) < writer->options->least_percent)
        return false;
    json_begin_object(writer->json, NULL);
    put_label(writer->json, writer->profile, step->node->label);
    if (writer->options->view == VIEW_CALLEES)
        put_cost(writer->json, writer->profile, "self", step->node->self);
    put_cost(writer->json, writer->profile, "total", step->node->total);
    json_begin_array(writer->json, "children");
    return true;
}

static void leave_node(void *context, const struct tree_step *step)
{
    const struct tree_writer *writer = context;

    (void)step;
    json_end_array(writer->json);
    json_end_object(writer->json);
}

static void put_section(struct json *json, const struct report *report,
                        const struct section *section)
{
    const struct source *source = &section->source;
    struct cost selected = tree_total(&section->profile->tree);

    json_begin_object(json, NULL);
    json_text(json, "name", source->name);
    json_text(json, "unit", source->unit);
    json_bool(json, "modelled", source->is_modelled);
    if (source->event) {
        struct account account = event_account(source->event);

        account_to_json(json, &account);
        caveats_to_json(json, report->trace, source->event);
    } else {
        json_number(json, "gaps", section->profile->gaps);
        json_bool(json, "recursion_folded", section->profile->is_folded);
        json_bool(json, "early_callers_missing", section->profile->joins_midway);
        if (section->profile->self_ns.count)
            json_bool(json, "times_emulated", report->trace->pmu == PMU_EMULATED);
    }
    if (source->event && source->event->ipc_group)
        json_bool(json, "ipc_modelled", report->trace->pmu == PMU_EMULATED);
    json_text(json, "empty", section_emptiness(report, section));
    json_number(json, "selected", selected.count);
    json_number(json, "selected_weight", selected.weight);
    if (report->options->view == VIEW_TABLE) {
        put_rows(json, section);
    } else {
        json_begin_array(json, "tree");
        tree_walk(&section->tree, &(struct tree_visitor){enter_node, leave_node},
                  &(struct tree_writer){json, section->profile, report->options});
        json_end_array(json);
    }
    json_end_object(json);
}

void report_print_json(FILE *out, const struct report *report)
{
    struct json json = {.out = out};

    json_begin_object(&json, NULL);
    json_text(&json, "command", trace_command(report->trace));
    json_bool(&json, "complete", trace_is_complete(report->trace));
    topdown_to_json(&json, report->trace);
    json_begin_array(&json, "events");
    for (size_t i = 0; i < report->sections.count; i++)
        put_section(&json, report, &report->sections.items[i]);
    json_end_array(&json);
    json_end_object(&json);
}
