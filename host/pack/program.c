#include "host/pack/program.h"

#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/elf/elf_needs.h"
#include "host/pack/files.h"
#include "host/pack/libraries.h"
#include "host/util/log.h"
#include "host/util/mapped_file.h"
#include "host/util/path.h"
#include "host/util/text.h"
#include "host/util/which.h"
#include "lib/string.h"

#define LONGEST_SCRIPT_LINE 256

#define cannot_run(...) fail_with(EXIT_CANNOT_RUN, __VA_ARGS__)

static char *locate(const char *name)
{
    if (strchr(name, '/'))
        return xstrdup(name);
    char *path = which(name);

    if (path)
        return path;
    if (!access(name, F_OK))
        fail_with(EXIT_NOT_FOUND, "%s: not found in PATH; for the one in this folder, write ./%s",
                  name, name);
    fail_with(EXIT_NOT_FOUND, "%s: not found in PATH; check the name, or give its path", name);
}

static _Noreturn void refuse_script(const char *name, const char *path, struct bytes content)
{
    char *line =
        text_of_bytes((struct bytes){content.data, MIN(content.size, LONGEST_SCRIPT_LINE)});
    const char *interpreter = line + strspn(line, "#! \t");
    const char *after_env = strstr(interpreter, "/env ");

    line[strcspn(line, "\r\n")] = '\0';
    if (after_env && after_env < strchr(line, '\0'))
        interpreter = after_env + strlen(strncmp(after_env, "/env -S ", 8) ? "/env " : "/env -S ");
    cannot_run("%s is a script, not an ELF program; name its interpreter: -- %s %s", name,
               interpreter, text_quoted(path));
}

static const char *machine_name(u16 machine)
{
    switch (machine) {
    case EM_ARM:
        return "32-bit Arm";
    case EM_AARCH64:
        return "64-bit Arm (AArch64)";
    case EM_RISCV:
        return "RISC-V";
    default:
        return "another processor";
    }
}

static void check_format(const char *name, struct bytes content)
{
    struct elf_needs needs;

    switch (elf_needs_read(content, &needs)) {
    case ELF_NOT_ELF:
        cannot_run("%s is not an ELF program; give a Linux x86-64 executable", name);
    case ELF_32_BIT:
        cannot_run("%s is a 32-bit program; build it for x86-64", name);
    case ELF_OTHER_MACHINE:
        cannot_run("%s is built for %s; build it for x86-64", name, machine_name(needs.machine));
    case ELF_NOT_LINKED:
        cannot_run("%s is an object or core file, not a program; give the linked program", name);
    case ELF_TRUNCATED:
        cannot_run("%s is truncated: it ends before its segments do; copy or build it again", name);
    case ELF_DAMAGED:
        cannot_run("%s has damaged ELF headers; copy or build it again", name);
    case ELF_LOADABLE:
        break;
    }
    if (!needs.has_entry)
        cannot_run("%s is a library with no entry point; give a program that uses it", name);
    elf_needs_release(&needs);
}

static void check_program(const char *name, const char *path)
{
    struct bytes content;

    if (!snapshot_file(path, &content)) {
        if (errno == ENOENT || errno == ENOTDIR)
            fail_with(EXIT_NOT_FOUND, "%s: no such file; check the path", name);
        if (errno == EISDIR || errno == EINVAL)
            cannot_run("%s is %s; give a program", name,
                       errno == EISDIR ? "a directory" : "not a regular file");
        cannot_run("cannot read %s: %m", name);
    }
    if (content.size >= 2 && !memcmp(content.data, "#!", 2))
        refuse_script(name, path, content);
    check_format(name, content);
    if (access(path, X_OK))
        cannot_run("%s is not executable; try chmod +x %s", name, text_quoted(path));
    unmap_file(content);
}

static const char *without_leading_dot(const char *path)
{
    return strncmp(path, "./", 2) ? path : path + 1 + strspn(path + 1, "/");
}

void job_set_program(struct job *job, char **arguments)
{
    char *path = locate(arguments[0]);

    check_program(arguments[0], path);
    job_pack_code(job, arguments[0], path);
    for (char **word = arguments + 1; *word; word++)
        job_pack_argument(job, *word);
    job->arguments = arguments;
    job->program = path_join(job->directory, without_leading_dot(path));
    job->settings.program = bytes_of_text(job->program);
    free(path);
}
