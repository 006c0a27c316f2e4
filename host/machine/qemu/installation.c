#include "host/machine/qemu/installation.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/machine/qemu/process.h"
#include "host/util/clock.h"
#include "host/util/log.h"
#include "host/util/mapped_file.h"
#include "host/util/path.h"
#include "host/util/resource.h"
#include "host/util/which.h"

#define QEMU_NAME     "qemu-system-x86_64"
#define RED_HAT_QEMU  "/usr/libexec/qemu-kvm"
#define ROM_SIZE_UNIT (64 * KIB)

static const char *const firmware_places[] = {
    "/usr/share/ovmf/OVMF.fd",               /* Debian, Ubuntu */
    "/usr/share/OVMF/OVMF_CODE_4M.fd",       /* the same, in two parts */
    "/usr/share/edk2/ovmf/OVMF_CODE.fd",     /* Fedora */
    "/usr/share/edk2/x64/OVMF.4m.fd",        /* Arch */
    "/usr/share/edk2/x64/OVMF_CODE.4m.fd",   /* the same, in two parts */
    "/usr/share/edk2-ovmf/x64/OVMF_CODE.fd", /* Arch, before 2023 */
};

static const char * override(const char *variable)
{
    const char *value = getenv(variable);

    return value && *value ? value : NULL;
}

static char *find_program(void)
{
    const char *named = override("BARETRACE_QEMU");

    if (named) {
        char *path = strchr(named, '/') ? xstrdup(named) : which(named);

        if (!path || access(path, X_OK))
            fail("BARETRACE_QEMU=%s is not a program; point it at QEMU, or unset it", named);
        return path;
    }
    char *path = which(QEMU_NAME);

    if (!path && access(RED_HAT_QEMU, X_OK))
        fail("QEMU (" QEMU_NAME ") is not in PATH; install qemu-system-x86, or set BARETRACE_QEMU");
    return path ? path : xstrdup(RED_HAT_QEMU);
}

static const char *find_firmware(void)
{
    const char *named = override("BARETRACE_FIRMWARE");

    for (size_t i = 0; i < ARRAY_SIZE(firmware_places) && !named; i++) {
        if (!access(firmware_places[i], R_OK))
            named = firmware_places[i];
    }
    if (!named)
        fail("the OVMF firmware is not installed; install ovmf (edk2-ovmf on Fedora and Arch), or "
             "set BARETRACE_FIRMWARE");
    return named;
}

static void append_file(struct buffer *whole, const char *path, const char *advice)
{
    struct bytes content;

    if (!map_file(path, &content))
        fail("cannot read %s: %m; %s", path, advice);
    buffer_append(whole, content.data, content.size);
    unmap_file(content);
}

/* A ROM starts faster than flash, and is the variable store followed by the code. */
static void append_firmware(struct buffer *rom, const char *path)
{
    static const char advice[] = "set BARETRACE_FIRMWARE to a whole OVMF image";
    const char *code = strstr(path_last_part(path), "CODE");

    if (code) {
        char *variables = xprintf("%.*sVARS%s", (int)(code - path), path, code + strlen("CODE"));

        append_file(rom, variables, advice);
        free(variables);
    }
    append_file(rom, path, advice);
    if (!rom->size || rom->size % ROM_SIZE_UNIT)
        fail("%s is no firmware image; %s", path, advice);
}

static void append_program_identity(struct buffer *identity, const char *path)
{
    struct stat status = {0};

    stat(path, &status);
    const u64 facts[] = {status.st_ino, (u64)status.st_size, ns_of_timespec(status.st_mtim)};

    buffer_append(identity, facts, sizeof(facts));
    buffer_append(identity, path, strlen(path));
}

const struct qemu_installation *qemu_installation(void)
{
    static struct qemu_installation found;
    struct buffer all = {0};

    if (found.program)
        return &found;
    found.program = find_program();
    found.stub = resource_path("stub.efi");
    append_firmware(&all, find_firmware());
    found.firmware = memory_file("firmware", bytes_of_buffer(&all), all.size);
    append_file(&all, found.stub, "build or install baretrace again");
    append_program_identity(&all, found.program);
    found.identity = content_hash(bytes_of_buffer(&all));
    free(all.data);
    return &found;
}
