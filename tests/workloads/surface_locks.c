/* Locks on files, and seals. */

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "tests/workloads/between.h"

static int file, ready[2];

static int lock(int descriptor, int command, short type, long start, long length)
{
    return fcntl(descriptor, command,
                 &(struct flock){.l_type = type, .l_start = start, .l_len = length});
}

static void list_locks(void)
{
    for (struct flock found = {.l_type = F_WRLCK};
         !fcntl(file, F_GETLK, &found) && found.l_type != F_UNLCK;) {
        printf("type %d at %ld for %ld, the parent's: %d\n", found.l_type, found.l_start,
               found.l_len, found.l_pid == getppid());
        if (!found.l_len)
            break;
        found = (struct flock){.l_type = F_WRLCK, .l_start = found.l_start + found.l_len};
    }
    SHOW(lock(file, F_SETLK, F_RDLCK, 15, 1));
    SHOW(lock(file, F_SETLK, F_WRLCK, 15, 1));
}

static void ranges(void)
{
    SHOW(lock(file, F_SETLK, F_WRLCK, 0, 50) || lock(file, F_SETLK, F_WRLCK, 50, 50));
    SHOW(lock(file, F_SETLK, F_RDLCK, 10, 10) || lock(file, F_SETLK, F_UNLCK, 40, -5));
    SHOW(lock(file, F_SETLK, F_RDLCK, 200, 0));
    SHOW(lock(file, F_SETLK, F_RDLCK, 3, -5));
    in_child(list_locks);
    close(open("given", O_RDONLY));
    in_child(list_locks);
    SHOW(lock(open("given", O_RDONLY), F_SETLK, F_WRLCK, 0, 0));
}

/* Whichever of the two comes second is refused, and lets go. */
static int cross(long held, long wanted)
{
    int refused = lock(file, F_SETLKW, F_WRLCK, wanted, 1) && errno == EDEADLK;

    lock(file, F_SETLK, F_UNLCK, held, 1);
    return refused;
}

static void cross_from_child(void)
{
    lock(file, F_SETLK, F_WRLCK, 1, 1);
    write(ready[1], "", 1);
    _exit(cross(1, 0));
}

static void deadlock(void)
{
    lock(file, F_SETLK, F_WRLCK, 0, 1);

    pid_t child = start_child(cross_from_child);
    read(ready[0], &(char){0}, 1);

    int refusals = cross(0, 1);
    SHOW(refusals + WEXITSTATUS(status_of(child)));
    lock(file, F_SETLK, F_UNLCK, 0, 0);
}

static void hold_until_exit(void)
{
    flock(open("given", O_RDONLY), LOCK_EX);
    write(ready[1], "", 1);
    usleep(20000);
    pwrite(file, "!", 1, 0);
}

static void of_open_files(void)
{
    int other = open("given", O_RDWR), copy = dup(other);
    char first;

    SHOW(lock(other, F_OFD_SETLK, F_WRLCK, 0, 20) || flock(other, LOCK_SH));
    close(other);
    SHOW(lock(file, F_OFD_SETLK, F_RDLCK, 0, 1));
    SHOW(flock(file, LOCK_SH | LOCK_NB));
    SHOW(flock(file, LOCK_EX | LOCK_NB));
    in_child(list_locks);
    close(copy);
    SHOW(lock(file, F_OFD_SETLK, F_RDLCK, 0, 1) || flock(file, LOCK_UN));
    start_child(hold_until_exit);
    read(ready[0], &first, 1);
    SHOW(flock(file, LOCK_SH) || pread(file, &first, 1, 0) != 1 || first != '!');
}

static void seals(void)
{
    int memory = memfd_create("sealed", MFD_ALLOW_SEALING);
    char *mapped = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, memory, 0), path[64], name[64] = "";

    snprintf(path, sizeof(path), "/proc/self/fd/%d", memory);
    (void)readlink(path, name, sizeof(name) - 1);
    puts(name);
    SHOW(ftruncate(memory, 8) || fcntl(memory, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK));
    SHOW(ftruncate(memory, 4));
    SHOW(pwrite(memory, "x", 1, 8));
    SHOW(fcntl(memory, F_ADD_SEALS, F_SEAL_WRITE));
    SHOW(munmap(mapped, 1) || fcntl(memory, F_ADD_SEALS, F_SEAL_WRITE));
    SHOW(write(memory, "x", 1));
    SHOW(mmap(NULL, 1, PROT_WRITE, MAP_SHARED, memory, 0));
    SHOW(fcntl(memory, F_GET_SEALS));
    SHOW(fcntl(memfd_create("plain", 0), F_ADD_SEALS, F_SEAL_GROW));
}

int main(void)
{
    file = open("given", O_RDWR);
    pipe(ready);
    ranges();
    deadlock();
    of_open_files();
    seals();
}
