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
#include "host/util/progress.h"
#include "host/util/text.h"
#include "host/util/which.h"
#include "lib/string.h"

/* As on Linux. */
#define MAX_SCRIPTS      5
#define SCRIPT_LINE_SIZE 255
#define BLANKS           " \t"
#define PATH_OF_EXECVP   "/bin:/usr/bin" /* where no PATH is set */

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
        cannot_run("%s is not an ELF program; give a Linux x86-64 executable, or a script with #!",
                   name);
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

static struct bytes read_program(const char *name, const char *path)
{
    struct bytes content;

    if (snapshot_file(path, &content))
        return content;
    if (errno == ENOENT || errno == ENOTDIR)
        fail_with(EXIT_NOT_FOUND, "%s: no such file; check the path", name);
    if (errno == EISDIR || errno == EINVAL)
        cannot_run("%s is %s; give a program", name,
                   errno == EISDIR ? "a directory" : "not a regular file");
    cannot_run("cannot read %s: %m", name);
}

static void pack_program(struct job *job, const char *name, const char *path, int scripts);

/* In `#!/usr/bin/env python3` and `#!/usr/bin/env -S NAME=VALUE python3 -u`. May be NULL. */
static const char *command_of_env(char *argument)
{
    char *rest;

    for (char *word = strtok_r(argument, BLANKS, &rest); word;
         word = strtok_r(NULL, BLANKS, &rest)) {
        if (!strcmp(word, "-u") || !strcmp(word, "-C"))
            strtok_r(NULL, BLANKS, &rest);
        else if (word[0] != '-' && !strchr(word, '='))
            return word;
    }
    return NULL;
}

/* With a host, env can fetch what we do not find, or else say that it is missing. */
static void pack_command_of_env(struct job *job, const char *script, const char *command,
                                int scripts)
{
    const char *folders = job_variable(job, "PATH");
    char *path = strchr(command, '/') ? xstrdup(command)
                                      : which_in(folders ? folders : PATH_OF_EXECVP, command);

    if (path)
        pack_program(job, path, path, scripts);
    else if (!job->settings.has_host)
        fail_with(EXIT_NOT_FOUND,
                  "%s needs %s, which is not in the image's PATH; install it, or add --env PATH",
                  script, command);
    free(path);
}

static void pack_interpreter(struct job *job, const char *script, struct bytes content, int scripts)
{
    char *line = text_of_bytes((struct bytes){content.data, MIN(content.size, SCRIPT_LINE_SIZE)});
    char *argument;

    line[strcspn(line, "\n")] = '\0';
    if (line[strlen(line) - 1] == '\r')
        cannot_run("%s has a carriage return in its #! line; convert it with dos2unix", script);
    const char *interpreter = strtok_r(line + strlen("#!"), BLANKS, &argument);

    if (!interpreter)
        cannot_run("%s names no program after its #!; write one, such as #!/bin/sh", script);
    if (scripts > MAX_SCRIPTS)
        cannot_run("%s leads through too many scripts; check its #! line", script);
    if (access(interpreter, F_OK))
        fail_with(EXIT_NOT_FOUND, "%s needs %s, which is missing; check its #! line", script,
                  interpreter);
    pack_program(job, interpreter, interpreter, scripts);

    const char *command =
        !strcmp(path_last_part(interpreter), "env") ? command_of_env(argument) : NULL;
    if (command)
        pack_command_of_env(job, script, command, scripts);
    free(line);
}

/* `scripts` counts those that led here. */
static void pack_program(struct job *job, const char *name, const char *path, int scripts)
{
    struct bytes content = read_program(name, path);
    bool is_script = content.size >= 2 && !memcmp(content.data, "#!", 2);

    if (!is_script)
        check_format(name, content);
    if (access(path, X_OK))
        cannot_run("%s is not executable; try chmod +x %s", name, text_quoted(path));
    if (is_script) {
        free(job_pack_file(job, path));
        pack_interpreter(job, name, content, scripts + 1);
    } else {
        job_pack_code(job, name, path);
    }
    job->is_script |= is_script;
    unmap_file(content);
}

static const char *without_leading_dot(const char *path)
{
    return strncmp(path, "./", 2) ? path : path + 1 + strspn(path + 1, "/");
}

void job_set_program(struct job *job, char **arguments)
{
    PROGRESS_STEP("finding the program's files");
    char *path = locate(arguments[0]);

    pack_program(job, arguments[0], path, 0);
    for (char **word = arguments + 1; *word; word++)
        job_pack_argument(job, *word);
    job->arguments = arguments;
    job->program = job->is_script ? xstrdup(path) /* which becomes its $0 */
                                  : path_join(job->directory, without_leading_dot(path));
    job->settings.program = bytes_of_text(job->program);
    free(path);
}
