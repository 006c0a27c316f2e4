/* A diff as a comment for a pull request, in GitHub's Markdown. */
#include "host/report/caveats.h"
#include "host/report/diff.h"
#include "host/util/log.h"
#include "host/util/text.h"

#define MOST_ROWS 20

/*
 * In a code span, text is no link, mention or markup. In a table a bar still ends the cell, and
 * renderers disagree on one that has two backslashes before it.
 */
static void print_code(FILE *out, const char *text, bool is_in_table)
{
    size_t longest = 0;

    for (const char *run = text; *run; run++)
        longest = MAX(longest, strspn(run, "`"));
    for (size_t i = 0; i <= longest; i++)
        putc('`', out);
    fputs(longest || !*text ? " " : "", out);
    for (const char *next = text; *next; next++) {
        if (*next == '|' && is_in_table)
            fputs(next > text && next[-1] == '\\' ? "\\x7c" : "\\|", out);
        else
            putc(*next, out);
    }
    fputs(longest ? " " : "", out);
    for (size_t i = 0; i <= longest; i++)
        putc('`', out);
}

static void print_item(FILE *out, const char *label, const char *text)
{
    fprintf(out, "- %s: ", label);
    print_code(out, text, false);
    putc('\n', out);
}

static void print_judgement(FILE *out, struct judgement *judgement)
{
    struct pool *pool = &judgement->pool;

    for (size_t i = 0; i < judgement->findings.count; i++) {
        const struct finding *finding = &judgement->findings.items[i];

        print_item(out,
                   pool_printf(pool, "%s, %s", phrase_for_change(pool, finding->old, finding->new),
                               phrase_for_outcome(pool, finding)),
                   finding->subject);
    }
    for (size_t i = 0; i < judgement->errors.count; i++)
        print_item(out, "Error", judgement->errors.items[i]);
}

static void print_doubts(FILE *out, const char *label, const struct diff_side *side)
{
    const char *flaw = phrase_for_flaw(side->trace), *loss = diff_phrase_for_loss(side);
    sentences caveats = {0};

    if (flaw)
        print_item(out, label, flaw);
    if (loss)
        print_item(out, label, loss);
    if (side->source.event)
        list_caveats(side->trace, side->source.event, &caveats);
    for (size_t i = 0; i < caveats.count; i++)
        print_item(out, label, caveats.items[i]);
    free(caveats.items);
}

static void print_row(FILE *out, const struct diff *diff, const struct change *change)
{
    u64 old = change->old.count, new = change->new.count;

    fprintf(out, "| %+.2f%%%s | %s | %s | %s | ", change->new_share - change->old_share,
            change->has_moved && change->is_within_noise ? " (noise)" : "",
            phrase_for_difference(&diff->new.trace->pool, old, new), grouped(old).text,
            grouped(new).text);
    print_code(out, change->label->name, true);
    fprintf(out, "%s%s |\n", change->label->is_inlined ? " (inlined)" : "",
            change->label->is_kernel ? " (kernel)" : "");
}

static void print_rows(FILE *out, const struct diff *diff, bool by_total)
{
    change_list changes = diff_changes(diff, by_total);
    size_t shown = 0, left_out = 0, still = 0;

    for (size_t i = 0; i < changes.count; i++) {
        if (!diff->shows_all && !changes.items[i].has_moved) {
            still++;
        } else if (!diff->shows_all && shown == MOST_ROWS) {
            left_out++;
        } else {
            if (!shown++)
                fprintf(out,
                        "\n| Of the old total | %s %s | Old | New | Name |\n"
                        "|---:|---:|---:|---:|:---|\n",
                        by_total ? "Total" : "Self", diff->new.source.unit);
            print_row(out, diff, &changes.items[i]);
        }
    }
    if (left_out)
        fprintf(out, "\n%s more moved by less.\n", grouped(left_out).text);
    if (still)
        fprintf(out, "\n%s row%s did not move.\n", grouped(still).text, plural(still));
    free(changes.items);
}

static const char *heading_of(const struct judgement *judgement)
{
    int status = judgement_status(judgement);

    if (status)
        return status == EXIT_PAST_LIMIT ? "Past the limit" : "Cannot be judged";
    return judgement->findings.count ? "Within the limit" : "Total";
}

void diff_print_markdown(FILE *out, const struct diff *diff, bool by_total,
                         struct judgement *judgement)
{
    fprintf(out, "**%s:** ", heading_of(judgement));
    print_code(out, phrase_for_total(diff), false);
    fputs("\n\n", out);
    print_judgement(out, judgement);
    print_item(out, "Command", trace_command(diff->new.trace));
    print_doubts(out, "Old run", &diff->old);
    print_doubts(out, "New run", &diff->new);
    print_rows(out, diff, by_total);
}
