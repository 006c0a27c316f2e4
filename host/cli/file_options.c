#include "host/cli/file_options.h"

#include "host/cli/console_options.h"
#include "host/pack/files.h"

static bool isolate;
static const char *write_back;

static const struct option_spec file_specs[] = {
    {"isolate", 0, NULL,
     "as on a board, let the program read only this folder, its arguments, each --file and the "
     "system's public files",
     take_flag, .target = &isolate},
    {"write-back", 0, "FOLDER", "put what the program writes or removes under this folder in place",
     take_text, .target = &write_back},
    {0},
};

const struct option_group file_options = {"Host files", file_specs, NULL};

void file_options_add_to_job(struct job *job)
{
    if (!isolate && !target_from_options())
        job_serve_everything(job);
    if (write_back)
        job_watch_folder(job, write_back);
}
