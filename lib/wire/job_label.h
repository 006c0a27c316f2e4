/* What `pull` has to know of a baked job that is one of a list, or that counts. */
#pragma once

#include "lib/wire/message.h"

/* It stands before the job in the image, and the kernel sends it as the first frame of each run. */
struct job_label_message {
    u64 number, job_count; /* its place in the list, from 1 */
    u64 run, run_count;    /* the kernel repeats the job, and fills in `run`, from 1 */
    struct bytes name;     /* its words in the list; empty where there is no list */
    struct bytes events;   /* as -e takes them; empty unless the job only counts */
    u64 topdown_level;
};
MESSAGE(job_label, MSG_JOB_LABEL, number, job_count, run, run_count, name, events, topdown_level);

static inline bool label_promises_more(const struct job_label_message *label)
{
    return label->run < label->run_count || label->number < label->job_count;
}
