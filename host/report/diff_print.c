/* A diff as a table, and as JSON. */
#include <math.h>

#include "host/report/diff.h"
#include "host/report/info.h"
#include "host/report/report.h"
#include "host/util/quantity.h"
#include "host/util/text.h"

#define NOTABLE_CHANGE 0.5

const char *phrase_for_difference(struct pool *pool, u64 old, u64 new)
{
    return pool_printf(pool, "%c%s", new < old ? '-' : '+',
                       grouped(MAX(old, new) - MIN(old, new)).text);
}

const char *phrase_for_total(const struct diff *diff)
{
    const struct source *source = &diff->new.source;
    struct pool *pool = &diff->new.trace->pool;
    double old = (double)tree_total(&diff->old.tree).weight;
    double new = (double)tree_total(&diff->new.tree).weight;
    const char *basis = "";

    if (strcmp(diff->old.source.name, source->name) != 0)
        return "not compared, since the events differ";
    if (diff_is_sampled(diff))
        basis = diff_total_is_within_noise(diff) ? ", by samples and within their noise"
                                                 : ", by samples";
    return pool_printf(pool, "%s: %s -> %s %s%s%s", phrase_for_change(pool, old, new),
                       phrase_for_amount(pool, old, source->weighs_time),
                       phrase_for_amount(pool, new, source->weighs_time),
                       source_is_sampled(source) ? source->name : source->unit,
                       source->is_modelled ? " (modelled)" : "", basis);
}

static void print_side(const struct screen *screen, const char *label, const struct diff_side *side)
{
    struct trace *trace = side->trace;
    struct cost total = tree_total(&side->tree);

    print_fact(screen, &(struct fact){
                           label, pool_printf(&trace->pool, "%s: %s %s of %s, in %s",
                                              pool_text(&trace->pool, bytes_of_text(trace->path)),
                                              grouped(total.count).text, side->source.unit,
                                              side->source.title,
                                              format_duration(run_duration_ns(trace)).text)});
    if (side->source.event) {
        struct account account = event_account(side->source.event);

        print_fact(screen, &(struct fact){"", phrase_for_account(trace, &account)});
        print_caveats(screen, trace, side->source.event);
    }
    if (side->gaps)
        print_fact(screen,
                   &(struct fact){"Caveat", "the path has gaps, so its counts are too low"});
}

static enum style style_of(const struct change *change)
{
    double delta = change->new_share - change->old_share;

    if (fabs(delta) < NOTABLE_CHANGE || change->is_within_noise)
        return STYLE_PLAIN;
    return delta > 0 ? STYLE_HOT : STYLE_COLD;
}

/* Beside samples stand their shares, and beside exact counts the difference. */
static void print_change(const struct screen *screen, const struct diff *diff,
                         const struct change *change, int width)
{
    u64 old = change->old.count, new = change->new.count;
    const char *mark = change->has_moved && change->is_within_noise ? " (noise)" : "";
    int used = (int)strlen("+100.00%");

    screen_print(screen, style_of(change), "%+7.2f%%", change->new_share - change->old_share);
    if (diff_is_sampled(diff))
        used += fprintf(screen->out, "  %6.2f%%  %6.2f%%", change->old_share, change->new_share);
    else
        used += fprintf(screen->out, "  %*s", width + 1,
                        phrase_for_difference(&diff->new.trace->pool, old, new));
    used +=
        fprintf(screen->out, "  %*s  %*s  ", width, grouped(old).text, width, grouped(new).text);
    print_marked_label(screen, change->label,
                       screen_room(screen, (size_t)MAX(used, 0) + strlen(mark)));
    if (*mark)
        screen_print(screen, STYLE_FAINT, "%s", mark);
    putc('\n', screen->out);
}

static void print_changes(const struct screen *screen, const struct diff *diff,
                          const change_list *changes)
{
    u64 largest = MAX(tree_total(&diff->old.tree).count, tree_total(&diff->new.tree).count);
    int width = (int)MAX(strlen(grouped(largest).text), strlen("Old count"));
    size_t shown = 0, hidden = 0;

    for (size_t i = 0; i < changes->count; i++) {
        if (!changes->items[i].has_moved && !diff->shows_all) {
            hidden++;
            continue;
        }
        if (!shown++) {
            screen_print(screen, STYLE_HEADING, "\n%8s  %*s  %*s  %*s  %s", "Change",
                         diff_is_sampled(diff) ? 0 : width + 1,
                         diff_is_sampled(diff) ? "    Old      New" : "Difference", width,
                         "Old count", width, "New count", "Name");
            putc('\n', screen->out);
        }
        print_change(screen, diff, &changes->items[i], width);
    }
    if (hidden)
        fprintf(screen->out, "\n%s row%s did not move; --all shows every row.\n",
                grouped(hidden).text, plural(hidden));
}

void diff_print(const struct screen *screen, const struct diff *diff, bool by_total)
{
    change_list changes = diff_changes(diff, by_total);
    const char *whole = diff->absolute ? "the old trace's whole" : "each trace's own whole";

    print_fact(screen, &(struct fact){"Total", phrase_for_total(diff)});
    print_side(screen, "Old", &diff->old);
    print_side(screen, "New", &diff->new);
    print_fact(screen,
               &(struct fact){"Shares", pool_printf(&diff->new.trace->pool, "%s cost, of %s",
                                                    by_total ? "total" : "self", whole)});
    if (diff->memory)
        mem_comparison_print(screen, diff->memory);
    print_changes(screen, diff, &changes);
    free(changes.items);
}

static void put_total(struct json *json, const struct diff *diff)
{
    u64 old = tree_total(&diff->old.tree).weight, new = tree_total(&diff->new.tree).weight;

    json_begin_object(json, "total");
    json_number(json, "old", old);
    json_number(json, "new", new);
    json_real(json, "change", old ? 100 * ((double)new - (double)old) / (double)old : NAN);
    json_bool(json, "within_noise", diff_total_is_within_noise(diff));
    json_end_object(json);
}

static void put_side(struct json *json, const char *key, const struct diff_side *side)
{
    json_begin_object(json, key);
    json_text(json, "event", side->source.name);
    json_bool(json, "modelled", side->source.is_modelled);
    if (side->source.event)
        caveats_to_json(json, side->trace, side->source.event);
    json_bool(json, "complete", trace_is_complete(side->trace));
    json_number(json, "selected", tree_total(&side->tree).count);
    if (side->source.event) {
        struct account account = event_account(side->source.event);

        account_to_json(json, &account);
    }
    json_end_object(json);
}

void diff_print_json(FILE *out, const struct diff *diff, bool by_total)
{
    change_list changes = diff_changes(diff, by_total);
    struct json json = {.out = out};

    json_begin_object(&json, NULL);
    put_total(&json, diff);
    put_side(&json, "old", &diff->old);
    put_side(&json, "new", &diff->new);
    json_begin_array(&json, "rows");
    for (size_t i = 0; i < changes.count; i++) {
        const struct change *change = &changes.items[i];

        json_begin_object(&json, NULL);
        json_text(&json, "name", change->label->name);
        json_number(&json, "old", change->old.count);
        json_number(&json, "new", change->new.count);
        json_real(&json, "old_percent", change->old_share);
        json_real(&json, "new_percent", change->new_share);
        json_real(&json, "change", change->new_share - change->old_share);
        json_bool(&json, "within_noise", change->is_within_noise);
        json_end_object(&json);
    }
    json_end_array(&json);
    if (diff->memory)
        mem_comparison_to_json(&json, diff->memory);
    json_end_object(&json);
    free(changes.items);
}
