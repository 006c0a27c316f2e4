#include "host/pack/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/util/hash.h"
#include "host/util/log.h"
#include "host/util/mapped_file.h"
#include "host/util/memory.h"
#include "host/util/progress.h"
#include "host/util/which.h"
#include "lib/link/stick.h"
#include "lib/string.h"

#define SECTOR_SIZE 512
#define GPT_ROOM    MIB /* at each end */

/* FAT32, which all firmware reads, needs 65,525 clusters. The rest is room to sign the file. */
#define MIN_PARTITION_SIZE (34 * MIB)
#define PARTITION_SLACK    (2 * MIB)
#define FAT_SHARE          32 /* more than the tables take: one part in this many */

#define PAGE_CLUSTERS_FROM (260 * MIB) /* where there are enough of 4 KiB, which write faster */

#define BOOT_FOLDER       "::/EFI/BOOT"
#define LABEL             "BARETRACE"
#define LABEL_OFFSET      71                  /* in the first sector of a FAT32 */
#define FREE_COUNT_OFFSET (SECTOR_SIZE + 488) /* in the second */

#define MARK_TEXT                                                                                  \
    "Boot a PC from this stick, then read its RUN files with `baretrace pull`.\r\n"                \
    "They can be deleted to make room. Without this file, nothing is written here.\r\n"

/* No date, zone or setting of this machine may get into the disk. The date is FAT's first. */
static char *const tool_environment[] = {"SOURCE_DATE_EPOCH=315532800", "TZ=UTC0", "LC_ALL=C",
                                         "MTOOLS_SKIP_CHECK=1", NULL};

static char *find_tool(const char *name, const char *package)
{
    char *path = which(name);

    if (!path && access(path = xprintf("/usr/sbin/%s", name), X_OK))
        fail("a disk image needs %s; install the package %s, or write an .efi file", name, package);
    return path;
}

static bool tool_succeeds(const char *package, struct bytes input, int output,
                          const char *const *words)
{
    char *path = find_tool(words[0], package);
    int input_file = memory_file("input", input, input.size), status = -1;
    pid_t child = fork();

    if (child == 0) {
        if (dup2(input_file, STDIN_FILENO) >= 0 && lseek(STDIN_FILENO, 0, SEEK_SET) == 0 &&
            dup2(output, STDOUT_FILENO) >= 0)
            execve(path, (char *const *)words, tool_environment);
        _exit(EXIT_CANNOT_RUN);
    }
    if (child > 0)
        waitpid(child, &status, 0);
    close(input_file);
    free(path);
    return status == 0;
}

static void run_tool(const char *package, struct bytes input, const char *const *words)
{
    if (!tool_succeeds(package, input, STDERR_FILENO, words))
        fail("%s could not make the disk image; write an .efi file and copy it to a FAT disk",
             words[0]);
}

/* From the content, so that two different sticks in one machine do not share an id. */
static char *guid_of(struct content_hash hash, u8 salt)
{
    const u8 *b = hash.bytes;

    return xprintf("%02x%02x%02x%02x-%02x%02x-4%02x0-8%02x0-%02x%02x%02x%02x%02x%02x", b[0], b[1],
                   b[2], b[3], b[4], b[5], b[6], b[7], b[8], b[9], b[10], b[11], b[12], salt);
}

static void write_partition_table(const char *disk, u64 size, struct content_hash hash)
{
    char *disk_id = guid_of(hash, 0), *partition_id = guid_of(hash, 1);
    char *script = xprintf("label: gpt\nlabel-id: %s\nstart=%" PRIu64 ", size=%" PRIu64
                           ", type=U, uuid=%s, name=baretrace\n",
                           disk_id, GPT_ROOM / SECTOR_SIZE, size / SECTOR_SIZE, partition_id);

    run_tool("fdisk", bytes_of_text(script),
             (const char *[]){"sfdisk", "--quiet", "--no-reread", "--no-tell-kernel", disk, NULL});
    free(script);
    free(partition_id);
    free(disk_id);
}

static void write_file_system(const char *disk, u64 size, struct bytes efi, bool is_stick,
                              struct content_hash hash)
{
    char *place = xprintf("%s@@%" PRIu64, disk, GPT_ROOM);
    char *sectors = xprintf("%" PRIu64, size / SECTOR_SIZE);
    char *hidden = xprintf("%" PRIu64, GPT_ROOM / SECTOR_SIZE);
    char *serial = guid_of(hash, 0);
    const char *cluster = size >= PAGE_CLUSTERS_FROM ? "8" : "1";
    struct bytes nothing = {0};

    *strchr(serial, '-') = '\0';
    run_tool("mtools", nothing,
             (const char *[]){"mformat", "-i",   place, "-F",  "-c", cluster, "-T",
                              sectors,   "-h",   "64",  "-s",  "32", "-H",    hidden,
                              "-N",      serial, "-v",  LABEL, "::", NULL});
    run_tool("mtools", nothing, (const char *[]){"mmd", "-i", place, "::/EFI", BOOT_FOLDER, NULL});
    run_tool("mtools", efi,
             (const char *[]){"mcopy", "-i", place, "-", ("::/" DISK_BOOT_FILE), NULL});
    if (is_stick)
        run_tool("mtools", bytes_of_text(MARK_TEXT),
                 (const char *[]){"mcopy", "-i", place, "-", ("::/" STICK_MARK), NULL});
    free(serial);
    free(hidden);
    free(sectors);
    free(place);
}

/* U-Boot writes files and leaves the count as it was. One that says "unknown" cannot go stale. */
static void forget_free_count(int disk)
{
    const u32 unknown = UINT32_MAX;

    if (pwrite(disk, &unknown, sizeof(unknown), GPT_ROOM + FREE_COUNT_OFFSET) < 0)
        fail("cannot hold the disk image in memory: %m");
}

struct bytes disk_around(struct bytes efi, u64 room)
{
    PROGRESS_STEP("making the disk image");
    u64 needed = align_up(efi.size + room + (efi.size + room) / FAT_SHARE + PARTITION_SLACK, MIB);
    u64 size = MAX(needed, MIN_PARTITION_SIZE);
    int file = memory_file("disk", (struct bytes){0}, size + 2 * GPT_ROOM);
    char *path = xprintf("/proc/self/fd/%d", file);
    struct content_hash hash = content_hash(efi);
    struct bytes disk;

    fcntl(file, F_SETFD, 0); /* the tools inherit it */
    write_partition_table(path, size, hash);
    write_file_system(path, size, efi, room != 0, hash);
    if (room)
        forget_free_count(file);
    if (!map_descriptor(file, &disk))
        fail("cannot hold the disk image in memory: %m");
    close(file);
    free(path);
    return disk;
}

static bool has_label_at(const char *path, u64 partition)
{
    char label[sizeof(LABEL)] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC);

    if (file < 0)
        fail("cannot open %s: %m%s", path,
             errno == EACCES ? "; if it is a stick, mount it and name its folder" : "");

    bool is_read = pread(file, label, strlen(LABEL), (off_t)(partition + LABEL_OFFSET)) > 0;

    close(file);
    return is_read && !strcmp(label, LABEL);
}

bool disk_is_ours(const char *path)
{
    return has_label_at(path, 0) || has_label_at(path, GPT_ROOM);
}

/* By descriptor, since mtools gives some characters of a path a meaning. */
static void read_with(const char *tool, const char *flag, const char *path, const char *name,
                      int output)
{
    int file = open(path, O_RDONLY); /* the tool inherits it */
    char *place = xprintf("/proc/self/fd/%d@@%" PRIu64, file, has_label_at(path, 0) ? 0 : GPT_ROOM);
    char *source = xprintf("::/%s", name);

    if (!tool_succeeds("mtools", (struct bytes){0}, output,
                       (const char *[]){tool, flag, "-i", place, source, NULL}))
        fail("cannot read the files on %s; check it with fsck.fat", path);
    close(file);
    free(source);
    free(place);
}

char *disk_list(const char *path)
{
    int file = memory_file("list", (struct bytes){0}, 0);
    struct bytes lines;

    read_with("mdir", "-b", path, "", file);
    if (!map_descriptor(file, &lines))
        fail("cannot hold the list of %s in memory: %m", path);

    char *text = xprintf("%.*s", (int)lines.size, (const char *)lines.data);

    unmap_file(lines);
    close(file);
    return text;
}

void disk_copy_out(const char *path, const char *name, int output)
{
    read_with("mtype", "-b", path, name, output);
}
