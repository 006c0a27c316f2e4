#include "host/cli/self_test/attempt.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/cli/options.h"
#include "host/machine/passes.h"
#include "host/util/log.h"
#include "host/util/mapped_file.h"
#include "host/util/progress.h"
#include "host/util/signals.h"
#include "host/util/text.h"

#define MESSAGE_PREFIX "baretrace: "
#define LOOK_EVERY_US  20000

static void read_news(int file, struct buffer *said, bool is_aloud)
{
    for (;;) {
        char text[4096];
        ssize_t size = pread(file, text, sizeof(text), (off_t)said->size);

        if (size <= 0)
            return;
        buffer_append(said, text, (size_t)size);
        if (is_aloud)
            fwrite(text, (size_t)size, 1, stderr);
    }
}

/* A pipe would not do: the command behind an exec: console may leave it open for good. */
static char *listen_until_end(pid_t child, int messages, bool is_aloud)
{
    struct buffer said = {0};
    bool has_passed_on = false;

    /* As it first connects, a command such as ssh may ask the user something. */
    PROGRESS_STEP("%s", is_aloud && option_given("target") ? "" : "running a check");
    while (waitpid(child, NULL, WNOHANG) == 0) {
        read_news(messages, &said, is_aloud);
        bool was_interrupted = usleep(LOOK_EVERY_US) != 0;

        if (stop_signal() && (was_interrupted || !has_passed_on))
            has_passed_on = !kill(child, stop_signal());
    }
    read_news(messages, &said, is_aloud);
    buffer_append(&said, "", 1);
    return (char *)said.data;
}

/* The host refuses on behalf of a kernel that is too old to, and does not return from that. */
static void note_refusal(int status, void *was_answered)
{
    (void)status;
    *(bool *)was_answered |= passes_found_kernel_too_old();
}

struct attempt attempt_run(attempt_body *body, const void *context, bool is_aloud)
{
    int messages = memory_file("messages", (struct bytes){0}, 0);
    int trace = memory_file("trace", (struct bytes){0}, 0);
    char *path = xprintf("/proc/self/fd/%d", trace);
    bool *was_answered =
        mmap(NULL, sizeof(bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    fflush(stdout);
    pid_t child = was_answered == MAP_FAILED ? -1 : fork();
    if (child < 0)
        fail("cannot start a check: %m");
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        dup2(messages, STDERR_FILENO);
        on_exit(note_refusal, was_answered);
        int status = body(context, path);

        *was_answered = machine_has_answered();
        exit(status);
    }

    struct attempt result = {.messages = listen_until_end(child, messages, is_aloud)};
    result.was_answered = *was_answered;
    if (lseek(trace, 0, SEEK_END) > TRACE_MAGIC_SIZE)
        result.trace = trace_open(path);
    munmap(was_answered, sizeof(bool));
    close(trace);
    close(messages);
    free(path);
    return result;
}

char *attempt_last_message(const struct attempt *attempt)
{
    const char *last = attempt->messages;

    if (!*last)
        return xstrdup("no run began");
    /* Not the last line: a panic's registers follow its message. */
    for (const char *next = last; *next; next++) {
        if (!strncmp(next, "\n" MESSAGE_PREFIX, strlen("\n" MESSAGE_PREFIX)))
            last = next + 1;
    }
    if (!strncmp(last, MESSAGE_PREFIX, strlen(MESSAGE_PREFIX)))
        last += strlen(MESSAGE_PREFIX);
    return text_made_safe((struct bytes){(const u8 *)last, strcspn(last, "\n")});
}

void attempt_free(struct attempt *attempt)
{
    if (attempt->trace)
        trace_close(attempt->trace);
    free(attempt->messages);
}
