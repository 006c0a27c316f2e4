#include "core/run/baked_jobs.h"

#include "core/base/job.h"
#include "core/run/ending.h"

const struct failure *baked_jobs_take(struct baked_jobs *jobs, struct intake *intake)
{
    struct job_label_message *label = &jobs->label;
    u64 runs_done = label->run < label->run_count ? label->run : 0;
    struct bytes start = jobs->rest;
    struct frame frame;

    *label = (struct job_label_message){0};
    while (!intake->is_whole && frame_find(&jobs->rest, true, &frame) == FRAME_FOUND) {
        if (frame.type == MSG_JOB_LABEL && message_decode(&job_label_layout, &frame, label))
            label->run = runs_done + 1;
        else
            run_end_if(intake_accept(intake, &frame));
    }
    if (label->run < label->run_count)
        jobs->rest = start;
    if (label_promises_more(label))
        job.after = AFTER_WAIT;
    if (intake->has_begun && !intake->is_whole)
        return refuse("the job in this image is damaged; write the image again");
    return NULL;
}
