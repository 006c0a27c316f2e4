/* Reads all of stdin, writes a copy of itself twice, the second time while it is mapped, and runs
 * it. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static char image[1 << 20];

__attribute__((noinline)) static void spin(void)
{
    for (volatile long i = 0; i < 20000000; i++)
        continue;
}

int main(int count, char **words)
{
    (void)words;
    if (count > 1) {
        spin();
        return 0;
    }
    while (read(STDIN_FILENO, image, sizeof(image)) > 0)
        continue;

    ssize_t size = read(open("/proc/self/exe", O_RDONLY), image, sizeof(image));
    int copy = open("copy", O_RDWR | O_CREAT, 0755);

    /* The zeros at its end give each version its own hash. */
    for (int version = 1; version <= 2; version++) {
        if (pwrite(copy, image, size + version, 0) < 0 ||
            mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, copy, 0) == MAP_FAILED)
            return 1;
    }
    close(copy);
    execl("./copy", "copy", "spin", NULL);
    return 2;
}
