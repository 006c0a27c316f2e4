/* Pipes, with names and without, and copying through them. Compared with Linux. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/workloads/observe.h"

static char bytes[1 << 20];

static int events_of(int descriptor)
{
    struct pollfd item = {descriptor, POLLIN | POLLOUT, 0};

    poll(&item, 1, 0);
    return item.revents;
}

static void show_content(int descriptor)
{
    printf("\"%.*s\"\n", (int)SHOW(read(descriptor, bytes, 100)), bytes);
}

static ino_t inode_of(int descriptor)
{
    struct stat status;

    fstat(descriptor, &status);
    return status.st_ino;
}

static int reopen(int descriptor, int flags)
{
    char path[32];

    sprintf(path, "/proc/self/fd/%d", descriptor);
    return open(path, flags);
}

static void sizes(void)
{
    int ends[2], waiting;

    SHOW(pipe2(ends, O_NONBLOCK));
    SHOW(fcntl(ends[0], F_GETPIPE_SZ));
    SHOW(fcntl(ends[0], F_SETPIPE_SZ, 200000));
    SHOW(write(ends[1], bytes, sizeof(bytes)));
    SHOW(ioctl(ends[0], FIONREAD, &waiting) ?: waiting);
    SHOW(fcntl(ends[1], F_SETPIPE_SZ, 4096));
    SHOW(read(ends[0], bytes, sizeof(bytes)));
    SHOW(fcntl(ends[1], F_SETPIPE_SZ, 1));
    SHOW(write(ends[1], bytes, 4000));
    SHOW(writev(ends[1], (struct iovec[]){{bytes, 50}, {bytes, 50}}, 2));
    SHOW(read(ends[0], (void *)1, 10));
    SHOW(read(ends[0], bytes, sizeof(bytes)));
    SHOW(write(ends[1], (void *)1, 10));
    SHOW(events_of(ends[1]));
}

static void reopening(void)
{
    int ends[2], other[2];

    SHOW(pipe(ends) + pipe(other));
    SHOW(inode_of(ends[0]) == inode_of(ends[1]));
    SHOW(inode_of(ends[0]) == inode_of(other[0]));

    int reader = reopen(ends[1], O_RDONLY | O_NONBLOCK), writer = reopen(ends[0], O_WRONLY);
    SHOW(read(reader, bytes, 1));
    SHOW(fcntl(ends[0], F_GETFL) & O_NONBLOCK);
    SHOW(close(ends[1]));
    SHOW(write(writer, "again", 5));
    show_content(reader);
    SHOW(close(writer));
    SHOW(events_of(reader));
    SHOW(events_of(reopen(reader, O_RDONLY)));

    int output = open("/dev/stdout", O_WRONLY);
    SHOW(fcntl(output, F_SETFL, O_NONBLOCK));
    SHOW(fcntl(STDOUT_FILENO, F_GETFL) & O_NONBLOCK);
}

static void *write_by_name(void *text)
{
    usleep(10000);

    int writer = open("fifo", O_WRONLY);
    long size = write(writer, text, strlen(text));

    return (void *)(size + close(writer));
}

static void names(void)
{
    struct stat status;
    pthread_t thread;

    SHOW(mkfifo("fifo", 0600));
    SHOW(mkfifo("fifo", 0600));
    SHOW(stat("fifo", &status) ?: status.st_mode);
    SHOW(open("fifo", O_WRONLY | O_NONBLOCK));

    int reader = open("fifo", O_RDONLY | O_NONBLOCK);
    SHOW(events_of(reader));
    SHOW(read(reader, bytes, 1));
    write_by_name("lost with the last file");
    SHOW(events_of(reader));
    close(reader);

    pthread_create(&thread, NULL, write_by_name, "awaited");
    reader = open("fifo", O_RDONLY);
    pthread_join(thread, NULL);
    show_content(reader);
    show_content(reader);
    SHOW(events_of(open("fifo", O_RDONLY | O_NONBLOCK)));

    int both = open("fifo", O_RDWR | O_TRUNC);
    SHOW(unlink("fifo"));
    SHOW(write(both, "self", 4));
    SHOW(events_of(both));
    show_content(both);
    SHOW(mknod("plain", 0600, 0) ?: stat("plain", &status) ?: status.st_mode);
}

static void copying(void)
{
    int first[2], second[2], given = open("given", O_RDONLY);
    int copy = open("copy", O_RDWR | O_CREAT, 0600);
    off_t offset = 6;

    SHOW(pipe(first) + pipe(second));
    SHOW(splice(first[0], NULL, second[1], NULL, 10, SPLICE_F_NONBLOCK));
    SHOW(splice(given, &offset, first[1], NULL, 100, 0));
    SHOW(offset);
    SHOW(sendfile(first[1], given, NULL, 5));
    SHOW(vmsplice(first[1], &(struct iovec){"!", 1}, 1, 0));
    SHOW(tee(first[0], second[1], 100, 0));
    SHOW(splice(first[0], NULL, second[1], NULL, 4, 0));
    SHOW(splice(first[0], NULL, copy, NULL, 100, 0));
    show_content(second[0]);
    SHOW(lseek(copy, 0, SEEK_SET));
    show_content(copy);
    SHOW(splice(given, NULL, copy, NULL, 1, 0));
    SHOW(splice(first[0], &offset, copy, NULL, 1, 0));
    SHOW(splice(first[0], NULL, first[1], NULL, 1, 0));
    close(first[1]);
    SHOW(splice(first[0], NULL, copy, NULL, 100, 0));
    SHOW(pwritev2(copy, &(struct iovec){"end", 3}, 1, 0, RWF_APPEND));
    SHOW(lseek(copy, 0, SEEK_END));
}

int main(void)
{
    sizes();
    reopening();
    names();
    copying();
    return 0;
}
