#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "host/cli/help.h"
#include "host/link/write_back.h"
#include "host/util/log.h"
#include "host/util/output.h"
#include "host/util/progress.h"

/*
 * Otherwise the first file that we open would become stdout, and the program's output land in it.
 */
static void open_closed_standard_streams(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            fail("cannot open /dev/null: %m");
    }
}

static int run(char **words)
{
    if (!strcmp(words[0], "--version") || !strcmp(words[0], "-v")) {
        puts("baretrace " VERSION);
        return 0;
    }
    bool wants_help = !strcmp(words[0], "--help") || !strcmp(words[0], "-h");
    const struct command *command = command_named(wants_help ? "help" : words[0]);

    return command->run(options_parse(command, words + 1));
}

int main(int count, char **words)
{
    open_closed_standard_streams();
    progress_init();
    /* A file size limit then shows as a failed write, like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    if (count < 2) {
        print_overview(stderr);
        return EXIT_FAILED;
    }
    int status = run(words + 1);

    if (!write_back_apply())
        status = EXIT_FAILED;
    output_close(stdout, "-");
    return status;
}
