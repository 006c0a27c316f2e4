/* The tables that a trace carries are compressed, so the reader's fuzzer seldom gets this far. */
#include "host/export/stand_in.h"
#include "host/report/annotate/annotate.h"
#include "host/trace/embedded.h"
#include "host/util/output.h"
#include "lib/string.h"
#include "tests/fuzz/fuzz.h"

static void look_up(struct object *object, u64 address)
{
    object_place(object, address);
    object_variable(object, address);
    object_address_of_offset(object, address);

    const struct segment *segment = segment_find(&object->tables, address);
    if (segment)
        content_hash(segment->code);
}

/* As if each function had a sample on its second byte. */
static void annotate(FILE *out, struct object *object)
{
    struct source source = {.unit = "samples"};
    struct annotation annotation = {.figures.source = &source, .texts.takes_none = true};
    struct screen screen = {.out = out, .width = 40};

    for (size_t i = 0; i < MIN(object->tables.functions.count, 8); i++)
        *array_push(&annotation.figures.all) =
            (struct figure){.address = object->tables.functions.items[i].start + 1,
                            .object = object,
                            .cost = {1, 1}};
    ranges_sort(&annotation.figures.all);
    annotation.subjects = subjects_counted(&annotation.figures);
    for (size_t i = 0; i < annotation.subjects.count; i++) {
        struct listing listing = {.figures = &annotation.figures,
                                  .subject = &annotation.subjects.items[i],
                                  .texts = &annotation.texts};

        listing_make(&listing);
        print_instructions(&screen, &annotation, &listing);
        print_source(&screen, &annotation, &listing);
        listing_release(&listing);
    }
    annotation_release(&annotation);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    struct objects *set = xcalloc(1, sizeof(*set));
    struct object *object = objects_get(set, OBJECT_FILE, bytes_of_text("/a"), (struct bytes){0});
    const struct object_tables *tables = &object->tables;

    object->origin = ORIGIN_TRACE;
    if (tables_decode((struct bytes){data, size}, &object->tables)) {
        FILE *out = output_open("/dev/null");

        for (size_t i = 0; i < tables->functions.count; i++)
            look_up(object, tables->functions.items[i].start);
        for (size_t i = 0; i < tables->sampled.ranges.count; i++)
            look_up(object, tables->sampled.ranges.items[i].start);
        for (size_t i = 0; i < tables->rows.ranges.count; i++)
            look_up(object, tables->rows.ranges.items[i].start);
        annotate(out, object);
        stand_in_write(fileno(out), object);
        fclose(out);
    }
    objects_close(set);
    return 0;
}
