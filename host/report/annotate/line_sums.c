#include "host/report/annotate/line_sums.h"

#include "lib/string.h"

#define SHORT_SOURCE 60 /* lines with code */
#define CONTEXT      2
#define LONGEST_FILL 8 /* a shorter gap between two lines is filled */

static struct line_sum *sum_of(line_sum_list *sums, struct map *numbers,
                               const struct listed_line *line)
{
    union map_value *slot = map_slot(numbers, (uintptr_t)line->file, line->number);

    if (!slot->number) {
        *array_push(sums) = (struct line_sum){.file = line->file, .number = line->number};
        slot->number = sums->count;
    }
    return &sums->items[slot->number - 1];
}

static void weigh_file(struct map *weights, const struct source_text *file, u64 weight)
{
    if (weight)
        map_slot(weights, (uintptr_t)file, 0)->number += weight;
}

static u64 weight_of_file(const struct map *weights, const struct source_text *file)
{
    return map_get(weights, (uintptr_t)file, 0).number;
}

static int compare_sums(const void *first, const void *second, void *weights)
{
    const struct line_sum *one = first, *other = second;

    return order_of(weight_of_file(weights, other->file), weight_of_file(weights, one->file))
               ?: strcmp(one->file->name, other->file->name) ?: order_of(one->number, other->number);
}

line_sum_list line_sums_of(const struct listing *listing)
{
    struct map numbers = {0}, weights = {0};
    line_sum_list sums = {0};

    for (size_t i = 0; i < listing->instructions.count; i++) {
        const struct listed_instruction *instruction = &listing->instructions.items[i];

        for (const struct listed_line *line = instruction->line; line; line = line->caller) {
            if (!line->file)
                continue;

            struct line_sum *sum = sum_of(&sums, &numbers, line);

            /* A function can be inlined into itself. */
            if (sum->last_added != i + 1)
                cost_add(&sum->total, instruction->cost);
            sum->last_added = i + 1;
            if (!line->caller)
                weigh_file(&weights, line->file, instruction->cost.weight + 1);
            if (line != instruction->line)
                continue;
            weigh_file(&weights, line->file, instruction->cost.weight);
            cost_add(&sum->self, instruction->cost);
            if (instruction->loads)
                loads_add(&sum->loads, instruction->loads);
        }
    }
    if (sums.count)
        qsort_r(sums.items, sums.count, sizeof(*sums.items), compare_sums, &weights);
    free(numbers.entries);
    free(weights.entries);
    return sums;
}

/* From `first` to before `end`, as far as the file has them. */
static void add_context(line_sum_list *rows, const struct source_text *file, u64 first, u64 end)
{
    for (u64 number = MAX(first, 1); number < end && number <= file->lines.count; number++)
        *array_push(rows) = (struct line_sum){.file = file, .number = (u32)number};
}

/* Either may be NULL. */
static void add_between(line_sum_list *rows, const struct line_sum *before,
                        const struct line_sum *next)
{
    u64 after = before ? (u64)before->number + 1 : 0;

    if (before && next && before->file == next->file && next->number - after < LONGEST_FILL) {
        add_context(rows, next->file, after, next->number);
        return;
    }
    if (before)
        add_context(rows, before->file, after, after + CONTEXT);
    if (next)
        add_context(rows, next->file, next->number - MIN(next->number, CONTEXT), next->number);
}

line_sum_list line_sums_in_context(const struct listing *listing, bool whole)
{
    line_sum_list sums = line_sums_of(listing), rows = {0};
    const struct line_sum *before = NULL;

    whole |= sums.count <= SHORT_SOURCE || !listing->subject->cost.count;
    for (size_t i = 0; i < sums.count; i++) {
        if (!whole && !sums.items[i].total.count)
            continue;
        add_between(&rows, before, &sums.items[i]);
        before = &sums.items[i];
        *array_push(&rows) = *before;
    }
    add_between(&rows, before, NULL);
    free(sums.items);
    return rows;
}
