/* What programs do with /proc/self. */

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/workloads/observe.h"

static char text[4096];
static pthread_barrier_t named;

static const char *path_of(int descriptor, const char *below)
{
    static char path[64];

    snprintf(path, sizeof(path), "/proc/self/fd/%d%s", descriptor, below);
    return path;
}

static void show_rest(int descriptor)
{
    long size = read(descriptor, text, sizeof(text));

    printf("%ld bytes: %.*s\n", size, size > 0 ? (int)size : 0, text);
}

static void files_without_names(void)
{
    int memory = memfd_create("memory", 0), gone = open("gone", O_RDWR | O_CREAT, 0600);
    struct stat status;

    SHOW(write(memory, "in memory", 9));
    show_rest(open(path_of(memory, ""), O_RDONLY));
    SHOW(write(open(path_of(memory, ""), O_RDONLY), "x", 1));
    SHOW(stat(path_of(memory, ""), &status) == 0 && S_ISREG(status.st_mode));
    SHOW(status.st_size);

    SHOW(write(gone, "unlinked", 8));
    SHOW(link("gone", "second") || unlink("second"));
    show_rest(open(path_of(gone, ""), O_RDONLY));
    SHOW(unlink("gone"));
    show_rest(open(path_of(gone, ""), O_RDONLY));

    int temporary = open("/dev/shm", O_TMPFILE | O_WRONLY, 0600);
    char name[64];

    snprintf(name, sizeof(name), "/dev/shm/surface_proc.%d", getpid());
    SHOW(write(temporary, "named late", 10));
    SHOW(linkat(AT_FDCWD, path_of(temporary, ""), AT_FDCWD, name, AT_SYMLINK_FOLLOW));
    show_rest(open(name, O_RDONLY));
    SHOW(unlink(name));
}

static void other_descriptors(void)
{
    int ends[2], folder = open("folder", O_PATH);

    show_rest(open(path_of(folder, "/inner"), O_RDONLY));
    SHOW(pipe(ends));
    SHOW(write(open(path_of(ends[1], ""), O_WRONLY), "piped", 5));
    SHOW(readlink(path_of(ends[0], ""), text, 6) == 6 && !memcmp(text, "pipe:[", 6));
    show_rest(ends[0]);
    SHOW(open(path_of(ends[0], "/below"), O_RDONLY));
    close(folder);
    SHOW(open(path_of(folder, ""), O_RDONLY));
}

static long mapped_pages(int statm)
{
    memset(text, 0, sizeof(text));
    return pread(statm, text, sizeof(text) - 1, 0) > 0 ? strtol(text, NULL, 10) : -1;
}

static void reading_again(void)
{
    int statm = open("/proc/self/statm", O_RDONLY), comm = open("/proc/self/comm", O_RDONLY);
    long before = mapped_pages(statm);

    SHOW(mmap(NULL, 100 * 4096L, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    SHOW(mapped_pages(statm) - before);

    SHOW(read(comm, text, 3));
    SHOW(prctl(PR_SET_NAME, "renamed"));
    show_rest(open("/proc/self/comm", O_RDONLY));
    show_rest(comm);
}

static void *tell_own_name(void *name)
{
    pthread_barrier_wait(&named);
    prctl(PR_GET_NAME, name);
    return NULL;
}

static int count_threads(void)
{
    DIR *folder = opendir("/proc/self/task");
    int count = 0;

    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    return folder && closedir(folder) == 0 ? count : -1;
}

static void naming_another_thread(void)
{
    char told[16] = "", own[16] = "";
    pthread_t thread;

    pthread_barrier_init(&named, NULL, 2);
    pthread_create(&thread, NULL, tell_own_name, own);
    SHOW(count_threads());
    SHOW(pthread_setname_np(thread, "worker"));
    SHOW(pthread_getname_np(thread, told, sizeof(told)));
    pthread_barrier_wait(&named);
    pthread_join(thread, NULL);
    printf("%s %s\n", told, own);
    while (count_threads() > 1) /* Linux wakes the joiner a little early */
        continue;
}

int main(void)
{
    files_without_names();
    other_descriptors();
    reading_again();
    naming_another_thread();
    return 0;
}
