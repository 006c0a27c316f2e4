#include "host/machine/qemu/version.h"

#include <stdlib.h>
#include <string.h>

#include "host/machine/qemu/installation.h"
#include "host/machine/qemu/process.h"
#include "host/util/log.h"

#define RELEASE(major, minor) ((major)*100 + (minor))
#define OLDEST_RELEASE        RELEASE(7, 2)
#define NEWEST_RELEASE        RELEASE(10, 0)
#define SUPPORTED_RELEASES    "7.2 to 10.0"
#define ANSWER_LIMIT_NS       (10 * NS_PER_SECOND)

/* False if it does not say. QMP's greeting would come too late, since plugins are loaded first. */
static bool ask_for_version(unsigned long *major, unsigned long *minor)
{
    static const char introduction[] = " version ";
    struct qemu_command command = {0};
    struct qemu_process process;
    char *end = NULL;

    qemu_option(&command, "--version", NULL);
    qemu_spawn(&process, qemu_installation()->program, &command);
    qemu_wait_for_end(&process, ANSWER_LIMIT_NS);

    const char *text = strstr((const char *)process.said.data, introduction);
    if (text)
        *major = strtoul(text + strlen(introduction), &end, 10);

    bool is_known = end && *end == '.';
    if (is_known)
        *minor = strtoul(end + 1, NULL, 10);
    free(qemu_kill(&process));
    return is_known;
}

/* The plugin calls QEMU's internal functions, which change from release to release. */
void qemu_require_plugin_support(void)
{
    unsigned long major = 0, minor = 0;

    if (ask_for_version(&major, &minor) &&
        (RELEASE(major, minor) < OLDEST_RELEASE || RELEASE(major, minor) > NEWEST_RELEASE))
        fail("%s is QEMU %lu.%lu, and the virtual PMU needs " SUPPORTED_RELEASES
             "; point BARETRACE_QEMU at one of those, or use --machine tcg, which has no counters",
             qemu_installation()->program, major, minor);
}
