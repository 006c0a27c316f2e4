/* The flat table. Numbers never give way; names and files are shortened to fit. */
#include <ctype.h>

#include "host/report/report.h"
#include "host/util/quantity.h"
#include "host/util/text.h"

#define GAP            2
#define PERCENT_WIDTH  7
#define IPC_WIDTH      5
#define TIME_WIDTH     9
#define WIDEST_PADDING 60 /* where no name is cut, one long one must not widen every line */
#define INLINED_MARK   " (inlined)"
#define KERNEL_MARK    " [k]"

struct columns {
    bool with_total;
    size_t count, calls, ipc, group, name, detail,
        time; /* widths; 0 for a column that is left out */
    size_t name_limit, detail_limit;
};

static const struct {
    const char *name, *detail;
} headings[] = {
    [KEY_FUNCTION] = {"Function", "File"},       [KEY_LINE] = {"Line", "Function"},
    [KEY_SOURCE_FILE] = {"Source file", "File"}, [KEY_OBJECT] = {"File", "Path"},
    [KEY_ADDRESS] = {"Address", "Function"},     [KEY_NONE] = {NULL, ""},
};

static size_t print_label(const struct screen *screen, const struct label *label, size_t width)
{
    size_t mark = label->is_inlined && width > 2 * strlen(INLINED_MARK) ? strlen(INLINED_MARK) : 0;
    size_t used = text_print_fitted(screen->out, label->name, width - mark);

    if (mark)
        screen_print(screen, STYLE_FAINT, INLINED_MARK);
    return used + mark;
}

void print_marked_label(const struct screen *screen, const struct label *label, size_t width)
{
    bool marks = label->is_kernel && width > 2 * strlen(KERNEL_MARK);

    print_label(screen, label, width - (marks ? strlen(KERNEL_MARK) : 0));
    if (marks)
        screen_print(screen, STYLE_FAINT, KERNEL_MARK);
}

static const char *group_heading(const struct profile *profile)
{
    if (profile->grouping & GROUP_BY_THREAD)
        return "Thread";
    if (profile->grouping & GROUP_BY_PROCESS)
        return "Process";
    if (profile->grouping & GROUP_BY_THREAD_NAME)
        return "Thread";
    return profile->grouping & GROUP_BY_PROGRAM ? "Program" : "CPU";
}

static const char *name_heading(const struct profile *profile)
{
    return headings[profile->options->key].name ?: group_heading(profile);
}

static const char *ipc_heading(const struct profile *profile)
{
    return profile->trace->pmu == PMU_EMULATED ? "IPC (modelled)" : "IPC";
}

static void widen(size_t *width, size_t needed)
{
    *width = MAX(*width, needed);
}

static struct columns measure(const struct profile *profile, const row_list *rows, const char *unit)
{
    bool has_groups = profile->options->grouping && profile->options->key != KEY_NONE;
    struct columns columns = {
        .count = strlen(unit),
        .calls = profile->calls.count ? strlen("Calls") : 0,
        .time = profile->self_ns.count ? TIME_WIDTH : 0,
        .group = has_groups ? strlen(group_heading(profile)) : 0,
        .name = strlen(name_heading(profile)),
        .detail = strlen(headings[profile->options->key].detail),
    };

    for (size_t i = 0; i < rows->count; i++) {
        const struct row *row = &rows->items[i];
        const struct label *label = &profile->labels.items[row->label];

        widen(&columns.count, strlen(grouped(row->self.count).text));
        widen(&columns.name,
              text_width(label->name) + (label->is_inlined ? strlen(INLINED_MARK) : 0));
        widen(&columns.detail, text_width(label->detail));
        if (row->ipc > 0)
            columns.ipc = MAX(strlen(ipc_heading(profile)), IPC_WIDTH);
        if (columns.calls)
            widen(&columns.calls, strlen(grouped(row->calls).text));
        if (has_groups)
            widen(&columns.group, text_width(profile->labels.items[row->group].name));
    }
    return columns;
}

static size_t with_gap(size_t width)
{
    return width ? width + GAP : 0;
}

static void fit(struct columns *columns, const struct screen *screen)
{
    size_t numbers = with_gap(PERCENT_WIDTH) * (columns->with_total ? 2 : 1) +
                     with_gap(columns->count) + with_gap(columns->calls) + with_gap(columns->ipc) +
                     with_gap(columns->time);
    size_t room = screen_room(screen, numbers);

    columns->group = MIN(columns->group, room / 3);
    room -= with_gap(columns->group);
    columns->detail_limit =
        room > columns->name + GAP + room / 3 ? room - columns->name - GAP : room / 3;
    columns->detail_limit = MIN(columns->detail_limit, columns->detail);
    columns->name_limit = room - with_gap(columns->detail_limit);
    columns->name =
        MIN(columns->name, screen->width == SIZE_MAX ? WIDEST_PADDING : columns->name_limit);
}

static void pad(FILE *out, size_t used, size_t width)
{
    fprintf(out, "%*s", (int)(width > used ? width - used : 0) + GAP, "");
}

/* It comes last, so that the other columns keep their places in every trace with calls. */
static void print_time(FILE *out, const struct columns *columns, size_t used, const char *time)
{
    if (!columns->time)
        return;
    pad(out, used, columns->detail_limit);
    fprintf(out, "%*s", TIME_WIDTH, time);
}

static void print_headings(const struct screen *screen, const struct profile *profile,
                           const struct columns *columns, const char *unit)
{
    FILE *out = screen->out;

    screen_style(screen, STYLE_HEADING);
    fprintf(out, "%*s  ", PERCENT_WIDTH, "Self");
    if (columns->with_total)
        fprintf(out, "%*s  ", PERCENT_WIDTH, "Total");
    fprintf(out, "%*c%s  ", (int)(columns->count + 1 - strlen(unit)), toupper(*unit), unit + 1);
    if (columns->calls)
        fprintf(out, "%*s  ", (int)columns->calls, "Calls");
    if (columns->ipc)
        fprintf(out, "%*s  ", (int)columns->ipc, ipc_heading(profile));
    if (columns->group)
        pad(out, text_print_fitted(out, group_heading(profile), columns->group), columns->group);

    size_t used = text_print_fitted(out, name_heading(profile), columns->name_limit);
    if (columns->detail) {
        pad(out, used, columns->name);
        used =
            text_print_fitted(out, headings[profile->options->key].detail, columns->detail_limit);
    }
    print_time(out, columns, used, "Self time");
    screen_style(screen, STYLE_PLAIN);
    putc('\n', out);
}

static void print_row(const struct screen *screen, const struct profile *profile,
                      const struct columns *columns, const struct row *row)
{
    const struct label *label = &profile->labels.items[row->label];
    double self = share_of(profile, row->self);
    FILE *out = screen->out;

    screen_print(screen, style_of_percent(self), "%6.2f%%  ", self);
    if (columns->with_total)
        fprintf(out, "%6.2f%%  ", share_of(profile, row->total));
    fprintf(out, "%*s  ", (int)columns->count, grouped(row->self.count).text);
    if (columns->calls)
        fprintf(out, "%*s  ", (int)columns->calls, grouped(row->calls).text);
    if (row->ipc > 0)
        fprintf(out, "%*.2f  ", (int)columns->ipc, row->ipc);
    else if (columns->ipc)
        fprintf(out, "%*s  ", (int)columns->ipc, "-");
    if (columns->group)
        pad(out, text_print_fitted(out, profile->labels.items[row->group].name, columns->group),
            columns->group);

    size_t used = print_label(screen, label, columns->name_limit);
    if (columns->detail) {
        pad(out, used, columns->name);
        screen_style(screen, STYLE_FAINT);
        used = text_print_fitted(out, label->detail, columns->detail_limit);
        screen_style(screen, STYLE_PLAIN);
    }
    print_time(out, columns, used, row->self_ns ? format_duration(row->self_ns).text : "-");
    putc('\n', out);
}

void print_rows(const struct screen *screen, const struct profile *profile, const row_list *rows,
                const char *unit, bool with_total)
{
    struct columns columns = measure(profile, rows, unit);

    columns.with_total = with_total && profile->options->key != KEY_NONE;
    fit(&columns, screen);
    print_headings(screen, profile, &columns, unit);
    for (size_t i = 0; i < rows->count; i++)
        print_row(screen, profile, &columns, &rows->items[i]);
}
