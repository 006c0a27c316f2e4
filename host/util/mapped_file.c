#include "host/util/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/util/clock.h"
#include "host/util/log.h"
#include "host/util/output.h"

#define MOST_READINGS 3 /* of a file that changes while it is read */

typedef bool loader(int descriptor, struct bytes *content);

static bool status_of_regular_file(int descriptor, struct stat *status)
{
    if (fstat(descriptor, status))
        return false;
    if (!S_ISREG(status->st_mode))
        errno = S_ISDIR(status->st_mode) ? EISDIR : EINVAL;
    return S_ISREG(status->st_mode);
}

static bool read_up_to(int descriptor, size_t size, struct bytes *content)
{
    u8 *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    size_t done = 0;
    ssize_t count = 1;

    if (copy == MAP_FAILED)
        return false;
    madvise(copy, size, MADV_HUGEPAGE);
    for (; done < size && count > 0; done += (size_t)MAX(count, 0))
        count = pread(descriptor, copy + done, size - done, (off_t)done);
    if (count < 0 || !done)
        munmap(copy, size);
    else
        *content = (struct bytes){mremap(copy, size, done, 0), done};
    return count >= 0;
}

static bool is_unchanged(int descriptor, const struct stat *before)
{
    struct stat now;

    return !fstat(descriptor, &now) && now.st_size == before->st_size &&
           ns_of_timespec(now.st_ctim) == ns_of_timespec(before->st_ctim);
}

bool snapshot_descriptor(int descriptor, struct bytes *content)
{
    for (int reading = 1;; reading++) {
        struct stat status;

        *content = (struct bytes){0};
        if (!status_of_regular_file(descriptor, &status) ||
            (status.st_size && !read_up_to(descriptor, (size_t)status.st_size, content)))
            return false;
        if (reading == MOST_READINGS || is_unchanged(descriptor, &status))
            return true;
        unmap_file(*content);
    }
}

static void fail_for_cut_file(int signal_number)
{
    (void)signal_number;
    fail("a file was cut short while it was being read; run this again once nothing writes to it");
}

bool map_descriptor(int descriptor, struct bytes *content)
{
    struct stat status;

    *content = (struct bytes){0};
    if (!status_of_regular_file(descriptor, &status))
        return false;
    if (!status.st_size)
        return true;
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);

    if (data == MAP_FAILED)
        return false;
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = fail_for_cut_file}, NULL);
    *content = (struct bytes){data, (size_t)status.st_size};
    return true;
}

static bool load_file(const char *path, loader *load, struct bytes *content)
{
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    if (descriptor < 0)
        return false;
    bool loaded = load(descriptor, content);

    close(descriptor);
    return loaded;
}

bool snapshot_file(const char *path, struct bytes *content)
{
    return load_file(path, snapshot_descriptor, content);
}

bool map_file(const char *path, struct bytes *content)
{
    return load_file(path, map_descriptor, content);
}

void unmap_file(struct bytes content)
{
    if (content.size)
        munmap((void *)content.data, content.size);
}

int memory_file(const char *name, struct bytes content, u64 size)
{
    int file = memfd_create(name, MFD_CLOEXEC);

    if (file < 0 || !write_all(file, content) || ftruncate(file, (off_t)size))
        fail("cannot hold the %s in memory: %m%s", name, errno == EFBIG ? "; raise ulimit -f" : "");
    return file;
}
