#include "host/cli/control_options.h"

#include <stdlib.h>
#include <string.h>

#include "host/util/quantity.h"
#include "lib/wire/power.h"

#define LEAST_MHZ 100
#define MOST_MHZ  25500

static struct cpu_control_message asked;

static const char *const speeds[] = {"base", "max", NULL};
static const char *const switches[] = {"on", "off", NULL};

static void take_speed(const struct option_use *use)
{
    asked.mhz = 0;
    if (!strcmp(use->value, "base"))
        asked.speed = SPEED_BASE;
    else if (!strcmp(use->value, "max"))
        asked.speed = SPEED_MAX;
    else if (parse_number(use->value, &asked.mhz) && asked.mhz >= LEAST_MHZ &&
             asked.mhz <= MOST_MHZ)
        asked.speed = SPEED_FIXED;
    else
        option_fail(use, "expected base, max, or a frequency in MHz, such as 2400");
}

static u64 prefetchers_listed(const struct option_use *use)
{
    char *list = xstrdup(use->value);
    u64 listed = 0;

    for (char *rest = list; rest;)
        listed |= BIT(index_of_word(use, strsep(&rest, ","), prefetcher_names));
    free(list);
    return listed;
}

static void take_prefetchers(const struct option_use *use)
{
    asked.sets_prefetchers = true;
    if (!strcmp(use->value, "on"))
        asked.prefetchers_on = ALL_PREFETCHERS;
    else if (!strcmp(use->value, "off"))
        asked.prefetchers_on = 0;
    else
        asked.prefetchers_on = prefetchers_listed(use);
}

static const struct option_spec specs[] = {
    {"cpu-freq", 0, "SPEED",
     "hold every CPU at base (no turbo), max or this many MHz, until the job ends", take_speed,
     .choices = speeds},
    {"prefetchers", 0, "WHICH",
     "on, off, or a list of those to leave on: l1-stream, l1-stride, l2-stream, l2-adjacent "
     "(Intel), l1-region and up-down (AMD)",
     take_prefetchers, .choices = switches},
    {0},
};

const struct option_group control_options = {"Processor", specs, NULL};

bool control_is_wanted(void)
{
    return asked.speed || asked.sets_prefetchers;
}

void control_add_to_job(struct job *job)
{
    if (control_is_wanted())
        bake_message(&job->messages, &cpu_control_layout, &asked);
}
