#include "host/util/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/util/log.h"
#include "host/util/output.h"

bool map_descriptor(int descriptor, struct bytes *content)
{
    struct stat status;

    *content = (struct bytes){0};
    if (fstat(descriptor, &status))
        return false;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return false;
    }
    if (!status.st_size)
        return true;
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);

    if (data == MAP_FAILED)
        return false;
    *content = (struct bytes){data, (size_t)status.st_size};
    return true;
}

bool map_file(const char *path, struct bytes *content)
{
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    if (descriptor < 0)
        return false;
    bool mapped = map_descriptor(descriptor, content);

    close(descriptor);
    return mapped;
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
