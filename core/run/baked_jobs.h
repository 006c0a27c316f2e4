/* The jobs of an image, one after the other and each as often as its label says. */
#pragma once

#include "core/run/intake.h"
#include "lib/wire/job_label.h"

/* Fill in `rest`, and leave the others zeroed. */
struct baked_jobs {
    struct bytes rest;
    struct job_label_message label; /* of the run that was taken last; zeroed if it has none */
};

/* Takes in the next run's job. With none left, the intake has not begun. */
const struct failure *baked_jobs_take(struct baked_jobs *jobs, struct intake *intake);
