#include "host/events/event.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "host/util/log.h"
#include "host/util/quantity.h"
#include "lib/pmu/pebs.h"
#include "lib/string.h"
#include "lib/wire/job.h"

#define MODIFIERS    "ukhpP"
#define HEX_DIGITS   "0123456789abcdefABCDEF"
#define LONGEST_NAME 200

/* A code from libpfm or a vendor's manual may have these set; the modifiers decide them. */
#define CONTROL_BITS (CONTROL_USER | CONTROL_KERNEL | CONTROL_INTERRUPT | CONTROL_ENABLE)

const struct software_event software_events[] = {
    {"task-clock", "cpu-clock", TALLY_TIME, SOFTWARE_NONE},
    {"context-switches", "cs", TALLY_SWITCHES, SOFTWARE_SWITCHES},
    {"cpu-migrations", "migrations", TALLY_MIGRATIONS, SOFTWARE_NONE},
    {"page-faults", "faults", TALLY_PAGE_FAULTS, SOFTWARE_PAGE_FAULTS},
    {"syscalls", "raw_syscalls:sys_enter", NO_TALLY, SOFTWARE_SYSCALLS},
    {0},
};

static const struct {
    const char *name;
    u64 bits;
} fields[] = {
    {"event", CODE_SELECT | CODE_SELECT_HIGH},
    {"umask", CODE_UNIT_MASK | CODE_UNIT_MASK_2},
    {"edge", CODE_EDGE},
    {"any", CODE_ANY_THREAD},
    {"inv", CODE_INVERT},
    {"cmask", CODE_THRESHOLD},
    {"eq", CODE_EQUAL},
    {"config", UINT64_MAX},
};

static bool is_called(const char *word, const char *name, const char *alias)
{
    return !strcasecmp(word, name) || (alias && !strcasecmp(word, alias));
}

void events_offer_names(struct suggestion *suggestion)
{
    for (size_t i = GENERIC_CYCLES; i < GENERIC_EVENT_COUNT; i++)
        suggestion_offer(suggestion, generic_names[i].name);
    for (const struct software_event *software = software_events; software->name; software++)
        suggestion_offer(suggestion, software->name);
    for (size_t i = 0; i < ENERGY_DOMAIN_COUNT; i++)
        suggestion_offer(suggestion, energy_names[i].event);
}

static bool take_known_name(struct event *event, const char *word)
{
    for (size_t i = GENERIC_CYCLES; i < GENERIC_EVENT_COUNT; i++) {
        if (is_called(word, generic_names[i].name, generic_names[i].alias)) {
            event->request.generic = i;
            event->is_mem_loads = is_called(word, "mem-loads", NULL);
            return true;
        }
    }
    for (const struct software_event *software = software_events; software->name; software++) {
        if (is_called(word, software->name, software->alias)) {
            event->column = software->column;
            event->source = software->source;
            return true;
        }
    }
    for (enum energy_domain domain = 0; domain < ENERGY_DOMAIN_COUNT; domain++) {
        if (is_called(word, energy_names[domain].event, NULL)) {
            event->column = NO_TALLY;
            event->is_energy = true;
            event->domain = domain;
            return true;
        }
    }
    return false;
}

static bool take_raw_code(struct event *event, const char *word)
{
    const char *digits = word + (strncmp(word, "r0x", strlen("r0x")) ? 1 : strlen("r0x"));

    if (*word != 'r' || !*digits || digits[strspn(digits, HEX_DIGITS)])
        return false;
    if (strlen(digits) > 2 * sizeof(u64))
        fail("-e %s: a raw code has at most 16 digits", event->name);
    event->request.main_code |= strtoull(digits, NULL, 16);
    return true;
}

/* Whether a vendor's name exists depends on the machine, but a slip in one of perf's is plain. */
static void take_name(struct event *event, const char *word)
{
    struct suggestion nearest = {.typed = word};

    if (!*word || event->request.generic || event->vendor_name)
        fail("-e %s: expected one event name; `baretrace list` shows them", event->name);
    if (take_known_name(event, word) || take_raw_code(event, word))
        return;
    if (!strcmp(word, "offcpu-time"))
        fail("-e %s: use `record --off-cpu` for that", event->name);
    if (!strncmp(word, "topdown-", strlen("topdown-")))
        fail("-e %s: use `stat --topdown` for that", event->name);
    events_offer_names(&nearest);
    if (nearest.best && islower((u8)*word) && !strpbrk(word, "._:"))
        fail("-e %s: no such event; did you mean %s?", event->name, nearest.best);
    event->vendor_name = xstrdup(word);
}

/* Spreads a value over a field's bits, which need not lie together. False if it does not fit. */
static bool deposit(u64 *code, u64 bits, u64 value)
{
    for (; bits; bits &= bits - 1, value >>= 1)
        *code |= value & 1 ? bits & -bits : 0;
    return !value;
}

static u64 number_of_term(const struct event *event, const char *term, const char *value, u64 most)
{
    u64 number = 1;

    if (value && !parse_number(value, &number))
        fail("-e %s: %s needs a number, such as 0xc0", event->name, term);
    if (most && (!number || number > most))
        fail("-e %s: %s is out of range", event->name, term);
    return number;
}

static bool take_field(struct event *event, const char *term, const char *value)
{
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
        if (strcmp(term, fields[i].name) != 0)
            continue;
        if (!deposit(&event->request.main_code, fields[i].bits,
                     number_of_term(event, term, value, 0)))
            fail("-e %s: %s is too large for its field", event->name, term);
        return true;
    }
    return false;
}

static void take_second_value(struct event *event, const char *term, const char *value)
{
    event->request.main_second = number_of_term(event, term, value, UINT64_MAX);
    event->request.efficient_second = event->request.main_second;
    event->is_offcore = !strcmp(term, "offcore_rsp");
}

/* Returns the value of a name= term, or NULL. */
static const char *take_term(struct event *event, char *text)
{
    const char *term = strsep(&text, "="), *value = text;

    if (take_field(event, term, value))
        return NULL;
    if (!value)
        take_name(event, term);
    else if (!strcmp(term, "name") && *value)
        return value;
    else if (!strcmp(term, "period"))
        event->request.period = number_of_term(event, term, value, INT64_MAX);
    else if (!strcmp(term, "freq"))
        event->request.frequency = number_of_term(event, term, value, MAX_FREQUENCY);
    else if (!strcmp(term, "offcore_rsp") || !strcmp(term, "frontend") || !strcmp(term, "config1"))
        take_second_value(event, term, value);
    else if (!strcmp(term, "ldlat"))
        event->request.least_latency =
            MAX(number_of_term(event, term, value, PEBS_MOST_LATENCY), PEBS_LEAST_LATENCY);
    else
        fail("-e %s: no such term as %s; there are event, umask, cmask, edge, inv, any, eq, "
             "config, offcore_rsp, frontend, ldlat, period, freq and name",
             event->name, term);
    return NULL;
}

static void take_modifiers(struct event *event, const char *letters)
{
    if (strchr(letters, 'S'))
        fail("-e %s: S goes after a group, as in {cycles,instructions}:S", event->name);
    if (letters[strspn(letters, MODIFIERS)])
        fail("-e %s: the modifiers are u (ring 3), k (ring 0) and p (precise)", event->name);
    for (const char *letter = letters; *letter; letter++)
        event->request.precision += *letter == 'p';
    if (event->request.precision > PRECISION_EVEN)
        fail("-e %s: the most precise is :ppp", event->name);
    /* Any precise sample is as exact as the machine can make it. */
    if (strchr(letters, 'P'))
        event->request.precision = MAX(event->request.precision, PRECISION_STEADY);
    event->request.rings |= strchr(letters, 'u') ? RING_USER : 0;
    event->request.rings |= strchr(letters, 'k') ? RING_KERNEL : 0;
    if (strchr(letters, 'h') && !event->request.rings)
        fail("-e %s: there is no hypervisor to count; use u or k", event->name);
}

static void take_unit_or_name(struct event *event, const char *word)
{
    if (!strcmp(word, "cpu_core"))
        event->request.cores = BIT(CORE_MAIN);
    else if (!strcmp(word, "cpu_atom"))
        event->request.cores = BIT(CORE_EFFICIENT);
    else if (!strcmp(word, "intel_pt") || !strncmp(word, "ibs_", strlen("ibs_")))
        fail("-e %s: use --%s for that", event->name, word[1] == 'n' ? "pt" : "ibs");
    else if (strcmp(word, "cpu") != 0 && strcmp(word, "power") != 0)
        take_name(event, word);
}

/* UNIT/TERMS/MODIFIERS or NAME/TERMS/MODIFIERS. Returns the value of a name= term, or NULL. */
static const char *take_with_terms(struct event *event, char *text)
{
    const char *first = strsep(&text, "/"), *label = NULL;
    char *terms = strsep(&text, "/");

    if (!text)
        fail("-e %s: the terms must end in a slash, as in cpu/event=0xc0/", event->name);
    take_unit_or_name(event, first);
    while (terms && *terms) {
        const char *named = take_term(event, strsep(&terms, ","));

        label = named ? named : label;
    }
    if (!strcmp(first, "power") && !event->is_energy)
        fail("-e %s: power has energy-pkg, energy-cores and energy-ram", event->name);
    take_modifiers(event, text + (*text == ':'));
    return label;
}

/* A vendor's name may have colons of its own. */
static void take_plain(struct event *event, char *text)
{
    char *colon;

    while ((colon = strrchr(text, ':')) && !colon[1 + strspn(colon + 1, MODIFIERS)]) {
        take_modifiers(event, colon + 1);
        *colon = '\0';
    }
    if ((colon = strchr(text, ':'))) {
        *colon = '\0';
        if (take_known_name(event, text) || take_raw_code(event, text))
            take_modifiers(event, colon + 1);
        *colon = ':';
    }
    take_name(event, text);
}

static void check_sense(const struct event *event)
{
    const struct counter_request_message *request = &event->request;
    bool is_named = request->generic || event->vendor_name;

    if (!event_needs_counter(event)) {
        if (request->rings || request->precision || request->least_latency || request->main_code ||
            request->main_second || (request->period && !event->source) || request->frequency ||
            request->cores != ALL_CORE_KINDS)
            fail("-e %s: that is no counter's event, and takes no terms or modifiers%s",
                 event->name, event->source ? " but period" : "");
    } else if (is_named == (request->main_code || request->main_second) ||
               (request->main_second && !request->main_code && !event->is_offcore)) {
        fail("-e %s: give either a name or a code, such as cpu/event=0xc0,umask=0/", event->name);
    } else if (request->least_latency &&
               (!request->precision || (is_named && !event->is_mem_loads))) {
        fail("-e %s: ldlat goes with precise loads, as in mem-loads/ldlat=30/p", event->name);
    } else if (request->period && request->frequency) {
        fail("-e %s: give either period or freq", event->name);
    }
}

static void add_event(struct event_list *list, char *name, bool joins_previous)
{
    struct event event = {
        .name = name,
        .column = TALLY_FIRST_REQUEST + list->request_count,
        .request = {.cores = ALL_CORE_KINDS, .joins_previous = joins_previous},
    };
    char *text = xstrdup(name);
    const char *label = NULL;

    if (strlen(name) > LONGEST_NAME)
        fail("-e %.20s...: an event has at most %d characters", name, LONGEST_NAME);
    if (strchr(text, '/'))
        label = take_with_terms(&event, text);
    else
        take_plain(&event, text);
    event.request.main_code &= ~CONTROL_BITS;
    event.request.efficient_code = event.request.main_code;
    check_sense(&event);
    if (event.is_mem_loads && event.request.precision && !event.request.least_latency)
        event.request.least_latency = PEBS_LEAST_LATENCY;
    if (label) {
        event.name = xstrdup(label);
        free(name);
    }
    free(text);

    if (!event.request.rings)
        event.request.rings = RING_USER | RING_KERNEL;
    event.request.name = bytes_of_text(event.name);
    list->has_energy |= event.is_energy;
    list->request_count += event_needs_counter(&event);
    if (list->request_count > MAX_COUNTER_REQUESTS)
        fail("-e: one command takes at most %d events", MAX_COUNTER_REQUESTS);
    *array_push(&list->events) = event;
}

/* Up to the next comma that is not among terms or in a group. */
static int item_length(const char *text)
{
    bool in_terms = false, in_group = false;
    int length = 0;

    for (; text[length] && (text[length] != ',' || in_terms || in_group); length++) {
        in_terms ^= text[length] == '/';
        in_group = text[length] == '{' || (in_group && text[length] != '}');
    }
    return length;
}

/* The first of the group is sampled, and the others are read with it. */
static void make_followers(struct event_list *list, size_t leader)
{
    for (size_t i = leader; i < list->events.count; i++) {
        struct event *event = &list->events.items[i];

        if (!event_needs_counter(event) || event->request.precision)
            fail("-e %s: a sampled group takes only counters' events, and no p", event->name);
        event->request.is_follower = i > leader;
        if (i > leader && (event->request.period || event->request.frequency))
            fail("-e %s: only the first of a sampled group has a period or freq", event->name);
    }
}

/* Takes the S out of a group's ":MODIFIERS", and says whether there was one. */
static bool take_sampling_letter(char *suffix)
{
    char *letter = strchr(suffix, 'S');

    if (!letter)
        return false;
    memmove(letter, letter + 1, strlen(letter));
    if (!suffix[1])
        *suffix = '\0';
    return true;
}

/* {A,B}:MODIFIERS */
static void add_group(struct event_list *list, char *text)
{
    char *end = strchr(text, '}');
    size_t first_request = list->request_count, first_event = list->events.count;

    if (!end || (end[1] && end[1] != ':'))
        fail("-e %s: write a group as {cycles,instructions} or {cycles,instructions}:u", text);

    bool is_sampled = take_sampling_letter(end + 1);

    *end = '\0';
    do {
        int length = item_length(++text);

        add_event(list, xprintf("%.*s%s", length, text, end + 1),
                  list->request_count > first_request);
        text += length;
    } while (*text);
    if (is_sampled)
        make_followers(list, first_event);
}

void events_parse(struct event_list *list, const char *text)
{
    do {
        int length = item_length(text);
        char *item = xprintf("%.*s", length, text);

        if (*item == '{') {
            add_group(list, item);
            free(item);
        } else {
            add_event(list, item, false);
        }
        text += length;
    } while (*text++);
}

void events_free(struct event_list *list)
{
    for_each_event(event, list) {
        free(event->name);
        free(event->vendor_name);
    }
    free(list->events.items);
    *list = (struct event_list){0};
}
