/*
 * A small JIT. Usage: generator map|renamed|mapped|dump TURNS. The first three are ways to
 * write a perf map. Each scene spins for a multiple of TURNS, in two instructions a turn.
 */
#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SLOT_SIZE   64
#define PAGE_SIZE   4096
#define MAPPED_SIZE (1 << 20)
#define DRAFT       "/tmp/draft.map"
#define MAP_LINE    "%lx %zx %s\n"

typedef void generated(long turns, void *callee);

#define ENTER "\x55\x48\x89\xe5"     /* push %rbp; mov %rsp, %rbp */
#define LEAVE "\x5d\xc3"             /* pop %rbp; ret */
#define LOOP  "\x48\xff\xcf\x75\xfb" /* 1: dec %rdi; jnz 1b */
#define CALL  "\xff\xd6"             /* call *%rsi */

static const char spinner[] = ENTER LOOP LEAVE, caller[] = ENTER CALL LEAVE;
/* As CPython's, it keeps no frame: sub $8, %rsp; call; add $8, %rsp; ret */
static const char trampoline[] = "\x48\x83\xec\x08" CALL "\x48\x83\xc4\x08\xc3";
static const char other_spinner[] = ENTER "\x90\x90\x90" LOOP LEAVE;

static const char *format;
static char path[32];
static int file;
static char *mapped_end;

static int format_is(const char *name)
{
    return !strcmp(format, name);
}

static uint64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static void open_file(void)
{
    struct {
        uint32_t magic, version, size, machine, padding, process;
        uint64_t time, flags;
    } header = {0x4a695444, 1, sizeof(header), EM_X86_64, 0, getpid(), now(), 0};

    snprintf(path, sizeof(path), format_is("dump") ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
    file = open(format_is("renamed") ? DRAFT : path, O_RDWR | O_CREAT | O_TRUNC, 0644);
    if (format_is("dump") && write(file, &header, sizeof(header)) < 0)
        abort();
    if (format_is("mapped") && !ftruncate(file, MAPPED_SIZE))
        mapped_end = mmap(NULL, MAPPED_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

/* The prologue is line 10 of its script, and the rest line 11. */
static void dump_lines(uint64_t start)
{
    struct {
        uint32_t kind, size;
        uint64_t time, start, count;
        struct {
            uint64_t address;
            uint32_t line, column;
            char file[8];
        } entries[2];
    } lines = {2,     sizeof(lines),
               now(), start,
               2,     {{start, 10, 0, "toy.lsp"}, {start + strlen(ENTER), 11, 0, "toy.lsp"}}};

    if (write(file, &lines, sizeof(lines)) < 0)
        abort();
}

static void dump_code(char *code, size_t size, const char *name)
{
    static uint64_t count;
    uint64_t start = (uintptr_t)code;
    struct {
        uint32_t kind, size;
        uint64_t time;
        uint32_t process, thread;
        uint64_t mapped_at, start, code_size, index;
    } load = {0,        sizeof(load) + strlen(name) + 1 + size,
              now(),    getpid(),
              getpid(), start,
              start,    size,
              count++};
    struct iovec parts[] = {{&load, sizeof(load)}, {(char *)name, strlen(name) + 1}, {code, size}};

    dump_lines(start);
    if (writev(file, parts, 3) < 0)
        abort();
}

static generated *generate(char *to, const char *code, const char *name)
{
    size_t size = strlen(code);

    memcpy(to, code, size + 1);
    if (format_is("map") || format_is("renamed"))
        dprintf(file, MAP_LINE, (unsigned long)to, size, name);
    if (mapped_end)
        mapped_end += snprintf(mapped_end, SLOT_SIZE, MAP_LINE, (unsigned long)to, size, name);
    if (format_is("dump"))
        dump_code(to, size, name);
    return (generated *)to;
}

int main(int count, char **arguments)
{
    char(*slots)[SLOT_SIZE] = mmap(NULL, PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (count != 3)
        return 2;
    format = arguments[1];
    open_file();

    long turns = atol(arguments[2]);
    generated *spin = generate(slots[0], spinner, "spin");
    generated *thrice = generate(slots[1], caller, "thrice");
    generated *once = generate(slots[2], trampoline, "once");

    thrice(3 * turns, spin);
    once(turns, spin);

    /* Other code takes the same address, and a child keeps what was there at the fork. */
    generated *old = generate(slots[3], spinner, "old");

    old(turns, NULL);
    if (!fork()) {
        once(turns, old);
        _exit(0);
    }
    generate(slots[3], other_spinner, "new")(2 * turns, NULL);
    wait(NULL);
    if (format_is("renamed"))
        return rename(DRAFT, path);
    return mapped_end ? 0 : unlink(path);
}
