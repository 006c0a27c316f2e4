/* Takes a job in, frame by frame. */
#pragma once

#include "core/base/failure.h"
#include "core/linux/strings.h"

/* Zero it for each job. The options go to `job`, and files and facilities keep their own parts. */
struct intake {
    bool has_begun; /* MSG_JOB has come */
    bool is_whole;  /* and MSG_START */
    bool has_failed;
    struct string_block arguments, environment;
};

/* After a failure it only looks for the job's end. */
const struct failure *intake_accept(struct intake *intake, const struct frame *frame);

void intake_free(struct intake *intake);
