#include "host/cli/console_options.h"

#include "host/cli/program_options.h"

/* A board that is well speaks once a second. */
#define LEAST_RESET_AFTER   (2 * NS_PER_SECOND)
#define DEFAULT_RESET_AFTER (30 * NS_PER_SECOND)

const char *const encoding_names[] = {"auto", "text", "binary", NULL};
const char *const transport_names[] = {"serial", "shm", NULL};

static struct console_request request = {.sends_jobs = true, .reset_after = DEFAULT_RESET_AFTER};
static unsigned encoding;

static void check_target(void)
{
    static const char *const about_qemu[] = {"machine",   "memory",   "numa",
                                             "transport", "qemu-arg", "cold-boot"};

    request.encoding = encoding;
    request.patience = timeout_from_options();
    for (size_t i = 0; request.name && i < ARRAY_SIZE(about_qemu); i++)
        option_reject(about_qemu[i], "with --target, which starts no QEMU");
    if (!request.name) {
        option_reject("baud", "without --target");
        option_reject("encoding", "without --target");
        option_reject("reset", "without --target");
    }
    if (!request.reset)
        option_reject("reset-after", "without --reset");
}

static const struct option_spec target_specs[] = {
    {"target", 0, "CONSOLE",
     "run on a board that has booted a `baretrace image`: a tty, tcp:HOST:PORT or exec:COMMAND",
     take_text, .target = &request.name},
    {"baud", 0, "N", "the tty's rate (default 115200)", take_number, .target = &request.baud,
     .min = MIN_BAUD, .max = MAX_BAUD},
    {"encoding", 0, "KIND",
     "of what is sent to the board: auto (binary where the line is clean, but text through "
     "exec:), text or binary",
     take_choice, .target = &encoding, .choices = encoding_names},
    {"reset", 0, "COMMAND",
     "power-cycle a board that does not answer with this shell command, wait for it, and run the "
     "job once more",
     take_text, .target = &request.reset},
    {"reset-after", 0, "SECONDS", "how long the board may be silent before that (default 30)",
     take_seconds, .target = &request.reset_after, .min = LEAST_RESET_AFTER},
    {0},
};

const struct option_group target_options = {"Board", target_specs, check_target};

const struct console_request *target_from_options(void)
{
    return request.name ? &request : NULL;
}
