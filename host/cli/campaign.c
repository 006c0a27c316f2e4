#include "host/cli/campaign.h"

#include <inttypes.h>
#include <stdlib.h>

#include "host/report/summary.h"
#include "host/util/destination.h"
#include "host/util/log.h"
#include "host/util/text.h"

#define TEXT_COLUMNS 2 /* the job and its options */

static bool is_counting(const struct campaign *campaign)
{
    return campaign->events.events.count;
}

static void add_row(struct campaign *campaign)
{
    const struct counts *counts = &campaign->counts;
    struct grid *table = &campaign->table;

    table->row_count++;
    grid_put(table, xstrdup("job"), xprintf("%" PRIu64, campaign->label.number));
    grid_put(table, xstrdup("options"), xstrdup(campaign->name ?: ""));
    grid_put(table, xstrdup("runs"), xprintf("%" PRIu64, counts->elapsed.count));
    grid_put(table, xstrdup("status"), xprintf("%d", campaign->status));
    if (!counts->elapsed.count || !counts->rows.count)
        return;
    grid_put(table, xstrdup("seconds"), xprintf("%.6f", counts->elapsed.mean / NS_PER_SECOND));
    if (counts->effective_mhz.count)
        grid_put(table, xstrdup(counts->is_emulated ? "MHz (modelled)" : "MHz"),
                 xprintf("%.0f", counts->effective_mhz.mean));
    for_each_event(event, counts->list) {
        struct count_cell cell = counts_cell(counts, counts->rows.items, event);

        grid_put(table, cell.heading, cell.value);
    }
}

static void end_job(struct campaign *campaign)
{
    u64 counted = campaign->counts.elapsed.count;

    if (counted)
        counts_print(stderr, &campaign->counts, NULL);
    if (counted && counted < campaign->label.run_count)
        log_warning("those counts are of %" PRIu64 " of the job's %" PRIu64 " runs", counted,
                    campaign->label.run_count);
    if (is_counting(campaign))
        add_row(campaign);
    counts_free(&campaign->counts);
    events_free(&campaign->events);
    free(campaign->name);
    campaign->counts = (struct counts){0};
    campaign->name = NULL;
}

static void tell_of_missing_jobs(u64 first, u64 last, const char *advice)
{
    if (first == last)
        log_warning("job %" PRIu64 " has not arrived%s", first, advice);
    else if (first < last)
        log_warning("jobs %" PRIu64 " to %" PRIu64 " have not arrived%s", first, last, advice);
}

static void tell_of_missing_end(const struct campaign *campaign)
{
    if (campaign->label.number < campaign->label.job_count)
        tell_of_missing_jobs(campaign->label.number + 1, campaign->label.job_count, "");
}

static void begin_counting(struct campaign *campaign, const struct job_label_message *label)
{
    char *events = text_made_safe(label->events);

    events_parse(&campaign->events, events);
    campaign->passes = (struct passes){.setup.topdown_level = label->topdown_level};
    campaign->counts = (struct counts){.list = &campaign->events, .passes = &campaign->passes};
    campaign->status = 0;
    free(events);
}

static void begin_job(struct campaign *campaign, const struct job_label_message *label)
{
    bool has_booted_again = label->number <= campaign->label.number;

    end_job(campaign);
    if (has_booted_again)
        tell_of_missing_end(campaign);
    tell_of_missing_jobs(has_booted_again ? 1 : campaign->label.number + 1, label->number - 1,
                         "; a board keeps only its latest run, so listen from before it boots");
    if (label->name.size) {
        campaign->name = text_made_safe(label->name);
        log_note("job %" PRIu64 " of %" PRIu64 ": %s", label->number, label->job_count,
                 campaign->name);
    }
    if (label->events.size)
        begin_counting(campaign, label);
}

static void take_label(struct campaign *campaign, struct job_label_message label)
{
    if (label.number != campaign->label.number || label.run <= campaign->label.run)
        begin_job(campaign, &label);
    label.name = label.events = (struct bytes){0};
    campaign->label = label;
    campaign->run_has_label = true;
    counts_begin_run(&campaign->counts);
}

/* With no return path, each comes several times. */
static bool is_new_tally(struct campaign *campaign, const struct frame *frame)
{
    struct tally_message tally;

    if (!message_decode(&tally_layout, frame, &tally) || tally.is_thread || tally.id >= MAX_CPUS ||
        campaign->has_tally[tally.id])
        return false;
    campaign->has_tally[tally.id] = true;
    campaign->tally_count++;
    return true;
}

void campaign_take_frame(struct campaign *campaign, const struct trace *trace,
                         const struct frame *frame)
{
    struct job_label_message label;

    if (!campaign->run_has_label && message_decode(&job_label_layout, frame, &label) &&
        label.number)
        take_label(campaign, label);
    if (!campaign->run_has_label || !is_counting(campaign))
        return;
    passes_take_frame(&campaign->passes, frame);
    if (frame->type != MSG_TALLY || is_new_tally(campaign, frame))
        counts_take_frame(&campaign->counts, trace, frame);
}

static void count_run(struct campaign *campaign, struct trace *trace)
{
    bool is_whole = trace->has_run && campaign->tally_count == trace->run.cpu_count &&
                    (campaign->passes.count || !campaign->events.request_count);

    campaign->status = exit_status_of_trace(trace) ?: campaign->status;
    if ((!is_whole || !counts_end_run(&campaign->counts, trace)) && !trace_was_refused(trace))
        log_warning("a run is left out, since its counts did not all arrive");
}

void campaign_end_run(struct campaign *campaign, struct trace *trace)
{
    if (campaign->run_has_label && is_counting(campaign))
        count_run(campaign, trace);
    memset(campaign->has_tally, 0, sizeof(campaign->has_tally));
    campaign->tally_count = 0;
    campaign->run_has_label = false;
}

bool campaign_goes_on(const struct campaign *campaign)
{
    return campaign->run_has_label && label_promises_more(&campaign->label);
}

void campaign_finish(struct campaign *campaign, const char *path)
{
    end_job(campaign);
    if (campaign->table.row_count > 1)
        grid_print(stderr, &campaign->table, TEXT_COLUMNS);
    tell_of_missing_end(campaign);
    if (path && campaign->table.row_count) {
        struct destination destination = destination_open(path, false);

        grid_print_csv(destination.file, &campaign->table);
        destination_close(&destination);
    } else if (path) {
        log_warning("%s is not written: no job counted; make the image with --stat", path);
    }
    grid_free(&campaign->table);
}
