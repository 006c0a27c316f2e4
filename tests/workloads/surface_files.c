/* Files, directories and descriptors. Run it in a folder that holds "given" and "folder/inner". */

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/workloads/observe.h"

static char text[8192];

static long size_of(const char *path)
{
    struct stat status;

    return stat(path, &status) ? -1 : status.st_size;
}

static void show_content(const char *path)
{
    int file = open(path, O_RDONLY);
    long size = read(file, text, sizeof(text));

    printf("%s holds %ld bytes: %.*s\n", path, size, size > 0 ? (int)size : 0, text);
    close(file);
}

static void show_listing(const char *path)
{
    struct dirent **names;
    int count = scandir(path, &names, NULL, alphasort);

    for (int i = 0; i < count; i++) {
        printf("%s/%s has type %d\n", path, names[i]->d_name, names[i]->d_type);
        free(names[i]);
    }
    if (count >= 0)
        free(names);
}

static long time_of(const char *path)
{
    struct stat status;

    return stat(path, &status) ? -1 : status.st_mtime;
}

static void backdate(const char *path)
{
    utimensat(AT_FDCWD, path, (struct timespec[]){{1, 0}, {1, 0}}, 0);
}

/* Comes first, while neither has been read. */
static void attributes_outlast_reading(void)
{
    SHOW(chmod("given", 0744));
    backdate("given");
    backdate("folder");
    show_content("given");
    show_listing(".");
    show_listing("folder");
    SHOW(access("given", X_OK));
    SHOW(time_of("given"));
    SHOW(time_of("folder"));
}

static void reading_and_writing(void)
{
    int file = (int)SHOW(open("new", O_RDWR | O_CREAT | O_EXCL, 0644));
    struct iovec pieces[] = {{"one ", 4}, {"", 0}, {"two", 3}};

    SHOW(open("new", O_RDWR | O_CREAT | O_EXCL, 0644));
    SHOW(writev(file, pieces, 3));
    SHOW(pwrite(file, "far", 3, 10000));
    SHOW(lseek(file, 0, SEEK_CUR));
    SHOW(lseek(file, -1, SEEK_END));
    SHOW(lseek(file, -20000, SEEK_CUR));
    SHOW(pread(file, text, 100, 5000));
    SHOW(text[50]);
    SHOW(read(file, NULL, 1));
    SHOW(ftruncate(file, 2));
    SHOW(ftruncate(file, 6));
    SHOW(pread(file, text, 100, 0));
    SHOW(text[3]);
    SHOW(close(file));
    SHOW(close(file));

    file = open("given", O_WRONLY | O_APPEND);
    SHOW(read(file, text, 1));
    SHOW(write(file, " and more", 9));
    close(file);
    show_content("given");
}

static void names(void)
{
    SHOW(mkdir("made", 0755));
    SHOW(mkdir("made", 0755));
    SHOW(mkdir("missing/below", 0755));
    SHOW(open("given/below", O_RDONLY));
    SHOW(open("given/", O_RDONLY));
    SHOW(open("made", O_WRONLY));
    SHOW(symlink("../folder", "made/link"));
    SHOW(symlink("loop", "loop"));
    SHOW(open("loop", O_RDONLY));
    SHOW(open("made/link", O_RDONLY | O_NOFOLLOW));
    SHOW(readlink("made/link", text, 4));
    SHOW(readlink("given", text, 4));
    show_content("made/link/../made/./link/inner");
    SHOW(link("folder/inner", "made/second"));
    SHOW(rename("folder/inner", "made/moved"));
    SHOW(size_of("folder/inner"));
    SHOW(rename("made", "made/below"));
    SHOW(rename("made/moved", "folder"));
    SHOW(rmdir("made"));
    SHOW(unlink("made"));
    SHOW(rmdir("folder"));
    SHOW(rename("made", "renamed"));
    show_listing("renamed");
    show_content("renamed/moved");
    SHOW(chdir("renamed"));
    puts(strrchr(getcwd(text, sizeof(text)), '/'));
    SHOW(chdir(".."));
    memset(text, 'x', 300);
    text[300] = '\0';
    SHOW(open(text, O_RDONLY));
}

static void attributes(void)
{
    struct timespec times[] = {{1, 2}, {1000000000, 5}};
    struct stat status;

    SHOW(umask(027));
    close(open("masked", O_CREAT | O_WRONLY, 0666));
    SHOW(utimensat(AT_FDCWD, "masked", times, 0));
    SHOW(stat("masked", &status));
    SHOW(status.st_mode);
    SHOW(status.st_mtim.tv_sec + status.st_mtim.tv_nsec);
    SHOW(access("masked", X_OK));
    SHOW(chmod("masked", 0700));
    SHOW(access("masked", X_OK));
    SHOW(stat("renamed/second", &status));
    SHOW(status.st_nlink);
}

static void directory_times(void)
{
    mkdir("dated", 0755);
    backdate("dated");
    SHOW(link("masked", "dated/name") == 0 && time_of("dated") > 1);
    backdate("dated");
    backdate(".");
    SHOW(rename("dated/name", "name") == 0 && time_of("dated") > 1 && time_of(".") > 1);
    backdate(".");
    SHOW(unlink("name") == 0 && time_of(".") > 1);
}

static void copying(void)
{
    int from = open("given", O_RDONLY), to = open("copy", O_RDWR | O_CREAT, 0600);
    off_t source = 6, target = 1;

    SHOW(sendfile(to, from, NULL, 6));
    SHOW(sendfile(to, from, &source, 4));
    SHOW(copy_file_range(from, NULL, to, NULL, 1000, 0));
    SHOW(copy_file_range(from, NULL, to, NULL, 1000, 0));
    SHOW(copy_file_range(from, &source, to, &target, 2, 0));
    SHOW(source * 100 + target);
    SHOW(lseek(from, 0, SEEK_CUR) * 100 + lseek(to, 0, SEEK_CUR));
    SHOW(copy_file_range(to, &(off_t){0}, to, &target, 10, 0));
    SHOW(sendfile(from, to, NULL, 1));
    show_content("copy");

    SHOW(pwrite(to, "end", 3, 20000));
    from = to;
    to = open("long copy", O_RDWR | O_CREAT, 0600);
    SHOW(pwrite(to, "old", 3, 9000));
    SHOW(sendfile(to, from, &(off_t){1}, 30000));
    SHOW(pread(to, text, 1, 9000) == 1 && text[0] == 0);
    SHOW(pread(to, text, 9, 19999) == 3 && text[0] == 'e');
}

static void descriptors(void)
{
    int file = open("doomed", O_RDWR | O_CREAT | O_CLOEXEC, 0600), other = open("doomed", O_RDONLY);

    SHOW(unlink("doomed"));
    SHOW(write(file, "still here", 10));
    SHOW(read(other, text, 100));
    SHOW(fcntl(file, F_GETFD));
    SHOW(fcntl(file, F_GETFL) & O_ACCMODE);
    SHOW(fcntl(file, F_DUPFD, 100));
    SHOW(fcntl(100, F_GETFD));
    SHOW(lseek(100, 0, SEEK_CUR));
    SHOW(dup2(file, 100000));
    SHOW(dup3(file, file, 0));
    SHOW(flock(file, LOCK_EX));
    SHOW(flock(other, LOCK_SH | LOCK_NB));
    SHOW(isatty(file));
}

static void shared_mapping(void)
{
    int file = open("mapped", O_RDWR | O_CREAT, 0600);

    SHOW(ftruncate(file, 5));

    char *shared = mmap(NULL, 5, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    char *private = mmap(NULL, 5, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);

    memset(shared, 's', 5);
    SHOW(private[0]);
    private[1] = 'p';
    show_content("mapped");
    SHOW(mmap(NULL, 5, PROT_WRITE, MAP_SHARED, open("mapped", O_RDONLY), 0));

    SHOW(ftruncate(file, 0));
    SHOW(write(file, "fresh", 5));
    SHOW(shared[0]);
    shared[0] = 'F';
    show_content("mapped");
}

static void special_files(void)
{
    SHOW(read(open("/dev/null", O_RDONLY), text, 10));
    SHOW(read(open("/dev/zero", O_RDONLY), text, 10));
    SHOW(read(open("/dev/urandom", O_RDONLY), text, 10));
    SHOW(write(open("/dev/full", O_WRONLY), text, 10));
    fflush(stdout);
    SHOW(write(open("/dev/stdout", O_WRONLY), "by name\n", 8));
    text[readlink("/proc/self/exe", text, sizeof(text) - 1)] = '\0';
    puts(text);
}

int main(void)
{
    umask(022);
    attributes_outlast_reading();
    reading_and_writing();
    names();
    attributes();
    directory_times();
    copying();
    descriptors();
    shared_mapping();
    special_files();
    show_listing(".");
    return 0;
}
