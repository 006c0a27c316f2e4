#include "host/cli/regions.h"

#include <inttypes.h>
#include <string.h>

#include "host/pack/functions.h"
#include "host/util/function_name.h"
#include "host/util/log.h"
#include "host/util/sort.h"
#include "host/util/text.h"

struct word_list region_words;

/* One use of the option. */
struct wish {
    const char *word;
    struct counts *counts;
    ARRAY(size_t) regions; /* that it has found, with repeats */
};

/* What is known of a region beside its counts. Its number is its place in both lists. */
struct finding {
    bool is_named; /* and not only matched by a glob */
    u64 late_ends;
};

static struct wish *wishes;
static ARRAY(struct finding) findings;

/* Each gives 1 + a region's number. */
static struct map by_name, by_place;

/* Copies of a function are one region with it, unless the word names that very copy. */
static char *name_of(const char *word, const char *function)
{
    const char *file = strchrnul(word, '@');
    size_t length = strlen(function);

    if (length != (size_t)(file - word) || strncmp(word, function, length) != 0)
        length = name_length_without_copy(function);

    char *name = xprintf("%.*s%s", (int)length, function, file);
    char *safe = text_made_safe(bytes_of_text(name));

    free(name);
    return safe;
}

static size_t region_named(struct counts *counts, const char *name)
{
    union map_value *slot = map_slot_of_bytes(&by_name, bytes_of_text(name));

    if (!slot->number) {
        array_push(&counts->regions)->label = xstrdup(name);
        array_push(&findings);
        slot->number = counts->regions.count;
    }
    return slot->number - 1;
}

/* Code with two names is counted once, under the first. */
static size_t region_at(const struct wish *wish, const struct function_place *place)
{
    char *name = name_of(wish->word, place->shown);
    bool is_named = !strcmp(name, wish->word);
    u64 file;

    memcpy(&file, place->hash.data, sizeof(file));

    union map_value *slot = map_slot(&by_place, file, place->offset);
    if (!slot->number)
        slot->number = region_named(wish->counts, name) + 1;

    size_t number = slot->number - 1;
    const char *first = wish->counts->regions.items[number].label;

    if (is_named && !wish->regions.count && strcmp(first, name) != 0)
        log_note("--region %s: that is the same code as %s, and is counted under that name", name,
                 first);
    findings.items[number].is_named |= is_named;
    free(name);
    return number;
}

static void send_probe(void *context, const struct function_place *place,
                       const struct frame_sink *sink)
{
    struct wish *wish = context;

    if (place->is_in_go)
        fail("--region %s: %s is a function of Go, whose stacks move and change threads, so its "
             "return cannot be found; use `baretrace record`",
             wish->word, text_made_safe(bytes_of_text(place->shown)));

    size_t number = region_at(wish, place);

    *array_push(&wish->regions) = number;
    sink_message(
        sink, &probe_layout,
        &(struct probe_message){
            .role = PROBE_REGION, .offset = place->offset, .hash = place->hash, .region = number});
}

void regions_add_to_job(struct counts *counts, struct passes *passes)
{
    if (!region_words.words.count)
        return;
    passes->setup.has_regions = true;
    wishes = xcalloc(region_words.words.count, sizeof(*wishes));
    job_add_landing_probes(passes->job);
    for (size_t i = 0; i < region_words.words.count; i++) {
        wishes[i] = (struct wish){.word = region_words.words.items[i], .counts = counts};
        job_find_entries(passes->job, "--region", wishes[i].word, send_probe, &wishes[i]);
    }
}

void regions_take_frame(struct counts *counts, const struct frame *frame)
{
    struct region_message message;

    if (!message_decode(&region_layout, frame, &message) || message.region >= findings.count)
        return;

    struct count_row *row = &counts->regions.items[message.region];

    count_row_add(row, message.columns);
    row->calls_in_this_run = message.calls;
    findings.items[message.region].late_ends += message.late_ends;
}

static bool was_entered(const struct count_row *region)
{
    return region->calls.mean > 0 || region->columns[TALLY_TIME].mean > 0;
}

static void warn_if_never_entered(const struct wish *wish)
{
    for (size_t i = 0; i < wish->regions.count; i++) {
        if (was_entered(&wish->counts->regions.items[wish->regions.items[i]]))
            return;
    }
    if (wish->regions.count)
        log_warning("--region %s: no call was seen; the compiler may have inlined them all",
                    wish->word);
}

static void warn_of_late_ends(struct counts *counts, const char *name, u64 count)
{
    char *flaw = xprintf("%s was left %" PRIu64 " time%s by no return, exception or longjmp, as "
                         "by a switch of stacks, so its counts take in some code after it",
                         name, count, plural(count));

    log_warning("%s", flaw);
    if (counts->flaw)
        free(flaw);
    else
        counts->flaw = flaw;
}

static int by_label(const void *first, const void *second)
{
    return strcmp(((const struct count_row *)first)->label,
                  ((const struct count_row *)second)->label);
}

void regions_finish(struct counts *counts)
{
    size_t kept = 0;

    for (size_t i = 0; i < region_words.words.count; i++) {
        if (counts->was_switched_on)
            warn_if_never_entered(&wishes[i]);
        free(wishes[i].regions.items);
    }
    for (size_t i = 0; i < findings.count; i++) {
        struct count_row *region = &counts->regions.items[i];

        if (findings.items[i].late_ends)
            warn_of_late_ends(counts, region->label, findings.items[i].late_ends);
        if (findings.items[i].is_named || was_entered(region))
            counts->regions.items[kept++] = *region;
        else
            free(region->label);
    }
    counts->regions.count = kept;
    array_sort(&counts->regions, by_label);
    free(wishes);
    free(findings.items);
    free(by_name.entries);
    free(by_place.entries);
}
