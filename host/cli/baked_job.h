/* One job of an image, made from the options that have been taken. */
#pragma once

#include "host/cli/options.h"
#include "host/pack/job.h"
#include "lib/wire/job_label.h"

extern const struct option_group baked_job_options;

/*
 * Checks the options of `groups`, which end in NULL, and adds the job to `baked`. `label` has its
 * place in the list and its name. Once for each process, since options cannot be taken back.
 */
void bake_job_from_options(struct baked *baked, const struct option_group *const *groups,
                           char **program, struct job_label_message label, enum after_job after);
