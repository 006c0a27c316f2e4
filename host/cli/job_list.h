/* The list of jobs that --job and --jobs give an image. */
#pragma once

#include "host/cli/command.h"
#include "host/pack/job.h"

/* For an option whose target is a struct word_list: each adds jobs, as their words. */
void take_job(const struct option_use *use);
void take_job_file(const struct option_use *use);

struct job_list {
    const struct word_list *lines;
    const struct command *command;
    const struct option_group *const *job_groups; /* those of its groups that a job may use */
    char **program;                               /* for a job that names none */
    enum after_job after;
};

/* Each job has the options that were taken so far, and then its own. */
void job_list_bake(const struct job_list *list, struct baked *baked);
