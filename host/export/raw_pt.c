/* PT's bytes as the processor wrote them. Each slice starts with a PSB, so they can be joined. */
#include "host/export/export.h"
#include "host/report/pt/filter.h"

static void write_chunk(void *context, const struct pt_chunk *chunk)
{
    const struct export *export = context;

    if (chunk->bytes.size && chunk_passes(&export->options->filter, export->trace, chunk))
        fwrite(chunk->bytes.data, 1, chunk->bytes.size, export->out);
}

void export_pt(const struct export *export)
{
    pt_each_chunk(export->trace, &(struct chunk_visitor){.visit = write_chunk,
                                                         .context = (void *)export,
                                                         .heeds_time = true});
}
