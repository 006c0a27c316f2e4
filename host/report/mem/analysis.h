/* All that `mem` knows of a trace. The text, the JSON and the HTML page are views of this. */
#pragma once

#include "host/report/filter.h"
#include "host/report/mem/verdict.h"
#include "host/report/phrases.h"

struct mem_object {
    size_t rank; /* from 1 */
    const struct data_object *data;
    struct group group;
    struct verdict verdict;
};

struct fetch_row {
    const struct function *function;
    u64 samples, cache_misses, l2_misses, l1_tlb_misses, l2_tlb_misses, latency;
};

struct mem_analysis {
    struct trace *trace;
    enum ranking ranking;
    struct ibs_setup setup;
    u64 merged_stores;                         /* see updates.h */
    bool samples_accesses, samples_them_apart; /* loads by one event, and stores by another */
    bool is_modelled;

    /* Op samples that the filter let through: these three, and `all`. */
    u64 ops_in_kernel, ops_without_access;
    struct group all;
    u64 heap_blocks;

    ARRAY(struct mem_object) objects; /* hottest first */
    shared_line_list lines;
    ARRAY(struct fetch_row) fetches; /* most sampled first */
    u64 fetches_in_kernel;           /* left out of those */
    bool knows_fetch_cache_misses;
    sentences cautions; /* what limits the report's worth */

    struct pool pool;
    ARRAY(struct access) accesses;
    struct map object_indexes;
};

NEVER_NULL struct mem_analysis *mem_analyse(struct trace *trace, const struct filter *filter,
                                            enum ranking ranking);
void mem_analysis_free(struct mem_analysis *analysis);

/* Ranked as the user asked. */
group_list mem_split(struct mem_analysis *analysis, const struct group *whole, group_by *by);

/* NULL if the access fell in no object. */
struct mem_object *mem_object_of(const struct mem_analysis *analysis, const struct access *access);

/* By rank, name or address. Fails with a suggestion if there is none. */
const struct mem_object *mem_object_named(const struct mem_analysis *analysis, const char *name);

/* "table.c:12", or else the name of the program or library. The pool owns it. */
const char *mem_where(struct pool *pool, const struct source_frame *frame);

/* Without lines, the address of the call tells one function's sites apart. */
const char *mem_site_where(struct pool *pool, const struct allocation_site *site);

/* Whose memory it is: "gzip/1002". */
const char *mem_object_process(struct mem_analysis *analysis, const struct data_object *object);

/* That of its allocation site, or else its file; "" if it has neither. */
const char *mem_object_where(struct pool *pool, const struct data_object *object);
